"""Complex exponentials, powers, and circular and hyperbolic functions, with C's special values."""

import math

import numpy as np

from ndx.ops import exponential
from ndx.ops.arithmetic import divide
from ndx.ops.comparison import equal, isfinite, isinf, isnan
from ndx.ops.complex_roots import log, mirrored
from ndx.ops.floats import at_least, at_most, copysign, exact_sum, two_to
from ndx.ops.long import Long
from ndx.ops.operation import complex_loops
from ndx.ops.representation import times_power_of_two
from ndx.ops.trigonometric import long_cos_and_sin
from ndx.ops.value import Complex, Value, cast, either, primitive, rarely, repeat, select

SATURATED = 1500  # exp of this overflows even when multiplied by the smallest double
ONE_SIDED = 40  # beyond this, exp(-x) is nothing beside exp(x)
MOST_FACTORS = 99  # NumPy multiplies up to this whole exponent


def _exp_parts(x: Value) -> tuple[Long, Value]:
    """`e` and `n` such that `exp(x) = e * 2**n`."""
    head, tail, n = exponential.long_exp(at_least(at_most(x, SATURATED), -SATURATED))
    return Long(*exact_sum(head, tail)), n


def _scaled(x: Long, y: Long, n: Value) -> Value:
    """`x * y * 2**n`. The product is lifted, so that a subnormal factor loses no digits."""
    value, n = (x.scaled(2.0**64) * y).rounded(), n - 64
    usual = value * two_to(n)
    return rarely(~(abs(n) < 1000), lambda: times_power_of_two(value, n), usual)


@complex_loops(np.exp)
def exp(z: Complex) -> Complex:
    x, y = z.real, z.imag
    e, n = _exp_parts(x)
    real, imag = (_scaled(e, part, n) for part in long_cos_and_sin(y))
    limit = Complex(select(x > 0, x, 0), select(x > 0, np.nan, copysign(0, y)))
    return select(isinf(x) & ~isfinite(y), limit, Complex(real, select(y == 0, y, imag)))


@complex_loops(np.exp2, widen=False)
def exp2(z: Complex) -> Complex:
    return exp(cast(Complex(z.real * math.log(2), z.imag * math.log(2)), np.complex128))


@complex_loops(np.expm1, widen=False)
def expm1(z: Complex) -> Complex:
    x, y = cast(z.real, np.float64), cast(z.imag, np.float64)
    cos, sin = long_cos_and_sin(y)
    one = Long.exactly(x.like(1))
    versine = (sin * sin / (one + cos)).where(cos.head > 0, one - cos)
    e, n = _exp_parts(x)
    less_one = Long.exactly(x).where(abs(x) < 2.0**-54, e.scaled(two_to(n)) - one)
    real = (less_one * cos - versine).rounded()
    far = _scaled(e, cos, n) - 1
    result = Complex(
        select(x == 0, x * cos.head - versine.rounded(), select(abs(x) < ONE_SIDED, real, far)),
        _scaled(e, sin, n),
    )
    overflows = x > math.log(np.finfo(z.dtype).max)  # in NumPy, before the sine can shrink it
    return select(overflows, Complex(cos.head * np.inf, sin.head * np.inf), result)


def _cosh_and_sinh(x: Value) -> tuple[Long, Long, Value]:
    """Both without a factor of `2**n`, and `n`."""
    e, n = _exp_parts(abs(x))
    inverse = Long.exactly(two_to(-2 * at_most(n, 2 * ONE_SIDED))) / e
    tiny = abs(x) < 2.0**-27
    sinh = Long.exactly(x + x).where(tiny, (e - inverse).scaled(copysign(1, x)))
    return e + inverse, sinh, n - 1


@complex_loops(np.cosh)
def cosh(z: Complex) -> Complex:
    x, y = z.real, z.imag
    (even, odd, n), (cos, sin) = _cosh_and_sinh(x), long_cos_and_sin(y)
    real = select(isinf(x) & ~isfinite(y), np.inf, _scaled(even, cos, n))
    imag = _scaled(odd, sin, n)
    return Complex(real, select(isnan(imag) & ((x == 0) | (y == 0)), select(y == 0, y, 0), imag))


@complex_loops(np.sinh)
def sinh(z: Complex) -> Complex:
    x, y = z.real, z.imag
    (even, odd, n), (cos, sin) = _cosh_and_sinh(x), long_cos_and_sin(y)
    real = select(
        (isinf(x) | (x == 0)) & ~isfinite(y), select(x == 0, x, np.inf), _scaled(odd, cos, n)
    )
    return Complex(real, select(y == 0, y, _scaled(even, sin, n)))


@complex_loops(np.tanh)
def tanh(z: Complex) -> Complex:
    x, y = z.real, z.imag
    (even, odd, n), (cos, sin) = _cosh_and_sinh(x), long_cos_and_sin(y)
    shrunk = cos.scaled(two_to(-at_most(n, 2 * ONE_SIDED)))
    divisor = odd * odd + shrunk * shrunk
    real = select(x == 0, x, select(isinf(x), copysign(1, x), (odd * even / divisor).rounded()))
    imag = _scaled(sin, cos / divisor, -2 * n)
    return Complex(real, select((y == 0) | (isinf(x) & ~isfinite(y)), copysign(0, y), imag))


@complex_loops(np.cos)
def cos(z: Complex) -> Complex:
    return cosh(Complex(-z.imag, z.real))


@complex_loops(np.sin)
def sin(z: Complex) -> Complex:
    return mirrored(sinh(mirrored(z)))


@complex_loops(np.tan)
def tan(z: Complex) -> Complex:
    return mirrored(tanh(mirrored(z)))


@complex_loops(np.float_power, widen=False)
@complex_loops(np.power, widen=False)
def power(z: Complex, w: Complex) -> Complex:
    """By the cases of NumPy's `npy_cpow`."""
    n = w.real
    few = (w.imag == 0) & (primitive("rint", n) == n) & (abs(n) <= MOST_FACTORS)

    def by_logarithm() -> tuple[Value, Value]:
        wide = exp(_product_with_infinities(cast(w, np.complex128), log(cast(z, np.complex128))))
        return cast(wide.real, n.dtype), cast(wide.imag, n.dtype)

    result = Complex(*either(few, lambda: _by_squaring(z, select(few, n, 0)), by_logarithm))
    zero, of_zero = Complex(n.like(0), n.like(0)), select(n > 0, n.like(0), np.nan)
    return select(equal(w, zero), 1, select(equal(z, zero), Complex(of_zero, of_zero), result))


def _product(z: Complex, w: Complex) -> Complex:
    return Complex(z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real)


def _product_with_infinities(z: Complex, w: Complex) -> Complex:
    """C's product, in which an infinity outweighs a NaN."""

    def direction(z: Complex) -> Complex:
        parts = (
            select(isinf(z), cast(isinf(x), x.dtype), select(isnan(x), 0, x))
            for x in (z.real, z.imag)
        )
        return Complex(*map(copysign, parts, (z.real, z.imag)))

    usual, towards = _product(z, w), _product(direction(z), direction(w))
    lost = isnan(usual.real) & isnan(usual.imag) & (isinf(z) | isinf(w) | isinf(towards))
    return select(lost, Complex(towards.real * np.inf, towards.imag * np.inf), usual)


def _by_squaring(z: Complex, n: Value) -> tuple[Value, Value]:
    one = Complex(n.like(1), n.like(0))

    def step(count: Value, *parts: Value) -> tuple[Value, ...]:
        square, result = Complex(*parts[:2]), Complex(*parts[2:])
        result = select((count & 1) != 0, _product(result, square), result)
        square = _product(square, square)
        return count >> 1, square.real, square.imag, result.real, result.imag

    start = cast(abs(n), np.int32), z.real, z.imag, one.real, one.imag
    result = Complex(*repeat(lambda count, *_: count != 0, step, *start)[3:])
    result = select(n < 0, divide(one, result), result)
    square = _product(z, z)  # the first three powers skip the product with 1, which spreads NaN
    result = select(n == 1, z, select(n == 2, square, select(n == 3, _product(z, square), result)))
    return result.real, result.imag
