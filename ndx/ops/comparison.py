"""Comparisons, truth values, extrema and the tests for NaN and infinity."""

import operator
from collections.abc import Callable

import numpy as np

from ndx import numpy_internals
from ndx.ops.operation import elementwise
from ndx.ops.value import BOOL, Complex, N, Number, Value, cast, select

Comparison = Callable[[Value, Value], Value]


@elementwise(np.isnan)
def isnan(x: Number) -> Value:
    return isnan(x.real) | isnan(x.imag) if isinstance(x, Complex) else x != x


@elementwise(np.isinf)
def isinf(x: Number) -> Value:
    if isinstance(x, Complex):
        return isinf(x.real) | isinf(x.imag)
    return abs(x) == np.inf if x.dtype.kind == "f" else x != x


@elementwise(np.isfinite)
def isfinite(x: Number) -> Value:
    if isinstance(x, Complex):
        return isfinite(x.real) & isfinite(x.imag)
    return abs(x) < np.inf if x.dtype.kind == "f" else x == x


@elementwise(np.equal)
def equal(x: N, y: N) -> Value:
    if isinstance(x, Complex):
        return (x.real == y.real) & (x.imag == y.imag)
    return _compare(operator.eq, x, y)


@elementwise(np.not_equal)
def not_equal(x: N, y: N) -> Value:
    return ~equal(x, y)


@elementwise(np.less)
def less(x: N, y: N) -> Value:
    return _compare(operator.lt, x, y)


@elementwise(np.less_equal)
def less_equal(x: N, y: N) -> Value:
    return _compare(operator.le, x, y)


@elementwise(np.greater)
def greater(x: N, y: N) -> Value:
    return less(y, x)


@elementwise(np.greater_equal)
def greater_equal(x: N, y: N) -> Value:
    return less_equal(y, x)


def _compare(holds: Comparison, x: N, y: N) -> Value:
    if isinstance(x, Complex):  # by the real part first; a NaN anywhere is unordered
        ordered = ~(isnan(x.imag) | isnan(y.imag))
        return (x.real < y.real) & ordered | (x.real == y.real) & holds(x.imag, y.imag)
    if x.dtype == y.dtype:
        return holds(x, y)
    # int64 with uint64: the bits compare rightly unless the signed one is negative.
    signed = x if x.dtype.kind == "i" else y
    by_bits = holds(cast(x, np.uint64), cast(y, np.uint64))
    by_sign = holds(signed, signed.like(0)) if signed is x else holds(signed.like(0), signed)
    return select(signed < 0, by_sign, by_bits)


@elementwise(np.logical_and)
def logical_and(x: Number, y: Number) -> Value:
    return cast(x, BOOL) & cast(y, BOOL)


@elementwise(np.logical_or)
def logical_or(x: Number, y: Number) -> Value:
    return cast(x, BOOL) | cast(y, BOOL)


@elementwise(np.logical_xor)
def logical_xor(x: Number, y: Number) -> Value:
    return cast(x, BOOL) ^ cast(y, BOOL)


@elementwise(np.logical_not)
def logical_not(x: Number) -> Value:
    return ~cast(x, BOOL)


def _beats(x: N, y: N) -> Value:
    """`x > y`. Of two zeros NumPy's vector loops keep the second, its scalar loops the first."""
    return greater_equal(x, y) if x.dtype.char in "eFD" else greater(x, y)


# Each is written as two selections, of which the inner one is a single instruction.


@elementwise(np.maximum, keeps_half=True)
def maximum(x: N, y: N) -> N:
    return select(isnan(x), x, select(_beats(x, y), x, y))


@elementwise(np.minimum, keeps_half=True)
def minimum(x: N, y: N) -> N:
    return select(isnan(x), x, select(_beats(y, x), x, y))


@elementwise(np.fmax, keeps_half=True)
def fmax(x: N, y: N) -> N:
    return select(isnan(y), x, select(_beats(x, y), x, y))


@elementwise(np.fmin, keeps_half=True)
def fmin(x: N, y: N) -> N:
    return select(isnan(y), x, select(_beats(y, x), x, y))


@elementwise(numpy_internals.clip, cost=2)
def clip(x: N, low: N, high: N) -> N:
    raised = select(isnan(x) | _stays(x, low), x, low)
    return select(isnan(raised) | _stays(high, raised), raised, high)


def _stays(x: N, y: N) -> Value:
    """`x >= y`. As in NumPy's loop for scalar bounds, a real zero that ties keeps its sign."""
    if isinstance(x, Complex):  # unlike `greater`, blind to a NaN that it does not need
        return select(x.real == y.real, x.imag > y.imag, x.real > y.real)
    return x >= y
