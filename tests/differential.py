"""Runs a line of code under NumPy and under ndx, and checks that the outcomes are the same.

A case is Python source whose last statement gives the outcome. In it `xp` is the module under test,
`np` is always NumPy and `n` is a size. Any of these names is an array of the module's:

    f8, i4, c16, b1, ...    n whole numbers from 1 to 97 of that dtype, whose sums are exact
    F8, I4, C16, B1, ...    the same in shape (n // 3 + 1, 3)
    cube                    float64 in shape (2, n // 6 + 1, 3)
    odd, Odd                float64 with zeros, infinities and NaN, shaped as f8 and F8
    gaps, Gaps              whole numbers and NaN, likewise; the last column of Gaps is all NaN
    mask, Mask              true at every third element, likewise
    picks                   n indices into f8, negative and repeated ones among them
"""

import ast
import copy
import operator
import pickle
import re
import warnings
from functools import cache

import numpy as np
import pytest

import ndx as nd

SMALL, LARGE = 7, 300_007
JUST_LARGE = nd.settings.small + 11
ULPS = 4
REORDERED_SUM = {16: 2e-3, 32: 2e-5, 64: 1e-10}  # relative, by the bits in a float
INF, NAN = float("inf"), float("nan")
EDGES = [0.0, -0.0, 1.5, -2.5, INF, -INF, NAN]


@cache
def values_of(name, n):
    shape = (n // 3 + 1, 3) if name[0].isupper() else (2, n // 6 + 1, 3) if name == "cube" else (n,)
    count = np.arange(np.prod(shape)).reshape(shape)
    match name.lower():
        case "odd":
            return np.resize(EDGES, shape)
        case "gaps":
            return np.where((count % 3 == 2) | (count % 5 == 1), NAN, count % 97)
        case "mask":
            return count % 3 == count // 3 % 3
        case "picks":
            return count * 5 % n // 2 * 2 - n // 2
        case "b1":
            return count % 5 < 3
        case "cube":
            return count % 97 + 1.0
        case dtype if re.fullmatch(r"[iu][1248]|f[248]|c8|c16", dtype):
            ramp = count % 97 + 1
            return (ramp + 1j * (count % 5 - 2) if dtype[0] == "c" else ramp).astype(dtype)
    return None


def cycle(xp, n, values, dtype=None):
    """The values, repeated to at least length n."""
    return xp.array(np.resize(np.array(values, dtype), max(n, len(values))))


def pairs(xp, n, values, dtype=None):
    """Two arrays that between them hold every ordered pair of the values."""
    left = [a for a in values for _ in values]
    return cycle(xp, n, left, dtype), cycle(xp, n, values * len(values), dtype)


def limits(dtype):
    info = np.iinfo(dtype)
    return [info.min, info.min + 1, info.max, 0, 1, 7] + ([-1, -7] if info.min else [])


def outcome(source, xp, n, pending, extra):
    """What the case gives, or the exception that it raises. Large operands may start pending."""
    tree = ast.parse(source)
    names = {"xp": xp, "np": np, "n": n, "inf": INF, "nan": NAN, "EDGES": EDGES, "limits": limits}
    names |= {"copy": copy, "operator": operator, "pickle": pickle, **extra}
    names["cycle"] = lambda *args: cycle(xp, n, *args)
    names["pairs"] = lambda *args: pairs(xp, n, *args)
    for name in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}:
        if (values := values_of(name, n)) is not None:
            names[name] = xp.array(values).copy() if pending else xp.array(values)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    result = compile(ast.fix_missing_locations(ast.Expression(last)), "<case>", "eval")
    try:
        exec(compile(tree, "<case>", "exec"), names)
        return eval(result, names)
    except Exception as error:
        return error


def assert_same(got, want, approximate=False):
    """A 0-d array may stand for a scalar of NumPy's, and NumPy's own arrays for themselves."""
    if isinstance(got, Exception) and not isinstance(want, Exception):
        raise got
    if isinstance(want, Exception):
        assert isinstance(got, type(want)), f"expected {want!r}, got {type(got)}"
    elif isinstance(want, tuple | list):
        assert type(got) is type(want)
        for got_item, wanted_item in zip(got, want, strict=True):
            assert_same(got_item, wanted_item, approximate)
    elif type(want) is np.ndarray or isinstance(want, np.generic):
        assert type(got) in (nd.NDArray, type(want))
        assert (got.shape, got.dtype) == (want.shape, want.dtype)  # known while it is pending
        if got.size > 1 and got.device == "cpu":
            assert _steps(got) == _steps(want), "the memory order differs"
        _assert_values(np.asarray(got), np.asarray(want), approximate)
    else:
        assert type(got) is type(want)
        if isinstance(want, np.ndarray):
            assert_same(np.asarray(got), np.asarray(want), approximate)
            assert_same(np.ma.getmask(got), np.ma.getmask(want))
        else:
            assert got == want or (got != got and want != want)


def _steps(array):
    return [stride for stride, size in zip(array.strides, array.shape, strict=True) if size > 1]


def _assert_values(got, want, approximate):
    if got.tobytes() == want.tobytes():
        return
    if want.dtype.kind not in "fc":
        return np.testing.assert_array_equal(got, want)
    info, parts = np.finfo(want.dtype), [(got.real, want.real), (got.imag, want.imag)]
    scale = np.maximum(*(np.where(np.isfinite(w), abs(w), 0) for _, w in parts)).astype("f8")
    allowed = scale * (REORDERED_SUM[info.bits] if approximate else ULPS * float(info.eps))
    for g, w in parts:
        close = (g == w) | (abs(g.astype("f8") - w) <= allowed) | (np.isnan(g) & np.isnan(w))
        wrong = ~close | ((g == 0) & (w == 0) & (np.signbit(g) != np.signbit(w)))
        assert not wrong.any(), f"got {g[wrong][:5]}, expected {w[wrong][:5]}"


def check(source, n, pending=False, **extra):
    """A case that ends in `# approx` has a float sum, and one in `# raises` must raise."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        want = outcome(source, np, n, False, extra)
        if isinstance(want, NameError) or (isinstance(want, Exception) != ("# raises" in source)):
            assert "# may raise" in source, f"the case is wrong: NumPy gives {want!r}"
        assert_same(outcome(source, nd, n, pending, extra), want, "approx" in source)


def check_everywhere(source, **extra):
    """On small arrays, on large stored ones and on large pending ones."""
    for n, pending in ((SMALL, False), (JUST_LARGE, False), (JUST_LARGE, True)):
        check(source, n, pending, **extra)


def cases(table):
    """Parametrize a test's `source` by the lines of a table."""
    return pytest.mark.parametrize("source", lines(table))


def lines(table):
    return [line.strip() for line in table.splitlines() if line.strip()]
