"""Quotients and remainders. No CPU divides vectors of integers, so those go through floats.

They are multiplied by the divisor's reciprocal, which a scalar divisor has computed only once.
"""

import numpy as np

from ndx.ops.floats import copysign, fraction_bits, rounded_product, to_float, to_integer, unsigned
from ndx.ops.operation import elementwise
from ndx.ops.value import Value, cast, either, fma, libm, primitive, rarely, repeat, select

FITS_DOUBLE = 1 << 50  # with room to round a quotient in


@elementwise(np.divmod, cost=40)
def divide_with_remainder(x: Value, y: Value) -> tuple[Value, Value]:
    if x.dtype.kind == "f":
        return _of_floats(x, y)
    divisor = select(y == 0, 1, y)
    if x.dtype.itemsize < 8:
        quotient, rest = _of_small_integers(x, divisor)
    else:
        quotient, rest = either(
            _fits(x) & _fits(y),
            lambda: _of_small_integers(x, divisor),
            lambda: _of_large_integers(x, divisor),
        )
    return select(y == 0, 0, quotient), rest


@elementwise(np.floor_divide, cost=37)
def floor_divide(x: Value, y: Value) -> Value:
    return divide_with_remainder(x, y)[0]


@elementwise(np.remainder, cost=26)
def remainder(x: Value, y: Value) -> Value:
    return divide_with_remainder(x, y)[1]


@elementwise(np.fmod, cost=12)
def fmod(x: Value, y: Value) -> Value:
    if x.dtype.kind != "f":
        rest = remainder(x, y)
        return select((rest != 0) & ((x ^ y) < 0), rest - y, rest)
    a, b = abs(x), abs(y)
    quotient = primitive("trunc", a / b)  # the right one, or one more
    rest = fma(-quotient, b, a)
    result = copysign(select(rest < 0, rest + b, rest), x)
    beyond = (quotient >= 2.0 ** fraction_bits(x)) | (b == np.inf)
    return rarely(beyond, lambda: libm("fmod", x, y), result)


def _of_floats(x: Value, y: Value) -> tuple[Value, Value]:
    """Step for step as NumPy's `npy_divmod`, whose roundings show in the results."""
    rest = fmod(x, y)
    wraps = (rest != 0) & ((y < 0) != (rest < 0))
    quotient = (x - rest) / y
    quotient = select(wraps, quotient - 1, quotient)
    whole = primitive("floor", quotient)
    whole = select(quotient - whole > 0.5, whole + 1, whole)
    return (
        select(y == 0, x / y, select(quotient == 0, copysign(0, x / y), whole)),
        select(rest == 0, copysign(0, y), select(wraps, rest + y, rest)),
    )


def _fits(x: Value) -> Value:
    return x < FITS_DOUBLE if x.dtype.kind == "u" else unsigned(x + FITS_DOUBLE) < 2 * FITS_DOUBLE


def _of_small_integers(x: Value, y: Value) -> tuple[Value, Value]:
    a, b = (to_float(cast(n, np.int32 if n.dtype.itemsize < 4 else np.int64)) for n in (x, y))
    reciprocal = 1 / b
    # Half a step keeps the quotient clear of whole numbers; less 1/2, it rounds to its floor.
    near = fma(a, reciprocal, fma(abs(reciprocal), 0.5, -0.5))
    rest = fma(-rounded_product(near, 1)[0], b, a)
    return cast(to_integer(near), x.dtype), cast(to_integer(rest), x.dtype)


def _of_large_integers(x: Value, y: Value) -> tuple[Value, Value]:
    """Long division of the magnitudes, in two digits that are never guessed too high."""
    rest, divisor = unsigned(abs(x)), unsigned(abs(y))
    quotient, reciprocal = rest.like(0), (1 - 2.0**-50) / cast(divisor, np.float64)
    for place in (16, 0):
        guess = primitive("floor", cast(rest, np.float64) * (reciprocal * 2.0**-place))
        digit = unsigned(to_integer(guess)) << place
        quotient, rest = quotient + digit, rest - digit * divisor
    short = rest >= divisor
    quotient = cast(select(short, quotient + 1, quotient), x.dtype)
    rest = cast(select(short, rest - divisor, rest), x.dtype)
    opposed, rest = (x ^ y) < 0, select(x < 0, -rest, rest)
    wraps = opposed & (rest != 0)
    quotient = select(opposed, -quotient, quotient)
    return select(wraps, quotient - 1, quotient), select(wraps, rest + y, rest)


@elementwise(np.gcd, cost=900)
def gcd(x: Value, y: Value) -> Value:
    magnitudes = unsigned(abs(x)), unsigned(abs(y))
    return repeat(lambda _, b: b != 0, lambda a, b: (b, remainder(a, b)), *magnitudes)[0]


@elementwise(np.lcm, cost=900)
def lcm(x: Value, y: Value) -> Value:
    return floor_divide(unsigned(abs(x)), gcd(x, y)) * unsigned(abs(y))
