"""Circular functions and their inverses. An angle is `n` quarter turns and a small rest `r`."""

import math

import numpy as np

from ndx.ops.coefficients import ARCSIN, ARCTAN, COS, HALF_PI, SIN, TAN
from ndx.ops.floats import (
    Pair,
    copysign,
    exact_product,
    exact_sum,
    flip_sign,
    numbers,
    polynomial,
    rounded_product,
    signed,
)
from ndx.ops.long import Long
from ndx.ops.operation import elementwise
from ndx.ops.value import Value, cast, fma, libm, primitive, rarely, select

LARGEST_ANGLE = {4: 2.0**17, 8: 2.0**40}  # that three parts of pi / 2 reduce accurately


def _unless_huge(name: str, x: Value, result: Value) -> Value:
    huge = abs(x) > LARGEST_ANGLE[x.dtype.itemsize]
    return rarely(huge, lambda: cast(libm(name, cast(x, np.float64)), x.dtype), result)


def _sine(a: Value, quarters_ahead: int) -> Value:
    n, quarters = rounded_product(a, 2 / math.pi)
    r = a
    for part in numbers(HALF_PI, a):
        r = fma(n, -part, r)
    z = r * r
    sine, cosine = fma(r * z, polynomial(SIN, z), r), fma(z, fma(z, polynomial(COS, z), -0.5), 1)
    result = select((quarters & 1) == quarters_ahead, sine, cosine)
    return flip_sign(result, (quarters + quarters_ahead) << (8 * a.dtype.itemsize - 2))


@elementwise(np.sin, cost=28, inexact="f")
def sin(x: Value) -> Value:
    return _unless_huge("sin", x, flip_sign(_sine(abs(x), 0), x))


@elementwise(np.cos, cost=28, inexact="f")
def cos(x: Value) -> Value:
    return _unless_huge("cos", x, _sine(abs(x), 1))


def _long_rest(a: Value) -> tuple[Value, Value, Value]:
    """The quarter turns in `a`, the rest `r`, and the rounding error of `r`."""
    n, quarters = rounded_product(a, 2 / math.pi)
    first, second, third = numbers(HALF_PI, a)
    step, step_error = exact_product(n, -second)
    r, error = exact_sum(fma(n, -first, a), step)
    return quarters, r, fma(n, -third, error + step_error)


def long_cos_and_sin(x: Value) -> tuple[Long, Long]:
    """Both, to a few more bits than a double has."""
    quarters, r, error = _long_rest(abs(x))
    z, z_error = exact_product(r, r)
    sine = Long(
        *exact_sum(r, fma(r * z, polynomial(SIN, z, careful=1), fma(error * z, -0.5, error)))
    )
    head, lost = exact_sum(x.like(1), -0.5 * z)
    lost = fma(-error, sine.head, fma(z_error, -0.5, lost))
    cosine = Long(*exact_sum(head, fma(z * z, polynomial(COS, z), lost)))

    def turned(ahead: int) -> Long:
        sign = flip_sign(x.like(1), (quarters + ahead) << 62)
        return sine.where((quarters & 1) == ahead, cosine).scaled(sign)

    cos, sin = turned(1), turned(0).scaled(copysign(1, x))
    parts = rarely(
        abs(x) > LARGEST_ANGLE[8],
        lambda: (libm("cos", x), x.like(0), libm("sin", x), x.like(0)),
        (cos.head, cos.tail, sin.head, sin.tail),
    )
    return Long(*parts[:2]), Long(*parts[2:])


@elementwise(np.tan, cost=41, inexact="f")
def tan(x: Value) -> Value:
    # The slope reaches 2 and a reciprocal may follow, so the rounding errors are carried along.
    quarters, r, error = _long_rest(abs(x))
    z = r * r
    head, tail = exact_sum(r, fma(r * z, polynomial(TAN, z, careful=2), fma(error, z, error)))
    q = -1 / head
    cotangent = fma(q, fma(q, tail, fma(q, head, 1)), q)
    return _unless_huge("tan", x, flip_sign(select((quarters & 1) == 0, head, cotangent), x))


def _angle(n: Value, u: Value, z: Value, series: Value) -> Pair:
    """`n * pi / 2 + u + u * z * series`."""
    first, second, _ = numbers(HALF_PI, u)
    head, lost = exact_sum(n * first, u)
    return head, fma(u * z, series, fma(n, second, lost))


def _arcsine_argument(x: Value) -> tuple[Value, Value, Value]:
    """Beyond 1/2, `arccos(|x|) = 2 arcsin(sqrt(z))`. Returns where, `z` and `2 sqrt(z)`."""
    far = abs(x) > 0.5
    z = select(far, fma(abs(x), -0.5, 0.5), x * x)
    return far, z, 2 * primitive("sqrt", z)


@elementwise(np.arcsin, cost=24, inexact="f")
def arcsin(x: Value) -> Value:
    far, z, chord = _arcsine_argument(x)
    n = select(far, x.like(1), 0)
    head, tail = _angle(n, select(far, -chord, abs(x)), z, polynomial(ARCSIN, z))
    return copysign(head + tail, x)


@elementwise(np.arccos, cost=24, inexact="f")
def arccos(x: Value) -> Value:
    far, z, chord = _arcsine_argument(x)
    n = select(far, select(x < 0, x.like(2), 0), 1)
    head, tail = _angle(n, select(far, copysign(chord, x), -x), z, polynomial(ARCSIN, z))
    return head + tail


def _arctangent(n: Value, q: Value) -> Pair:
    z = q * q
    return _angle(n, q, z, polynomial(ARCTAN, z, careful=2))


@elementwise(np.arctan, cost=35, inexact="f")
def arctan(x: Value) -> Value:
    a = abs(x)
    head, tail = _arctangent(select(a >= 1, x.like(1), 0), select(a >= 1, -1 / a, a))
    return copysign(head + tail, x)


def unsigned_angle(y: Value, x: Value) -> Pair:
    """`abs(arctan2(y, x))`."""
    width, height = abs(x), abs(y)
    steep = height > width
    q = select(steep, -width, height) / select(steep, height, width)
    q = select(width == height, 0, q)  # a diagonal is exact, and may be 0 / 0 or inf / inf
    n = select(steep, 1, select((width == height) & (width != 0), x.like(0.5), 0))
    return _arctangent(select(signed(x) < 0, 2 - n, n), flip_sign(q, x))


@elementwise(np.arctan2, cost=43, inexact="f")
def arctan2(y: Value, x: Value) -> Value:
    head, tail = unsigned_angle(y, x)
    return copysign(head + tail, y)


@elementwise(np.deg2rad)
@elementwise(np.radians)
def radians(x: Value) -> Value:
    return x * (x.dtype.type(math.pi) / 180)


@elementwise(np.rad2deg)
@elementwise(np.degrees)
def degrees(x: Value) -> Value:
    return x * (180 / x.dtype.type(math.pi))
