"""The elementwise operations that are not ufuncs."""

from typing import Any, Protocol

import numpy as np

from ndx.ops.operation import Operation
from ndx.ops.value import Number, Value, bitcast, select


class Table(Protocol):
    """An operand that is read at computed places, not in step with the loop."""

    def load(self, byte_offset: Value) -> Number: ...


def _take(table: Table, index: Value, length: Value, stride: Value) -> Number:
    index = select(index < 0, index + length, index)
    # The user's indices were checked; those of a vector's unused lanes were not.
    inside = bitcast(index, np.uint64) < bitcast(length, np.uint64)
    return table.load(select(inside, index, 0) * stride)


def _take_reference(table: np.ndarray, index: np.ndarray, *_: Any) -> np.ndarray:
    return table[index]


CAST = Operation("cast", lambda x: x, np.asarray, keeps_half=True)
WHERE = Operation("where", select, np.where, keeps_half=True)
TAKE = Operation("take", _take, _take_reference, cost=40, keeps_half=True)
