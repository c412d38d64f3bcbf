"""Operations on the bits of integers."""

import numpy as np

from ndx.ops.operation import elementwise
from ndx.ops.value import Value, bitcast, primitive, select


@elementwise(np.bitwise_and)
def bitwise_and(x: Value, y: Value) -> Value:
    return x & y


@elementwise(np.bitwise_or)
def bitwise_or(x: Value, y: Value) -> Value:
    return x | y


@elementwise(np.bitwise_xor)
def bitwise_xor(x: Value, y: Value) -> Value:
    return x ^ y


@elementwise(np.invert)
def invert(x: Value) -> Value:
    return ~x


@elementwise(np.bitwise_count)
def bitwise_count(x: Value) -> Value:
    return primitive("ctpop", abs(x))


@elementwise(np.left_shift)
def left_shift(x: Value, count: Value) -> Value:
    return select(_fits(count), x << _limited(count), 0)


@elementwise(np.right_shift)
def right_shift(x: Value, count: Value) -> Value:
    shifted = x >> _limited(count)
    return shifted if x.dtype.kind == "i" else select(_fits(count), shifted, 0)


def _fits(count: Value) -> Value:
    """Whether a shift leaves any bit. NumPy takes a negative count for a huge one."""
    return bitcast(count, f"u{count.dtype.itemsize}") < 8 * count.dtype.itemsize


def _limited(count: Value) -> Value:
    return select(_fits(count), count, 8 * count.dtype.itemsize - 1)
