"""Measure the worst error of each inexact function, and print the tables of docs/accuracy.md.

    python tools/accuracy.py [samples] [function ...]

The reference is the C library in long double, which needs at least 64 bits of precision.
"""

import numpy as np

REAL, COMPLEX = (np.float16, np.float32, np.float64), (np.complex64, np.complex128)


def anywhere(rng, dtype, count):
    """Equal shares of: any bit pattern, each moderate scale, and the neighbours of hard places."""
    info, n = np.finfo(dtype), count // 5
    signs = rng.choice([-1.0, 1.0], (3, n))
    quarter_turns = np.rint(2 ** rng.uniform(0, min(info.nmant, 45), n)) * (np.pi / 2)
    limits = np.log([info.max, info.tiny, info.smallest_subnormal], dtype=float)
    places = rng.choice([0.5, 0.625, 0.5**0.5, 1, 1, 1, 2**0.5, 2, *limits], n)
    nearby = 1 + signs[2] * 2 ** -rng.uniform(2, info.nmant + 2, n)
    shares = [
        np.frombuffer(rng.bytes(n * info.bits // 8), dtype),
        rng.uniform(-2, 2, n),
        signs[0] * 2 ** rng.uniform(-info.nmant - 4, 11, n),
        signs[1] * np.where(rng.random(n) < 0.7, places * nearby, quarter_turns),
        rng.uniform(-12, 12, n),
    ]
    return rng.permutation(np.concatenate([share.astype(dtype) for share in shares]))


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
        size = np.maximum(size, abs(np.maximum(*operands)))
    place = np.ldexp(np.longdouble(info.eps), np.frexp(np.clip(size, info.tiny, info.max))[1] - 1)

    def of_part(got, true):
        rounded = true.astype(got.dtype)
        same = ~np.isfinite(rounded) & ((got == rounded) | (np.isnan(got) & np.isnan(rounded)))
        return np.where(same, 0, np.nan_to_num(abs(got - true) / place, nan=np.inf))

    return np.maximum(of_part(got.real, true.real), of_part(got.imag, true.imag))
