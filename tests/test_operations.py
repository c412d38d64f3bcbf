"""Every loop of every declared ufunc, and every cast, against NumPy through real kernels."""

import operator
import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ndx as nd
from ndx.numpy_internals import clip
from ndx.ops import KERNEL_DTYPES, UFUNCS
from tools.accuracy import anywhere

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = sorted(KERNEL_DTYPES, key=lambda dtype: (dtype.kind, dtype.itemsize))
APART = 6  # ULP: ndx's 2 and the 4 of NumPy's AVX-512 loops. test_accuracy.py holds ndx to its own
RANDOM = 1000
TIES_GIVE_THE_SECOND = bool(np.signbit(np.maximum(np.zeros(64), -0.0)).all())


def loops_of(ufunc):
    """The operand dtypes of the loops that kernels cover."""
    signatures = (tuple(map(np.dtype, types.split("->")[0])) for types in ufunc.types)
    return {dtypes for dtypes in signatures if KERNEL_DTYPES.issuperset(dtypes)}


LOOPS = {}  # operand dtypes: ufuncs
for each in UFUNCS:
    for loop in loops_of(each):
        LOOPS.setdefault(loop, []).append(each)


def edges(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        sizes = [0, 1, 2, 3, 7, 8, 16, 31, 32, 63, 64, 1000, 2**32, 2**50 - 1, 2**50, 2**53 + 1]
        sizes += [info.max // 3, info.max // 2 + 1, info.max - 1, info.max, -info.min]
        return np.array(
            [n for n in {*sizes, *(-n for n in sizes)} if info.min <= n <= info.max], dtype
        )
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 2, 1000, info.smallest_subnormal, info.max / 2, np.inf]
    if dtype.kind == "f":
        sizes += [
            0.1,
            1.5,
            2.5,
            3,
            13,
            17,
            1e10,
            1 + info.eps,
            1 - info.epsneg,
            info.tiny,
            info.max,
        ]
    values = np.array([*sizes, *(-float(size) for size in sizes), np.nan], info.dtype)
    return (
        values
        if dtype.kind == "f"
        else np.stack(np.meshgrid(values, values), -1).view(dtype).ravel()
    )


def random(dtype, rng):
    if dtype.kind in "iu":  # of every length
        full = np.frombuffer(rng.bytes(RANDOM * dtype.itemsize), dtype)
        return full >> rng.integers(0, 8 * dtype.itemsize, RANDOM, dtype)
    if dtype.kind == "c":
        return rng.normal(size=2 * RANDOM).view(complex).astype(dtype)
    return anywhere(rng, dtype, RANDOM) if dtype.kind == "f" else rng.random(RANDOM) < 0.5


def operands_for(dtypes, most=20_000):
    """Each combination of edge values, or `most` of them, and then random values."""
    rng, values = np.random.default_rng(0), [edges(dtype) for dtype in dtypes]
    shape = [len(each) for each in values]
    picks = np.unravel_index(rng.choice(np.prod(shape), min(np.prod(shape), most), False), shape)
    return [
        np.concatenate([v[i], random(v.dtype, rng)]) for v, i in zip(values, picks, strict=True)
    ]


def computed(arrays):
    """The values of pending arrays, from shared kernels and from nothing else."""
    with nd.profile() as p:
        nd.evaluate(*arrays)
    assert p.kernels
    assert not p.fallbacks
    return [np.asarray(x.to_device("cpu")) for x in arrays]


def differs(got, want, slack=None, signed_zeros=True):
    """Where the bits differ, NaNs aside; or, with `slack`, the finite values by more than that."""
    assert got.dtype == want.dtype
    if got.dtype.kind == "c":
        parts = operator.attrgetter("real"), operator.attrgetter("imag")
        return np.any([differs(of(got), of(want), slack, signed_zeros) for of in parts], axis=0)
    if got.dtype.kind != "f":
        return got != want
    same = (got == want) & ((np.signbit(got) == np.signbit(want)) | ~np.asarray(signed_zeros))
    if slack is not None:
        same |= (got != want) & np.isfinite(got) & np.isfinite(want) & (abs(got - want) <= slack)
    return ~(same | (np.isnan(got) & np.isnan(want)))


def size_of(z):
    return np.maximum(*(np.where(np.isfinite(x), abs(x), 0) for x in (z.real, z.imag)))


def slack_for(ufunc, operands, want):
    """`APART` last places of the largest number that NumPy rounds on its way."""
    size, x = size_of(want), operands[0]
    if ufunc in (np.logaddexp, np.logaddexp2):
        size = np.maximum(size, size_of(np.maximum(*operands)))
    elif ufunc is np.log1p and x.dtype.kind == "c":
        size = np.maximum(size, 1)
    elif ufunc in (np.power, np.float_power) and x.dtype.kind == "c":
        size = size * (1 + size_of(operands[1] * np.log(x)))
    return APART * (np.finfo(want.dtype).eps * size + np.finfo(want.dtype).smallest_subnormal)


def has_tiny_part(z):
    return np.any([(x != 0) & (abs(x) < np.finfo(x.dtype).tiny) for x in (z.real, z.imag)], axis=0)


def within_domain(ufunc, operands):
    """The operands, less those for which NumPy raises or returns rounding noise."""
    x, y = operands[0], operands[-1]
    if ufunc is np.power and y.dtype.kind == "i":
        return [x, np.where(y < 0, ~y, y)]
    if ufunc in (np.power, np.float_power) and y.dtype.kind == "c":
        # The angle's error grows with the exponent, and decides the signs of an overflow.
        noise = (size_of(y) > 100) | (size_of(y * np.log(x)) > np.log(np.finfo(x.dtype).max))
        noise |= np.isinf(y) & has_tiny_part(x)  # infinity times a logarithm that may underflow
        return [x, np.where(noise, 3, y)]
    if ufunc in (np.arcsin, np.arcsinh, np.arccosh) and np.__version__ < "2.3":
        # C's editions differ where one part is NaN, and ndx follows later NumPys.
        return [np.where(np.isnan(x), 3, x) if x.dtype.kind == "c" else x]
    return operands


def has_signed_zeros(ufunc, operands):
    if ufunc in (np.fmax, np.fmin, clip):  # NumPy's loops disagree on a tie between 0 and -0
        return False
    if ufunc in (np.maximum, np.minimum):  # as do its platforms
        return TIES_GIVE_THE_SECOND
    if ufunc in (np.expm1, np.power, np.float_power) and operands[0].dtype.kind == "c":
        return ~np.any([*map(has_tiny_part, operands)], axis=0)  # NumPy's underflows lose signs
    return True


def mismatches(cases):
    """The first wrong element of each (ufunc, NumPy's operands, ndx's operands)."""
    rows = []
    for ufunc, operands, ours in cases:
        results = ufunc(*ours), ufunc(*operands)
        pairs = zip(*results, strict=True) if ufunc.nout > 1 else [results]
        rows += [(ufunc, np.broadcast_arrays(*operands), *pair) for pair in pairs]
    found = []
    for (ufunc, operands, _, want), got in zip(
        rows, computed([row[2] for row in rows]), strict=True
    ):
        inexact = operands[0].dtype.kind in UFUNCS[ufunc][0].inexact
        slack = slack_for(ufunc, operands, want) if inexact else None
        for i in np.flatnonzero(differs(got, want, slack, has_signed_zeros(ufunc, operands)))[:3]:
            found.append(
                f"{ufunc.__name__}{[x[i].item() for x in operands]}: {got[i]}, not {want[i]}"
            )
    return found


def test_no_numeric_ufunc_is_undeclared():
    ufuncs = {each for each in (*vars(np).values(), clip) if type(each) is np.ufunc}
    assert {each for each in ufuncs if each.signature is None and loops_of(each)} == set(UFUNCS)


@pytest.mark.parametrize(
    "dtypes", sorted(LOOPS, key=str), ids=lambda dtypes: "-".join(map(str, dtypes))
)
def test_every_loop(dtypes, compiled, device):
    operands = operands_for(dtypes)
    shared = [nd.array(x) for x in operands]
    cases = []
    for ufunc in LOOPS[dtypes]:
        allowed = within_domain(ufunc, operands)
        cases.append((ufunc, allowed, shared if allowed is operands else [*map(nd.array, allowed)]))
    assert mismatches(cases) == []


@pytest.mark.parametrize(
    "dtype", ["int8", "uint16", "int32", "int64", "uint64", "float32", "float64"]
)
def test_scalar_divisors(dtype, compiled, device):
    (x,) = operands_for([np.dtype(dtype)])
    ours = nd.array(x)
    for y in edges(x.dtype):
        assert mismatches([(ufunc, [x, y], [ours, y]) for ufunc in (np.divmod, np.fmod)]) == []


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_scalar_exponent_gives_the_bits_of_an_array(dtype, compiled, device):
    (x,) = operands_for([np.dtype(dtype)])
    for y in [3, 4, 7, 12, 13, 17, -2, 2.5, 1e30, np.inf, np.nan]:
        exponents = nd.array(np.full_like(x, y))
        assert not differs(*computed([nd.array(x) ** y, nd.array(x) ** exponents])).any(), y


BRANCHING = [np.exp, np.log, np.sin, np.power, np.hypot, np.remainder]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_bits_do_not_depend_on_lane_or_neighbours(dtype, compiled, device):
    operands = operands_for([np.dtype(dtype)] * 2)

    def results(order):
        ours = [nd.array(x[order]) for x in operands]
        return np.stack(computed([ufunc(*ours[: ufunc.nin]) for ufunc in BRANCHING]))

    shuffled = results(slice(None))
    for order in (np.argsort(operands[0]), np.argsort(operands[1]), slice(5, 8)):
        assert not differs(results(order), shuffled[:, order]).any()


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_every_cast(source, compiled, device):
    (x,) = operands_for([source])
    ours, targets = nd.array(x), [dtype for dtype in DTYPES if dtype != source]
    for got, to in zip(computed([ours.astype(to) for to in targets]), targets, strict=True):
        wrong = differs(got, x.astype(to))
        if source.kind in "fc" and to.kind in "iu":  # C leaves the rest undefined
            whole = np.trunc(x.real.astype(float))
            wrong &= (whole >= np.iinfo(to).min) & (whole < np.iinfo(to).max + 1)
        assert x[wrong].tolist() == [], to


def test_every_float16_and_every_tie_between_two(compiled, device):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    ties = halves.astype(float) + np.spacing(halves).astype(float) / 2
    doubles = np.concatenate([np.nextafter(ties, -np.inf), ties, np.nextafter(ties, np.inf)])
    for x, to in [(halves, "float32"), (doubles, "float16"), (doubles.astype("f4"), "float16")]:
        assert not differs(*computed([nd.array(x).astype(to)]), x.astype(to)).any()


PROCESSORS = {"generic": "", "haswell": "+avx,+avx2,+fma,+f16c"}  # name: features


def portable_results():
    """Operations that a processor without AVX-512, FMA or F16C must build from other parts."""
    x, y = map(nd.array, operands_for([np.dtype("float64")] * 2))
    m, n = map(nd.array, operands_for([np.dtype("int64")] * 2))
    halves = nd.array(np.arange(1 << 16, dtype=np.uint16).view(np.float16))
    arrays = [x**y, np.sin(x), x.astype("float16"), m // n, halves.astype("float32"), halves * 1.5]
    return computed(arrays)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 processors")
@pytest.mark.parametrize("name", PROCESSORS)
def test_other_processors_give_the_same_bits(name, compiled, tmp_path):
    from ndx.kernels.target import FEATURES

    if not FEATURES.issuperset(flag[1:] for flag in PROCESSORS[name].split(",") if flag):
        pytest.skip(f"this processor cannot run code for {name}")
    path = tmp_path / "results.npz"
    script = f"from tests.test_operations import *; np.savez({str(path)!r}, *portable_results())"
    target = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": PROCESSORS[name]}
    environment = os.environ | target | {"NDX_ENGINE": "compiled"}
    subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=Path(__file__).parents[1], check=True
    )
    with np.load(path) as theirs:
        for got, want in zip(theirs.values(), portable_results(), strict=True):
            assert not differs(got, want).any()
