"""Sums, products, true division and signs."""

import numpy as np

from ndx.ops.operation import elementwise
from ndx.ops.value import BOOL, Complex, N, Value, cast, fma, primitive, select


@elementwise(np.add)
def add(x: N, y: N) -> N:
    if isinstance(x, Complex):
        return Complex(x.real + y.real, x.imag + y.imag)
    return x | y if x.dtype == BOOL else x + y


@elementwise(np.subtract)
def subtract(x: N, y: N) -> N:
    return Complex(x.real - y.real, x.imag - y.imag) if isinstance(x, Complex) else x - y


@elementwise(np.multiply, inexact="c")
def multiply(x: N, y: N) -> N:
    if isinstance(x, Complex):  # fused as in NumPy's vector loop
        return Complex(
            fma(x.real, y.real, -(x.imag * y.imag)), fma(x.real, y.imag, x.imag * y.real)
        )
    return x & y if x.dtype == BOOL else x * y


@elementwise(np.square, inexact="c")
def square(x: N) -> N:
    return multiply(x, x)


@elementwise(np.divide, cost=8, inexact="c")
def divide(x: N, y: N) -> N:
    if not isinstance(x, Complex):
        return x / y
    # Smith's method: scaling by the ratio of the divisor's parts avoids overflow.
    wide = abs(y.real) >= abs(y.imag)
    large, small = select(wide, y.real, y.imag), select(wide, y.imag, y.real)
    ratio = small / large
    scale = 1 / (large + small * ratio)
    real = select(wide, x.real + x.imag * ratio, x.real * ratio + x.imag)
    imag = select(wide, x.imag - x.real * ratio, x.imag * ratio - x.real)
    by_zero = Complex(x.real * np.inf, x.imag * np.inf)
    return select(wide & (large == 0), by_zero, Complex(real * scale, imag * scale))


@elementwise(np.reciprocal, cost=7, inexact="c")
def reciprocal(x: N) -> N:
    if isinstance(x, Complex):
        wide = abs(x.real) >= abs(x.imag)
        large, small = select(wide, x.real, x.imag), select(wide, x.imag, x.real)
        ratio = small / large
        divisor = large + small * ratio
        return Complex(select(wide, 1, ratio) / divisor, -select(wide, ratio, 1) / divisor)
    if x.dtype.kind == "f":
        return 1 / x
    with np.errstate(all="ignore"):  # NumPy casts an infinity, so this depends on the platform
        of_zero = np.reciprocal(np.zeros(1, x.dtype))[0]
    return select(x == 0, of_zero, select(abs(x) == 1, x, 0))


@elementwise(np.negative)
def negative(x: N) -> N:
    return Complex(-x.real, -x.imag) if isinstance(x, Complex) else -x


@elementwise(np.positive)
def positive(x: N) -> N:
    return x


@elementwise(np.conjugate)
def conjugate(x: N) -> N:
    return Complex(x.real, -x.imag) if isinstance(x, Complex) else x


@elementwise(np.fabs)
@elementwise(np.absolute)
def absolute(x: Value) -> Value:
    return abs(x)


@elementwise(np.sign)
def sign(x: Value) -> Value:
    if x.dtype.kind == "f":
        return select(x > 0, 1, select(x < 0, -1, abs(x)))
    return cast(x > 0, x.dtype) - cast(x < 0, x.dtype)


@elementwise(np.heaviside, cost=2)
def heaviside(x: Value, at_zero: Value) -> Value:
    return select(x == 0, at_zero, select(x > 0, 1, select(x < 0, 0, x)))


@elementwise(np.sqrt, cost=11)
def sqrt(x: Value) -> Value:
    return primitive("sqrt", x)
