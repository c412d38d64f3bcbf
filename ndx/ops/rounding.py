"""Rounding to whole numbers."""

import numpy as np

from ndx.ops.operation import elementwise
from ndx.ops.value import Complex, N, Value, primitive, select


@elementwise(np.floor)
def floor(x: Value) -> Value:
    return primitive("floor", x) if x.dtype.kind == "f" else x


@elementwise(np.ceil)
def ceil(x: Value) -> Value:
    return primitive("ceil", x) if x.dtype.kind == "f" else x


@elementwise(np.trunc)
def trunc(x: Value) -> Value:
    return primitive("trunc", x) if x.dtype.kind == "f" else x


@elementwise(np.rint)
def rint(x: N) -> N:
    if isinstance(x, Complex):
        return Complex(primitive("rint", x.real), primitive("rint", x.imag))
    return primitive("rint", x)


@elementwise(np.modf, cost=5)
def modf(x: Value) -> tuple[Value, Value]:
    whole = trunc(x)
    return primitive("copysign", select(abs(x) == np.inf, 0, x - whole), x), whole
