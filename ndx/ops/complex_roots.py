"""Complex moduli, square roots, logarithms, and the inverse functions that are made of them.

The special values are those of C's Annex G. Each function works on magnitudes and restores the
signs last, which puts a zero of either sign on its own side of a branch cut.
"""

import math

import numpy as np

from ndx.ops.comparison import isinf, isnan
from ndx.ops.floats import copysign, numbers
from ndx.ops.logarithm import BINARY, DECIMAL, Base, arcsinh, log1p, log_plus
from ndx.ops.long import Long
from ndx.ops.operation import complex_loops
from ndx.ops.power import hypot
from ndx.ops.trigonometric import arctan2, unsigned_angle
from ndx.ops.value import Complex, Value, cast, fma, rarely, select

SQUARABLE = 2.0**400  # up to here, squares and their rounding errors are normal doubles
SHIFT = 700  # of the exponent of a number beyond that
HUGE = 2.0**30  # from here on, 1 is nothing beside a square


def mirrored(z: Complex) -> Complex:
    """Swap the parts. Around an odd function, this turns the circular into the hyperbolic."""
    return Complex(z.imag, z.real)


@complex_loops(np.absolute, widen=False)
def absolute(z: Complex) -> Value:
    return hypot(z.real, z.imag)


@complex_loops(np.sign, widen=False)
def sign(z: Complex) -> Complex:
    size = absolute(z)
    result = Complex(z.real / size, z.imag / size)
    along_real = Complex(copysign(1, z.real), size.like(0))
    along_imag = Complex(size.like(0), copysign(1, z.imag))
    infinite = select(
        isinf(z.real), select(isinf(z.imag), np.nan + np.nan * 1j, along_real), along_imag
    )
    return select(size == 0, 0, select(size == np.inf, infinite, result))


def _by_size(z: Complex, if_huge: float, usually: float, if_tiny: float) -> Value:
    size = abs(z.real) + abs(z.imag)
    return select(
        size > SQUARABLE, if_huge, select(size < 1 / SQUARABLE, if_tiny, size.like(usually))
    )


def _rescaled_square(z: Complex) -> tuple[Value, Long]:
    """The real part and the squared modulus of `z`, once it is rescaled."""
    factor = _by_size(z, 2.0**-SHIFT, 1, 2.0**SHIFT)
    x, y = z.real * factor, z.imag * factor
    return x, Long.product(x, x) + Long.product(y, y)


def _root_parts(z: Complex) -> tuple[Long, Long]:
    """The magnitudes of the real and the imaginary part of the root of a finite `z`."""
    x, square = _rescaled_square(z)
    large = (square.sqrt() + Long.exactly(abs(x))).scaled(0.5).sqrt()
    large = large.scaled(_by_size(z, 2.0 ** (SHIFT / 2), 1, 2.0 ** (-SHIFT / 2)))
    small = (Long.exactly(abs(z.imag)) / large.scaled(2)).where(large.head != 0, large)
    return large.where(x >= 0, small), small.where(x >= 0, large)


@complex_loops(np.sqrt)
def sqrt(z: Complex) -> Complex:
    x, y = z.real, z.imag
    real, imag = (part.rounded() for part in _root_parts(z))
    vanishing = abs(y) * 0
    real = select(x == np.inf, x, select(x == -np.inf, vanishing, real))
    imag = select(x == np.inf, vanishing, select(x == -np.inf, np.inf, imag))
    return Complex(select(isinf(y), np.inf, real), copysign(select(isinf(y), y, imag), y))


def _log_modulus(z: Complex, doublings: int = 0, base: Base | None = None) -> Value:
    _, square = _rescaled_square(z)
    exponent = _by_size(z, 2 * SHIFT, 0, -2 * SHIFT) + 2 * doublings
    twice = log_plus(square.head, square.tail / square.head, exponent, base)
    return select(isinf(z), np.inf, 0.5 * twice)


@complex_loops(np.log)
def log(z: Complex) -> Complex:
    return Complex(_log_modulus(z), arctan2(z.imag, z.real))


def _in_base(z: Complex, base: Base) -> Complex:
    high, low = numbers(base.log_of_e, z.real)
    head, tail = unsigned_angle(z.imag, z.real)
    angle = fma(head, high, fma(tail, high, head * low))
    return Complex(_log_modulus(z, base=base), copysign(angle, z.imag))


@complex_loops(np.log2)
def log2(z: Complex) -> Complex:
    return _in_base(z, BINARY)


@complex_loops(np.log10)
def log10(z: Complex) -> Complex:
    return _in_base(z, DECIMAL)


@complex_loops(np.log1p, widen=False)
def log_of_one_plus(z: Complex) -> Complex:
    return log(cast(Complex(z.real + 1, z.imag), np.complex128))  # NumPy rounds the sum too


def _arcsine_parts(z: Complex) -> tuple[Value, Value]:
    """For `arcsin(z) = u + iv`: `cos(u) cosh(v)`, and `|v|`. Kahan's formulas cancel nowhere."""
    x, y = abs(z.real), abs(z.imag)
    a, b = _root_parts(Complex(1 - x, y))
    c, d = _root_parts(Complex(1 + x, y))
    usual = (a * c + b * d).rounded(), arcsinh((a * d + b * c).rounded())
    return rarely((x > HUGE) | (y > HUGE), lambda: (y, _log_modulus(z, doublings=1)), usual)


@complex_loops(np.arcsin)
def arcsin(z: Complex) -> Complex:
    adjacent, v = _arcsine_parts(z)
    return Complex(select(z.real == 0, z.real, arctan2(z.real, adjacent)), copysign(v, z.imag))


@complex_loops(np.arccos)
def arccos(z: Complex) -> Complex:
    adjacent, v = _arcsine_parts(z)
    u = select(z.real == 0, math.pi / 2, arctan2(adjacent, z.real))
    return Complex(u, -copysign(v, z.imag))


@complex_loops(np.arcsinh)
def inverse_sinh(z: Complex) -> Complex:
    return mirrored(arcsin(mirrored(z)))


@complex_loops(np.arccosh)
def inverse_cosh(z: Complex) -> Complex:
    w = arccos(z)
    return Complex(abs(w.imag), copysign(w.real, z.imag))


@complex_loops(np.arctanh)
def inverse_tanh(z: Complex) -> Complex:
    x, y = abs(z.real), abs(z.imag)
    below, above, y_squared = Long.sum(x.like(1), -x), Long.sum(x.like(1), x), Long.product(y, y)
    real = 0.25 * log1p((Long.exactly(4 * x) / (below * below + y_squared)).rounded())
    imag = 0.5 * arctan2(y + y, (below * above - y_squared).rounded())

    def far() -> tuple[Value, Value]:
        size = hypot(0.5 * x, 0.5 * y)
        angle = select(isinf(z) & ~isnan(y), math.pi / 2, math.pi / 2 - 0.25 * y / size / size)
        return select(isinf(z), 0, 0.25 * x / size / size), angle

    def at_pole() -> tuple[Value, Value]:
        return -0.5 * log_plus(y, doublings=y.like(-1)), select(y == 0, y, math.pi / 4)

    real, imag = rarely((x > HUGE) | (y > HUGE), far, (real, imag))
    real, imag = rarely((x == 1) & (y < 1 / SQUARABLE), at_pole, (real, imag))
    return Complex(copysign(select(x == 0, x, real), z.real), copysign(imag, z.imag))


@complex_loops(np.arctan)
def arctan(z: Complex) -> Complex:
    return mirrored(inverse_tanh(mirrored(z)))
