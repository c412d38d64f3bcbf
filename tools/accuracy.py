"""Measure the worst error of each inexact function, and print the tables of docs/accuracy.md.

    python tools/accuracy.py [samples] [function ...]

The reference is the C library in long double, which needs at least 64 bits of precision.
"""

import sys

import numpy as np

import ndx as nd
from ndx import settings
from ndx.ops import UFUNCS

DTYPES = {"f": ("float16", "float32", "float64"), "c": ("complex64", "complex128")}
# NumPy's formula for each of these loses digits or overflows early, and ndx uses that formula.
AS_IN_NUMPY = {"multiply", "square", "divide", "reciprocal", "exp2", "log1p", "power", "sign"}


def measured(kind):
    """The ufuncs that are inexact for real ("f") or complex ("c") operands."""
    skipped = {"float_power"} | (AS_IN_NUMPY if kind == "c" else set())  # that one is `power`
    inexact = [ufunc for ufunc, (first, *_) in UFUNCS.items() if kind in first.inexact]
    return sorted((u for u in inexact if u.__name__ not in skipped), key=lambda u: u.__name__)


def anywhere(rng, dtype, count):
    """Equal shares of: any bit pattern, each moderate scale, and the neighbours of hard places."""
    info, n = np.finfo(dtype), count // 5
    signs = rng.choice([-1.0, 1.0], (3, n))
    quarter_turns = np.rint(2 ** rng.uniform(0, min(info.nmant, 45), n)) * (np.pi / 2)
    limits = np.log([info.max, info.tiny, info.smallest_subnormal], dtype=float)
    places = rng.choice([np.log(2) / 2, 0.5, 0.5**0.5, 1, 1, 1, 2**0.5, 2, *limits], n)
    nearby = 1 + signs[2] * 2 ** -rng.uniform(2, info.nmant + 2, n)
    shares = [
        np.frombuffer(rng.bytes(n * info.bits // 8), dtype),
        rng.uniform(-2, 2, n),
        signs[0] * 2 ** rng.uniform(-info.nmant - 4, 11, n),
        signs[1] * np.where(rng.random(n) < 0.7, places * nearby, quarter_turns),
        rng.uniform(-12, 12, n),
    ]
    x = rng.permutation(np.concatenate([share.astype(dtype) for share in shares]))
    return np.where(np.isnan(x), np.copysign(np.nan, x), x)  # C libraries differ on signalling NaN


def samples(ufunc, dtype, count):
    rng = np.random.default_rng(0)
    part = np.finfo(dtype).dtype
    operands = [anywhere(rng, part, count) for _ in range(ufunc.nin)]
    if np.dtype(dtype).kind == "c":
        pairs = [np.stack([real, anywhere(rng, part, count)], axis=1) for real in operands]
        return [pair.view(dtype).ravel() for pair in pairs]
    if ufunc is np.power:  # half of the exponents spread the results over the whole range
        x, y = operands
        x[::2] = abs(x[::2])
        y[::2] = rng.uniform(-1, 1, len(y[::2])) * np.finfo(dtype).maxexp / np.log2(x[::2])
        y[1::8] = np.rint(y[1::8])
    return operands


def errors(ufunc, operands, got):
    """In units of the last place of the true result, or of its modulus if it is complex."""
    info = np.finfo(got.dtype)
    true = ufunc(*(x.astype(np.result_type(x, np.longdouble)) for x in operands))
    size = abs(true)
    if ufunc in (np.logaddexp, np.logaddexp2):  # the last step is a sum that may cancel
        larger = np.maximum(*operands)
        size = np.max([size, abs(larger), abs(true - larger)], axis=0)
    if ufunc is np.expm1:  # NumPy's complex loop overflows where exp(x) does
        true = np.where(operands[0].real > np.log(float(info.max)), ufunc(*operands), true)
    place = np.ldexp(np.longdouble(info.eps), np.frexp(np.clip(size, info.tiny, info.max))[1] - 1)

    def of_part(got, true):
        rounded = true.astype(got.dtype)
        same = ~np.isfinite(rounded) & ((got == rounded) | (np.isnan(got) & np.isnan(rounded)))
        return np.where(same, 0, np.nan_to_num(abs(got - true) / place, nan=np.inf))

    return np.maximum(of_part(got.real, true.real), of_part(got.imag, true.imag))


def worst_errors(ufunc, dtype, count):
    """The worst error of ndx's kernel, and that of NumPy."""
    with np.errstate(all="ignore"):
        operands = samples(ufunc, dtype, count)
        ours = np.asarray(ufunc(*map(nd.array, operands)).to_device("cpu"))
        return errors(ufunc, operands, np.stack([ours, ufunc(*operands)])).max(axis=1)


def main(count="5000000", *names):
    if np.finfo(np.longdouble).nmant < 63:
        sys.exit("long double is no more precise than double here, so there is no reference")
    settings.always_compile, settings.small = True, 0
    for kind, dtypes in DTYPES.items():
        print("| Function |" + "".join(f" {dtype} |" for dtype in dtypes))
        print("|---|" + "---|" * len(dtypes))
        for ufunc in measured(kind):
            if not names or ufunc.__name__ in names:
                pairs = [worst_errors(ufunc, dtype, int(count)) for dtype in dtypes]
                cells = "".join(f" {ours:.2f} ({numpy:.2f}) |" for ours, numpy in pairs)
                print(f"| `{ufunc.__name__}` |{cells}", flush=True)
        print()


if __name__ == "__main__":
    main(*sys.argv[1:])
