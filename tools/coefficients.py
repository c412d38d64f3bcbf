"""Derive the vector math's constants and polynomials, and write ndx/ops/coefficients.py.

    python tools/coefficients.py

Each polynomial is a weighted minimax fit by Lawson's method. Its coefficients are rounded one at
a time, lowest first, and the rest refitted, so that they make up for the rounding.
"""

from pathlib import Path

import mpmath as mp
import numpy as np

mp.mp.dps = 90
TYPES = (np.float32, np.float64)
GRID = 150
LOG_RANGE = (3 - 2 * mp.sqrt(2)) ** 2  # of s * s, for s = (m - 1) / (m + 1) and m up to sqrt(2)
QUADRANT = (mp.pi / 4 + 0.011) ** 2  # the rounded 2 / pi misplaces the quadrants of large angles

CONSTANTS = {  # name: (value, parts, whether any exponent times the first part must be exact)
    "LN_2": (mp.log(2), 2, True),
    "LOG2_E": (1 / mp.log(2), 2, False),
    "LOG10_E": (1 / mp.log(10), 2, False),
    "LOG10_2": (mp.log10(2), 2, True),
    "HALF_PI": (mp.pi / 2, 3, False),
    "TWO_THIRDS": (mp.mpf(2) / 3, 2, False),
}


def odd(function):
    """The target and weight for `function(x) = x + x**3 P(x**2)`, with a relative error."""
    return (
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


POLYNOMIALS = {  # name: (what it is for, target, weight, interval, terms for each of TYPES)
    "EXP": (
        "exp(r) = 1 + r + r**2 P(r)",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        (-0.3476, 0.3476),  # a power picks its n from an estimate
        (5, 10),
    ),
    "EXP2": (
        "2**r = 1 + r P(r)",
        lambda r: (2**r - 1) / r,
        lambda r: r / 2**r,
        (-0.5, 0.5),
        (6, 11),
    ),
    "LOG": (
        "2 atanh(s) = 2 s + s**3 P(s**2)",
        lambda z: 2 * odd(mp.atanh)[0](z),
        lambda z: z / 2,
        (0, LOG_RANGE),
        (3, 7),
    ),
    "LONG_LOG": (
        "2 atanh(s) = 2 s + 2 s**3 / 3 + s**5 P(s**2)",
        lambda z: 2 * (odd(mp.atanh)[0](z) - mp.mpf(1) / 3) / z,
        lambda z: z**2 / 2,
        (0, LOG_RANGE),
        (3, 7),
    ),
    "SIN": ("sin(r) = r + r**3 P(r**2)", *odd(mp.sin), (0, QUADRANT), (3, 6)),
    "COS": (
        "cos(r) = 1 - r**2 / 2 + r**4 P(r**2)",
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        lambda z: z**2 / mp.cos(mp.sqrt(z)),
        (0, QUADRANT),
        (3, 6),
    ),
    "TAN": ("tan(r) = r + r**3 P(r**2)", *odd(mp.tan), (0, QUADRANT), (7, 15)),
    "ARCSIN": ("arcsin(s) = s + s**3 P(s**2)", *odd(mp.asin), (0, 0.25), (5, 12)),
    "ARCTAN": ("arctan(q) = q + q**3 P(q**2)", *odd(mp.atan), (0, 1), (9, 20)),
    "SINH": ("sinh(x) = x + x**3 P(x**2)", *odd(mp.sinh), (0, 1), (3, 7)),
    "TANH": ("tanh(r) = r + r**3 P(r**2)", *odd(mp.tanh), (0, 0.347**2), (3, 8)),
    "CBRT": ("cbrt(m) = P(m)", mp.cbrt, lambda m: 1 / mp.cbrt(m), (0.707, 1.415), (3, 7)),
}


def minimax(rows, terms):
    """Fit rows of (x, target, weight) by least squares, stressing ever more the worst ones."""
    xs, targets, weights = zip(*rows, strict=True)
    powers = [[x**k for x in xs] for k in range(2 * terms - 1)]
    stress = [w * w for w in weights]
    for _ in range(12):
        moments = [mp.fdot(stress, power) for power in powers]
        stressed = [s * y for s, y in zip(stress, targets, strict=True)]
        system = [moments[k : k + terms] for k in range(terms)]
        fit = list(mp.lu_solve(system, [mp.fdot(stressed, power) for power in powers[:terms]]))
        errors = [abs(mp.polyval(fit[::-1], x) - y) * w for x, y, w in rows]
        total = mp.fsum(errors)
        stress = [s * error / total for s, error in zip(stress, errors, strict=True)]
    return fit


def rounded_fit(target, weight, interval, terms, kind):
    """Return coefficients that `kind` holds exactly, and their largest weighted error."""
    low, high = interval
    nodes = [low + (high - low) * mp.sin(mp.pi * (i + 0.5) / (2 * GRID)) ** 2 for i in range(GRID)]
    rows, fixed = [(x, target(x), abs(weight(x))) for x in nodes], []
    for left in range(terms, 0, -1):
        fixed.append(float(kind(minimax(rows, left)[0])))
        rows = [(x, (y - fixed[-1]) / x, w * abs(x)) for x, y, w in rows]
    return fixed, max(abs(y * w) for _, y, w in rows)


def parts(value, count, short, kind):
    result = []
    if short:
        unit = 2.0 ** (np.finfo(kind).nexp - np.finfo(kind).nmant - 1)
        result.append(float(mp.nint(value / unit) * unit))
    while len(result) < count:
        result.append(float(kind(value - mp.fsum(result))))
    return result


def table(name, columns):
    lines = [f"{name}: Table = {{"]
    for kind, numbers in zip(TYPES, columns, strict=True):
        lines += [f"    {kind().itemsize}: (", *(f"        {x!r}," for x in numbers), "    ),"]
    return "\n".join([*lines, "}"])


def main():
    blocks = [
        '"""Written by tools/coefficients.py. Polynomials start with their constant term."""',
        "Table = dict[int, tuple[float, ...]]  # by the float's size in bytes",
        "# Constants, as sums of ever smaller parts.",
    ]
    for name, constant in CONSTANTS.items():
        blocks.append(table(name, [parts(*constant, kind) for kind in TYPES]))
    for name, (purpose, *problem, terms) in POLYNOMIALS.items():
        fits = [rounded_fit(*problem, n, kind) for n, kind in zip(terms, TYPES, strict=True)]
        errors = " and ".join(f"2**{float(mp.log(error, 2)):.1f}" for _, error in fits)
        blocks.append(f"# {purpose}, within {errors}\n" + table(name, [fit for fit, _ in fits]))
    path = Path(__file__).parents[1] / "ndx" / "ops" / "coefficients.py"
    path.write_text("\n\n".join(blocks) + "\n")


if __name__ == "__main__":
    main()
