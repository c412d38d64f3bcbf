"""The elementwise operations that are not ufuncs."""

from typing import Any, Protocol

import numpy as np

from ndx.ops.operation import Operation
from ndx.ops.value import Number, Value, bitcast, cast, repeat, select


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


def _searching(side: str) -> Operation:
    def search(table: Table, x: Value, length: Value, stride: Value) -> Value:
        def follows(place: Value) -> Value:  # a NaN follows every number
            entry: Any = table.load(place * stride)
            return ~(x <= entry if side == "left" else x < entry)

        def halve(low: Value, size: Value) -> tuple[Value, Value]:
            half = size >> 1
            return select(follows(low + half), low + half, low), size - half

        # Where x is in lanes, so must `low` be from the start.
        start = cast(x == x, length.dtype) * 0
        low, _ = repeat(lambda _, size: size > 1, halve, start, length)
        return low + cast(follows(low), low.dtype)

    def reference(table: np.ndarray, x: np.ndarray, *_: Any) -> Any:
        return table.searchsorted(x, side)  # type: ignore[call-overload]

    return Operation(f"search_{side}", search, reference, 200, keeps_half=True, looks_up=True)


SEARCHES = {side: _searching(side) for side in ("left", "right")}  # in a sorted table with no NaN
CAST = Operation("cast", lambda x: x, np.asarray, keeps_half=True)
WHERE = Operation("where", select, np.where, keeps_half=True)
TAKE = Operation("take", _take, _take_reference, cost=40, keeps_half=True, looks_up=True)
