"""A float's sign, exponent and neighbours."""

import numpy as np

from ndx.ops import floats
from ndx.ops.floats import at_least, at_most, signed, unsigned
from ndx.ops.operation import elementwise
from ndx.ops.value import Value, bitcast, cast, select

BEYOND_ANY_EXPONENT = 1 << 12


@elementwise(np.signbit, keeps_half=True)
def signbit(x: Value) -> Value:
    return signed(x) < 0


@elementwise(np.copysign, keeps_half=True)
def copysign(x: Value, sign: Value) -> Value:
    if x.dtype == np.float16:  # a GPU drops the sign of a NaN that it widens
        return bitcast((unsigned(x) & 0x7FFF) | (unsigned(sign) & 0x8000), x.dtype)
    return floats.copysign(x, sign)


@elementwise(np.nextafter, cost=9, keeps_half=True)
def nextafter(x: Value, towards: Value) -> Value:
    bits = unsigned(x)
    stepped = select((x < towards) == (x > 0), bits + 1, bits - 1)
    least = select(towards < 0, bits.like(1 << (8 * x.dtype.itemsize - 1) | 1), 1)
    result = bitcast(select(x == 0, least, stepped), x.dtype)
    # Zeros of both signs are equal. Before 2.5, NumPy gives the first if they are float16.
    zero = x.dtype.type(0)
    of_equals = towards if np.signbit(np.nextafter(zero, -zero)) else x
    return select((x < towards) | (x > towards), result, select(x == towards, of_equals, np.nan))


@elementwise(np.spacing, cost=7, keeps_half=True)
def spacing(x: Value) -> Value:
    if x.dtype == np.float16:  # NumPy steps upwards here, and otherwise away from zero
        wide = cast(x, np.float32)
        return select(
            abs(wide) < np.inf, cast(nextafter(x, x.like(np.inf)), wide.dtype) - wide, np.nan
        )
    step = bitcast(unsigned(abs(x)) + 1, x.dtype) - abs(x)
    return select(x != x, x, select(x < 0, -step, step))


def _has_exponent(x: Value) -> Value:
    return (x != 0) & (abs(x) < np.inf)


@elementwise(np.frexp, cost=19)
def frexp(x: Value) -> tuple[Value, Value]:
    m, k = floats.split(abs(x), start=0.5)
    return select(_has_exponent(x), copysign(m, x), x), select(_has_exponent(x), k, 0)


def times_power_of_two(x: Value, n: Value) -> Value:
    """`x * 2**n` for any `x` and a whole float `n`."""
    m, k = floats.split(abs(x), start=0.5)
    return select(
        _has_exponent(x), copysign(floats.scale(m, k + n, m * floats.two_to(k + n)), x), x
    )


@elementwise(np.ldexp, cost=19)
def ldexp(x: Value, n: Value) -> Value:
    n = cast(at_least(at_most(n, BEYOND_ANY_EXPONENT), -BEYOND_ANY_EXPONENT), np.int32)
    return times_power_of_two(x, cast(n, x.dtype))
