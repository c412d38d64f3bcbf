"""Reading and writing by index. Masks, gathers and assignments to slices have kernels."""

from functools import lru_cache
from sys import _getframe
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge, reductions
from ndx.arrays.devices import mixed_devices
from ndx.arrays.dispatch import SCALARS
from ndx.arrays.ndarray import (
    NDArray,
    adopt,
    buffer_of,
    method,
    new,
    node_of,
    owner_of,
    untracked,
    view_of,
    writable,
)
from ndx.arrays.writes import as_element, assign, assign_where
from ndx.engine.evaluation import record
from ndx.engine.graph import REMEMBERED, Layout, Step, dense_layout
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES, Operation
from ndx.ops.structural import TAKE
from ndx.ops.value import INDEX
from ndx.settings import COSTLIEST
from ndx.shapes.interception import active_trace

ndarray = np.ndarray
OBJECT = np.dtype(object)
_BASIC = frozenset(
    {int, slice, type(None), type(...), *(k for k in SCALARS if issubclass(k, np.integer))}
)


def _is_basic(index: Any) -> bool:
    return _BASIC.issuperset(map(type, index)) if type(index) is tuple else type(index) in _BASIC


def _beside(array: NDArray, index: Any) -> Any:
    """The index, with its arrays on the array's GPU: one from the host says no more than a list."""
    device = array.device
    if device.is_host:
        return index
    if type(index) is tuple:
        return tuple(_beside(array, part) for part in index)
    if type(index) is ndarray or (type(index) is NDArray and index.device.is_host):
        return adopt(device.from_host(np.asarray(index)), device)
    return index


@method
def __getitem__(self: NDArray, index: Any) -> Any:
    data = self._buffer
    if type(index) is NDArray:
        if (
            data is None
            or index._buffer is None
            or index._buffer.size * COSTLIEST >= settings.small
        ):
            return _select(self, index)
        index = index._buffer
    elif data is None or (type(index) is ndarray and index.size >= settings.small):
        return _select(self, index)
    try:
        found = data[index]
    except TypeError:
        if (trace := active_trace.get()) and trace.claims(index):
            return trace.call(ndarray.__getitem__, (self, index), {})
        raise
    if type(found) is not ndarray:
        return found
    base = found.base
    if base is None or (base is not data and base is not data.base):
        if found.size < settings.small or data.dtype not in KERNEL_DTYPES:
            return untracked(found)
        return bridge.adopt_if_plain(found, self.device)
    view = new(NDArray)
    view._buffer, view._node, base = found, self._node, self._base
    view._base = self if base is None else base
    return view


def _masks(index: NDArray, array: NDArray) -> bool:
    return index.dtype == bool and index.shape == array.shape[: index.ndim] and array.size > 0


def _select(self: NDArray, index: Any) -> Any:
    device = self.device
    if type(index) in (NDArray, ndarray) and index.device == device and self.dtype in KERNEL_DTYPES:
        index = untracked(index) if type(index) is ndarray else index
        weight = COSTLIEST if index.dtype == bool or self.ndim > 1 else 2
        if index.size * weight >= max(settings.small, 1) and index.ndim:
            if _masks(index, self):
                chosen = device.compress(buffer_of(self), buffer_of(index))
                return bridge.adopt_if_plain(chosen, device)
            if index.dtype.kind in "iu" and index.dtype.isnative and self.ndim == 1:
                return gather(self, index)
            if index.dtype.kind == "i" and device is CPU and self.ndim and self.flags.c_contiguous:
                return bridge.call(ndarray.take, (self, index, 0), {})  # thrice as fast for rows
    if not _is_basic(index):
        return bridge.call(ndarray.__getitem__, (self, _beside(self, index)), {})
    buffer = buffer_of(self)
    return __getitem__(self, index) if device.is_host else view_of(self, buffer[index])


def _is_plainly_below(index: NDArray, length: int) -> bool:
    """One pass of NumPy's, sooner than a launch on so few. In it, a negative index is huge."""
    data = index._buffer
    if data is None or data.size >= COSTLIEST * settings.small:
        return False
    return bool(np.maximum.reduce(data.view(data.dtype.char.upper()), None) < length)


def gather(table: NDArray, index: NDArray) -> NDArray:
    """`table[index]` for a 1-d table, fused into whatever reads it."""
    length = len(table)
    for extreme in () if _is_plainly_below(index, length) else reductions.extremes(index):
        if not -length <= extreme < length:
            if index.dtype == np.uint64:  # NumPy wraps these round
                return bridge.call(ndarray.__getitem__, (table, index), {})
            raise IndexError(f"index {extreme} is out of bounds for axis 0 with size {length}")
    return look_up(TAKE, table, index)


def look_up(operation: Operation, table: NDArray, keys: NDArray) -> NDArray:
    """Record `TAKE` or a search on a 1-d table."""
    buffer_of(table)
    source, operand = node_of(table), node_of(keys)
    args = source, operand, source.layout.size, source.layout.strides[0]
    return owner_of(record(_looking_up(operation, source.layout.dtype, operand.layout), args))


@lru_cache(REMEMBERED)
def _looking_up(operation: Operation, entry: np.dtype, keys: Layout) -> Step:
    key, result = (INDEX, entry) if operation is TAKE else (entry, INDEX)
    layout = dense_layout(keys.shape, result, keys.order, keys.device)
    return Step(operation, (entry, key, INDEX, INDEX), result, layout)


@method
def __setitem__(self: NDArray, index: Any, value: Any) -> None:
    data, node = self._buffer, self._node
    if data is not None and (node is None or not node.storage.readers):
        if type(index) is NDArray:
            if index._buffer is None or index._buffer.size * COSTLIEST >= settings.small:
                return _assign(self, index, value)
            index = index._buffer
        if type(value) is not NDArray:
            data[index] = value
            return None
        if value._buffer is not None and value._buffer.size < settings.small:
            if type(index) is int and value._base is not None:
                _refuse_numpys_shuffle(self, value)
            # An array of objects would keep the buffer, and writes to it would go unseen.
            data[index] = value if data.dtype is OBJECT and value._buffer.ndim else value._buffer
            return None
    if type(index) is int and type(value) is NDArray:
        _refuse_numpys_shuffle(self, value)
    return _assign(self, index, value)


def _refuse_numpys_shuffle(array: NDArray, row: NDArray) -> None:
    """It swaps the rows of any class but its own by `x[i], x[j] = x[j], x[i]`, which loses one.

    Being compiled, it has no frame: the nearest is its caller's, in the middle of a call.
    """
    if row._base is (array if array._base is None else array._base):
        caller = _getframe(1).f_back
        if caller and "shuffle" in (code := caller.f_code).co_names:
            from opcode import opname

            if "CALL" in opname[code.co_code[caller.f_lasti]]:
                raise TypeError(
                    "NumPy's shuffle would duplicate an NDArray's rows. Use ndx.random, which "
                    "gives the same order, or shuffle x.to_numpy(), which shares its memory."
                )


def _assign_masked(self: NDArray, mask: NDArray, value: Any) -> bool:
    if type(value) in SCALARS and mask.ndim == self.ndim:
        return assign_where(self, mask, self.dtype.type(as_element(value, self.dtype)))
    if (
        type(value) is not NDArray
        or value.dtype != self.dtype
        or mask.size * COSTLIEST < settings.small
    ):
        return False
    if on_host := self.device is mask.device is value.device is CPU:
        CPU.expand(writable(self), buffer_of(mask), buffer_of(value))
    return on_host


def _assign(self: NDArray, index: Any, value: Any) -> None:
    if self.dtype in KERNEL_DTYPES:
        if type(index) is NDArray and index.ndim and _masks(index, self):
            if _assign_masked(self, index, value):
                return
        elif _is_basic(index):
            whole = index is ... or (self.ndim and type(index) is slice and index == slice(None))
            part = self if whole else self[index]
            if type(part) is NDArray and assign(part, value):
                return
    if self.device.is_host:
        for operand in (index,) if self.dtype.hasobject else (index, value):
            if type(operand) is NDArray and not operand.device.is_host:
                raise mixed_devices("__setitem__", self.device, operand.device)
        if type(value) is NDArray and value.device.is_host and self.dtype != object:
            value = buffer_of(value)
        writable(self)[buffer_of(index) if type(index) is NDArray else index] = value
    else:
        bridge.call(ndarray.__setitem__, (self, _beside(self, index), value), {})


@method
def __delitem__(self: NDArray, index: Any) -> None:
    raise ValueError("cannot delete array elements")
