"""Powers, cube roots and hypotenuses. Each is exact where the true result is a float."""

import math

import numpy as np

from ndx.ops.coefficients import CBRT, LN_2, LOG, LONG_LOG, TWO_THIRDS
from ndx.ops.exponential import exp_of_sum
from ndx.ops.floats import (
    at_least,
    at_most,
    copysign,
    exact_product,
    exact_sum,
    fraction_bits,
    is_irregular,
    largest_exponent,
    nearest_exponent,
    numbers,
    polynomial,
    scale,
    split,
    two_to,
    unsigned,
)
from ndx.ops.operation import elementwise
from ndx.ops.value import Value, either, fma, primitive, rarely, repeat, select

MOST_FACTORS = 12  # up to this whole exponent, multiplying is quicker than a logarithm
MODEST_EXPONENT = 16  # up to this, the rounding of the logarithm's cubic term does not show


@elementwise(np.float_power, cost=71, inexact="f")
@elementwise(np.power, cost=71, inexact="f")
def power(x: Value, y: Value) -> Value:
    if x.dtype.kind != "f":
        return _by_squaring(x, unsigned(y))
    # Chosen by value, so that a scalar exponent and an array of it give the same bits.
    few = at_least(at_most(primitive("rint", y), MOST_FACTORS), 1) == y
    return either(few, lambda: _by_multiplying(x, select(few, y, 1)), lambda: _by_logarithm(x, y))


def _by_squaring(x: Value, n: Value) -> Value:
    def step(n: Value, square: Value, result: Value) -> tuple[Value, ...]:
        square = square * square
        return n >> 1, square, select((n & 1) != 0, result * square, result)

    return repeat(lambda n, *_: n != 0, step, n >> 1, x, select((n & 1) != 0, x, 1))[2]


def _by_multiplying(x: Value, n: Value) -> Value:
    def step(n: Value, head: Value, tail: Value) -> tuple[Value, ...]:
        head, error = exact_product(head, x)
        return n - 1, head, fma(tail, x, error)

    _, head, tail = repeat(lambda n, *_: n > 1, step, n, x, x.like(0))
    return copysign(select(abs(head) < np.inf, head + tail, head), head)


def _long_log(x: Value, finest: Value) -> tuple[Value, Value, Value]:
    """`log(|x|)` as a head and a tail, and an estimate that is ready sooner than their sum.

    The sum has 6 bits more than a float has, or 11 more where `finest` holds.
    """
    m, k = split(x)
    f = m - 1
    s = f / (m + 1)
    z, z_error = exact_product(s, s)
    residual = fma(-s, f, fma(s, -2, f))  # what the rounding of s cost the log, times 1 + s
    high, low = numbers(LN_2, x)
    head = fma(s, 2, k * high)
    rest = fma(k, low, fma(s, 2, k * high - head))

    def with_exact_cubic_term() -> tuple[Value, Value, Value]:
        cube, cube_error = exact_product(z, s)
        factor, factor_error = numbers(TWO_THIRDS, x)
        term, error = exact_product(cube, factor)
        error = fma(fma(z_error, s, cube_error), factor, fma(cube, factor_error, error))
        total, lost = exact_sum(head, term)
        small = rest + lost + error + residual / (1 + s)
        total, small = exact_sum(total, fma(cube * z, polynomial(LONG_LOG, z, careful=1), small))
        return total, small, total

    tail = fma(s * z, polynomial(LOG, z), rest + fma(residual, z - s, residual))
    return rarely(finest, with_exact_cubic_term, (head, tail, fma(s * z, 2 / 3, head)))


def _by_logarithm(x: Value, y: Value) -> Value:
    large = ~(abs(y) <= MODEST_EXPONENT)
    head, tail, estimate = _long_log(x, large)
    n, factor = nearest_exponent(estimate, y * (1 / math.log(2)))
    product, error = exact_product(y, head)
    high, low = numbers(LN_2, x)
    head, tail = exp_of_sum(fma(n, -high, product), fma(y, tail, fma(n, -low, error)))
    result = scale(head + tail, n, (head + tail) * factor)
    return rarely(is_irregular(x) | large, lambda: _special_power(x, y, result), result)


def _special_power(x: Value, y: Value, of_magnitude: Value) -> Value:
    """C's rules for zeros, infinities, NaN and negative bases."""
    a = abs(x)
    extreme = (a == 0) | (a == np.inf) | (abs(y) > 2.0 ** (largest_exponent(y) - 1))
    result = select(extreme, select((a > 1) == (y > 0), x.like(np.inf), 0), of_magnitude)
    result = select(a == 1, 1, result)
    whole = primitive("rint", y) == y
    odd = whole & (primitive("rint", y * 0.5) != y * 0.5)
    undefined = (x != x) | (y != y) | ((x < 0) & (a < np.inf) & ~whole)
    result = select(undefined, np.nan, select(odd, copysign(result, x), result))
    return select((y == 0) | (x == 1), 1, result)


@elementwise(np.cbrt, cost=37, inexact="f")
def cbrt(x: Value) -> Value:
    a = abs(x)
    m, k = split(a)
    n, factor = nearest_exponent(k, 1 / 3)
    left = fma(n, -3, k)  # -1, 0 or 1
    cube = m * two_to(left)
    root_of_two = select(left == 0, 1, select(left > 0, x.like(2 ** (1 / 3)), 2 ** (-1 / 3)))
    guess = polynomial(CBRT, m) * root_of_two
    square, error = exact_product(guess, guess)
    residual = fma(-error, guess, fma(-square, guess, cube))
    root = fma(guess, residual / fma(residual, -2, 3 * cube), guess)  # a step of Halley's method
    return select((a > 0) & (a < np.inf), copysign(root * factor, x), x)


@elementwise(np.hypot, cost=14, inexact="f")
def hypot(x: Value, y: Value) -> Value:
    x, y = abs(x), abs(y)
    large, small = select(x > y, x, y), select(x > y, y, x)
    reach = largest_exponent(x) // 2

    def length(large: Value, small: Value) -> Value:
        return primitive("sqrt", fma(large, large, small * small))

    def rescaled() -> Value:
        factor = 2.0 ** (reach + fraction_bits(x) + 2)
        into, back = (select(large > 1, x.like(f), 1 / f) for f in (1 / factor, factor))
        result = length(large * into, small * into) * back
        return select((x == np.inf) | (y == np.inf), np.inf, result)

    squares_fit = (large < 2.0**reach) & (large > 2.0 ** (fraction_bits(x) - reach))
    return rarely(~squares_fit, rescaled, length(large, small))
