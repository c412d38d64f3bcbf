"""Writes to an existing array, with the right side fused in."""

from dataclasses import replace
from functools import lru_cache
from typing import Any
from weakref import ref

import numpy as np

from ndx import settings
from ndx.arrays.devices import mixed_devices
from ndx.arrays.dispatch import SCALARS, copying, errors_are_watched, prepare
from ndx.arrays.ndarray import NDArray, buffer_of, node_of, snapshot, writable
from ndx.engine.evaluation import evaluate, record, write
from ndx.engine.graph import LOCK, REMEMBERED, Layout, Node, Step, dense_layout, nobody, stored
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES
from ndx.ops.structural import WHERE


@lru_cache(REMEMBERED)
def _into(step: Step, target: Layout, casting: Any) -> Step | None:
    """`step`, giving the target's layout. None if NumPy would object, or a kernel could not."""
    if step.layout.device is not target.device:
        raise mixed_devices(step.operation.name, step.layout.device, target.device)
    fits = broadcasts_to(step.layout.shape, target.shape) and target.dtype in KERNEL_DTYPES
    if fits and np.can_cast(step.dtype, target.dtype, casting) and not _overlaps_itself(target):
        return replace(step, layout=target)
    return None


def broadcasts_to(shape: tuple[int, ...], target: tuple[int, ...]) -> bool:
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(size in (1, whole) for size, whole in pairs)


def _overlaps_itself(layout: Layout) -> bool:
    reach = layout.dtype.itemsize
    for stride, size in sorted(zip(map(abs, layout.strides), layout.shape, strict=True)):
        if size > 1 and stride < reach:
            return True
        reach += stride * (size - 1)
    return False


@lru_cache(REMEMBERED)
def _extent(layout: Layout) -> tuple[int, int]:
    """From the array's address, its first byte and the one after its last."""
    spans = [(size - 1) * stride for size, stride in zip(layout.shape, layout.strides, strict=True)]
    return sum(s for s in spans if s < 0), sum(s for s in spans if s > 0) + layout.dtype.itemsize


def _apart_from(target: Node, arg: Any) -> Any:
    """`arg`, or a copy of it if writing the target could change an element before it is read."""
    if type(arg) is not Node or arg.args is not None:
        return arg
    if arg.address == target.address and arg.layout is target.layout:
        return arg
    (low, high), (start, end) = _extent(arg.layout), _extent(target.layout)
    if arg.address + high <= target.address + start or target.address + end <= arg.address + low:
        return arg
    layout = arg.layout
    step = copying(dense_layout(layout.shape, layout.dtype, layout.order, layout.device))
    copy = record(step, (arg,))
    evaluate(copy)
    return copy


def store(target: NDArray, step: Step, args: tuple[Any, ...], casting: str) -> bool:
    """Write a step's result to `target`. False if that is left to NumPy, with nothing written."""
    node = stored(target._buffer, CPU) if target._node is None else node_of(target)
    into = _into(step, node.layout, casting)
    if into is None or not node.layout.size:
        return False
    if node.args is not None and _rebind(target, node, record(into, args)):
        return True
    if node.layout.device.is_host and not buffer_of(target).flags.writeable:
        return False
    writable(target)
    write(into, tuple([_apart_from(node, arg) for arg in args]), node)
    return True


def _rebind(target: NDArray, old: Node, new: Node) -> bool:
    """A pending array has no memory and no views yet, so writing to it can wait too."""
    with LOCK:
        if target._buffer is not None or (old.args is None and not old.layout.device.is_host):
            return False
        old.storage.owner, new.storage.owner = nobody, ref(target)
        target._node = new
    return True


def apply_into(
    target: NDArray, function: Any, operands: Any, dtype: Any = None, casting: str = "same_kind"
) -> bool:
    """`function(*operands, out=target)`, or False if NumPy should make the call."""
    prepared = prepare(function, operands, dtype, casting)
    return prepared is not None and store(target, prepared[0].steps[0], prepared[1], casting)


def assign(target: NDArray, value: Any) -> bool:
    """`target[...] = value`, or False if NumPy should do it."""
    device, dtype = target.device, target.dtype
    if device.is_host and (target.size < settings.small or errors_are_watched()):
        return False
    if type(value) in SCALARS and dtype in KERNEL_DTYPES:
        arg = as_element(value, dtype)
    elif type(value) is NDArray or type(value) is np.ndarray:
        if value.dtype not in KERNEL_DTYPES or not broadcasts_to(value.shape, target.shape):
            return False
        if value.device != device or (value.dtype.kind == "c" != dtype.kind):  # NumPy warns
            return False
        arg = node_of(value) if type(value) is NDArray else snapshot(value)
        if arg.args is None and target._node is not None:
            same = node_of(target)
            if same.args is None and (arg.address, arg.layout) == (same.address, same.layout):
                # `x[i] += 1` ends by assigning the view to itself.
                return not device.is_host or buffer_of(target).flags.writeable
            if device.is_host and same.storage is arg.storage and target.ndim == 1 == value.ndim:
                return False  # NumPy shifts a vector along itself with no copy in between
    else:
        return False
    step = copying(dense_layout(target.shape, dtype, tuple(range(target.ndim)), device))
    return store(target, step, (arg,), "unsafe")


def as_element(value: Any, dtype: np.dtype) -> Any:
    """The Python number that `x[i] = value` would store, with NumPy's errors."""
    cell = np.empty(1, dtype)
    cell[0] = value
    return cell.item()


def assign_where(target: NDArray, mask: Any, value: Any) -> bool:
    """`np.copyto(target, value, where=mask)` for a value of the target's dtype, or False."""
    return apply_into(target, WHERE, (mask, value, target), None, "unsafe")
