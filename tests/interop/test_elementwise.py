"""`nd.elementwise`. The oracle is the function itself, called on NumPy's scalars."""

import cmath
import functools
import math
import pickle
import types

import numba
import numpy as np
import pytest

import ndx as nd

rng = np.random.default_rng(0)
N = 101  # not a whole number of vectors
REALS = rng.uniform(-3, 3, N)
SINGLES = REALS.astype(np.float32)
POSITIVE = rng.uniform(0.1, 9, N)
COUNTS = rng.integers(1, 500, N)
BYTES = rng.integers(0, 256, N).astype(np.uint8)
PLANE = REALS / 2 + 1j * REALS[::-1] / 3
COEFFICIENTS = [0.5, -1.25, 2.0, 0.125]
TABLE = np.linspace(0, 1, 20)


def huber(x, delta=1.0):
    if abs(x) <= delta:
        return 0.5 * x * x
    elif x > 0:
        return delta * (x - 0.5 * delta)
    return -delta * (x + 0.5 * delta)


def logic(x, y):
    inside = -1 < x < 1 and not y > 5
    return (inside or y in (1, 2)) + (x > 0 and y) * 2, min(x, y, 1), max((x, 0))


def collatz(n):
    steps = 0
    while n != 1:  # for ever on a zero, which the lanes past the end hold
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


def guarded_collatz(n):
    return collatz(n) if n > 0 else -1


def escape_time(c, limit):
    z = 0
    for i in range(limit):  # noqa: B007
        z = z * z + c
        if z.real * z.real + z.imag * z.imag > 4:
            break
    return i


def smallest_factor(n):
    for k in range(2, 100):
        if k * k > n:
            break
        if n % k:
            continue
        return k
    else:
        return 0
    return n


def nested(n):
    total = 0
    for i in range(n % 7, 0, -1):
        j = 0
        while True:
            j += 1
            if j > i or total > 20:
                break
            total += j
    return total


def newton(a):
    x, previous = a, 0
    while abs(x - previous) > 1e-4:
        x, previous = (x + a / x) / 2, x
    return x


def horner(x):
    total = 0
    for c in reversed(COEFFICIENTS):
        total = total * x + c
    for k, (c, d) in enumerate(zip(COEFFICIENTS, COEFFICIENTS[::-1], strict=True)):
        total += (c - d) * x**k
    return total


def from_table(n):
    total = TABLE[n % 20 - 10]
    for k in range(len(TABLE)):
        total += TABLE[k] * 2**-k
    return total


def with_math(x, y):
    cdf = 0.5 * math.erfc(-x / math.sqrt(2)) + math.erf(x) + math.gamma(y) + math.lgamma(y)
    rest = math.log(y, 2) + math.hypot(x, y) + math.atan2(x, y) + math.sin(math.pi * x) + 9
    return cdf, rest, math.floor(x) + round(y) + int(x), round(y, 2), math.isnan(x)


def with_numpy(x):
    y = np.where(x > 0, np.exp(x), nd.tanh(x)) + np.clip(x, -1, 1) + nd.where(x > 1, x, 2)
    return y * np.float32(2), np.float64(x) * np.finfo(np.float32).eps, np.int8(x)


jitted = numba.njit(lambda x: 2 * x)
decorated = nd.elementwise(huber)
softer = functools.partial(huber, delta=2.0)

CASES = {  # name: (function, arguments)
    "branches keep float32": (huber, SINGLES),
    "a Python number yields its dtype": (huber, SINGLES, 0.5),
    "broadcasting": (huber, REALS[:7, None], POSITIVE[:5]),
    "float16": (lambda x: x * 0.1 if x > 0 else -x, REALS.astype(np.float16)),
    "and, or, not, min, max": (logic, REALS, COUNTS % 9),
    "small integers wrap": (lambda a: ((a + 200) // 2, a >> 1, a < 300, a > -1), BYTES),
    "a while loop": (collatz, COUNTS),
    "a loop in a branch": (guarded_collatz, COUNTS - 250),
    "break, and a complex state": (escape_time, PLANE, 20),
    "continue, else and return in a loop": (smallest_factor, COUNTS * 41),
    "nested loops": (nested, COUNTS),
    "a loop keeps float32": (newton, POSITIVE.astype(np.float32)),
    "constant sequences": (horner, REALS),
    "tables": (from_table, COUNTS),
    "math": (with_math, REALS, POSITIVE),
    "cmath": (lambda z: cmath.exp(z.conjugate()) * complex(z.imag, 1) + cmath.phase(z), PLANE),
    "NumPy": (with_numpy, SINGLES),
    "other functions": (lambda x: jitted(x) + softer(x) + huber(*(x, 3)), REALS),
    "options": (lambda x, how, y: -x if how == "flip" and y is None else x, REALS, "flip", None),
}


def one_by_one(function, *args):
    arrays = np.broadcast(*(arg for arg in args if isinstance(arg, np.ndarray)))
    results = []
    with np.errstate(all="ignore"):
        for row in map(iter, arrays):
            result = function(*(next(row) if isinstance(a, np.ndarray) else a for a in args))
            results.append(result if isinstance(result, tuple) else (result,))
    return [
        np.array(column, np.result_type(*column)).reshape(arrays.shape)
        for column in zip(*results, strict=True)
    ]


@pytest.mark.parametrize("name", CASES)
def test_values_and_dtypes(name, compiled, device):
    function, *args = CASES[name]
    results = nd.elementwise(function)(*(nd.array(a) if np.ndim(a) else a for a in args))
    results = results if isinstance(results, tuple) else (results,)
    nd.evaluate(*results)
    for got, expected in zip(results, one_by_one(function, *args), strict=True):
        assert got.device == device
        tolerance = 16 * np.finfo(got.dtype).eps if got.dtype.char in "fdD" else 0
        np.testing.assert_allclose(got.to_numpy(), expected, tolerance, tolerance, strict=True)


def test_it_fuses_with_what_is_around_it(compiled, device):
    x = nd.array(COUNTS[:100].reshape(4, 25))
    with nd.profile() as p:
        got = (nd.elementwise(collatz)(2 * x) + 1).sum(axis=1).to_numpy()
    (steps,) = one_by_one(collatz, 2 * COUNTS[:100].reshape(4, 25))
    np.testing.assert_array_equal(got, (steps + 1).sum(axis=1))
    assert (p.kernels, p.fallbacks) == (1, 0)


def test_small_arrays_scalars_and_keywords():
    assert decorated([0.5, 3.0]).tolist() == [0.125, 2.5]
    assert decorated(np.array([3.0]), delta=2.0).tolist() == [4.0]
    assert repr(decorated(3.0)) == "np.float64(2.5)"
    assert repr(decorated(nd.array(3.0))) == "array(2.5)"
    assert decorated(np.array([3.0], ">f8")).tolist() == [2.5]
    assert nd.elementwise(lambda x: decorated(x) + 1)(3.0) == 3.5
    empty = decorated(nd.zeros((0, 3), np.float32))
    assert (empty.shape, empty.dtype) == ((0, 3), np.float32)
    with np.errstate(all="raise"):
        assert decorated([np.inf]).tolist() == [np.inf]


def test_math_keeps_a_floats_precision_and_widens_integers():
    root = nd.elementwise(lambda x: math.sqrt(x))
    assert (root(nd.array(SINGLES)).dtype, root(nd.array(BYTES)).dtype) == (np.float32, np.float64)


def test_inference_sees_through_it():
    x, y = nd.Spec(("n", 1), np.float32), nd.Spec((3,), np.float32)
    assert nd.infer(decorated, x, y).outputs == (nd.Spec(("n", 3), np.float32),)


def test_a_change_to_anything_that_it_reads_is_seen():
    scale, weights, options, config = 1.0, [1.0], {"k": 1.0}, types.SimpleNamespace(k=1.0)
    scope = {}
    exec("G = 1.0\ndef helper(x, k=1.0): return G * k * x", scope)  # it has no source, either
    helper = scope["helper"]
    f = nd.elementwise(lambda x: helper(x) * scale * weights[0] * options["k"] * config.k)
    x = nd.array([1.0])
    before = f(x)
    scale = 2.0
    weights[0] = options["k"] = 2.0
    assert (f(x).item(), before.item()) == (8, 1)
    changes = [
        lambda: setattr(config, "k", 2.0),
        lambda: scope.update(G=2.0),
        lambda: setattr(helper, "__defaults__", (2.0,)),
        lambda: setattr(helper, "__code__", (lambda x, k: x).__code__),
        lambda: weights.insert(0, 3.0),
        lambda: options.update(k=3.0),
    ]
    names = {f(x)._node.step.operation.name}
    for count, change in enumerate(changes, 2):
        change()
        names.add(f(x)._node.step.operation.name)
        assert len(names) == count


def test_names_reach_neither_source_nor_cache_keys():
    def first(secret):
        return secret + 1

    def second(secret):
        return secret + 2

    first.__name__ = second.__name__ = "secret\n<b>"
    x = nd.array([1.0])
    results = [nd.elementwise(each)(x) for each in (first, second)]
    explained = nd.explain(*results)
    assert "secret" in str(explained) and "secret" not in explained.source
    assert "<b>" not in explained._repr_html_()
    with nd.profile() as p:
        assert [each.item() for each in results] == [2, 3]
    assert "&lt;b&gt;" in p._repr_html_() and "<b>" not in p._repr_html_()


@nd.elementwise
def doubled(x):
    return 2 * x


def test_it_pickles():
    assert pickle.loads(pickle.dumps(doubled)) is doubled


REFUSED = {  # the body of f(x): what the error says
    "print(x)": "calls print",
    "return np.sort(x)": "calls sort",
    "return np.add(x, 1, dtype=int)": "calls add with keywords",
    "return x if x < 1 else f(x - 1)": "recursively",
    "if x > 0: return x": "does every path end in a return",
    "if x < 0: raise ValueError('no')\n return x": "can raise",
    "assert x > 0\n return x": "can raise",
    "try: return x\n except Exception: return 0": "has a try",
    "return sum(x * k for k in (1, 2))": "inner function or a generator",
    "yield x": "is a generator",
    "while True: x += 1": "never ends",
    "seen = [0]\n seen[0] = x\n return x": "changes a container",
    "np.seen = x": "sets an attribute",
    "return x + missing": "'missing' is not defined",
    "return x + big[0]": "pass that as an argument",
    "return x.shape": "no attribute 'shape'",
    "return x + 'a'": "type str",
    "return 'a'": "returns an object of type str",
    "return x & 1": "bitwise_and",
    "return np.int8(x) + 300": "300 out of bounds",
    "return np.int8(x) ** -1": "negative integer powers",
    "for i in range(x): pass": "needs an integer",
}


@pytest.mark.parametrize("body", REFUSED)
def test_what_a_kernel_cannot_do_is_refused(body):
    scope = {"np": np, "big": np.zeros(1000)}
    exec(f"def f(x):\n {body}", scope)
    with pytest.raises(TypeError, match=f"elementwise cannot compile f: .*{REFUSED[body]}"):
        nd.elementwise(scope["f"])(nd.ones(3))


def test_an_error_shows_the_line():
    def noisy(x):
        print("<here>")
        return x

    with pytest.raises(TypeError, match=r'noisy.*\n.*elementwise.py", line \d+\n.*"<here>"'):
        nd.elementwise(lambda x: noisy(x))(1.0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nd.elementwise(math.sin), TypeError, "a def or a lambda"),
        (lambda: decorated(1, 2, 3), TypeError, r"huber\(\): too many"),
        (lambda: decorated(), TypeError, "needs an array"),
        (lambda: decorated(nd.ones(2), nd.ones(3)), ValueError, r"huber: .*\(2,\) and \(3,\)"),
        (lambda: decorated(nd.array(["a"])), TypeError, "not <U1"),
        (lambda: decorated(np.ma.ones(2)), TypeError, "not a MaskedArray"),
        (lambda: decorated(nd.ones(2), 2**70), OverflowError, "beyond int64"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
