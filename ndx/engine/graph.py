"""The graph of values: stored buffers, and the operations that are pending on them."""

from __future__ import annotations

import math
import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ndx.engine.device import Buffer, Device
from ndx.ops import KERNEL_DTYPES, Operation
from ndx.ops.reducers import Reducer
from ndx.shapes import axis_order, dense_strides

# Guards changes of a node from pending to stored. Kernels run without it.
LOCK = threading.RLock()
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

REMEMBERED = 4096  # entries in each cache that is keyed by sizes
INPUT_WEIGHT = 3  # an operation weighs 1
# Equal dtypes share a layout, which must not pass on one's metadata, or `longlong` for `int64`.
_PLAIN = {dtype: np.dtype(dtype.str) for dtype in KERNEL_DTYPES}


class Layout:
    """All that dispatch knows of an array. Get one from `layout_of`: they compare by identity."""

    __slots__ = ("device", "dtype", "nbytes", "shape", "size", "strides", "weight")

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype, strides: tuple[int, ...], device: Device
    ) -> None:
        self.shape, self.strides, self.device = shape, strides, device
        self.dtype = _PLAIN.get(dtype, dtype)
        self.size = math.prod(shape)
        self.nbytes = self.size * dtype.itemsize
        # Large inputs weigh more, so that a graph is soon asked what memory it keeps alive.
        self.weight = INPUT_WEIGHT + (self.nbytes >> 20)

    @property
    def order(self) -> tuple[int, ...]:
        """The axes, from the outermost in memory to the innermost."""
        return axis_order(self.shape, self.strides)


layout_of = lru_cache(REMEMBERED)(Layout)


@lru_cache(REMEMBERED)
def dense_layout(
    shape: tuple[int, ...], dtype: np.dtype, order: tuple[int, ...], device: Device
) -> Layout:
    """The layout of a new array. One that could never be stored is refused now, as by NumPy."""
    layout = layout_of(shape, dtype, dense_strides(shape, dtype.itemsize, order), device)
    if layout.nbytes > device.memory:
        raise MemoryError(
            f"Unable to allocate {layout.nbytes / 2**30:.1f} GiB for an array with shape {shape} "
            f"and data type {dtype}: {device} has {device.memory / 2**30:.1f} GiB"
        )
    return layout


@dataclass(frozen=True, eq=False, slots=True)
class Step:
    """An operation on operands of particular layouts, with every shape and dtype decided."""

    operation: Operation | Reducer
    dtypes: tuple[np.dtype, ...]  # what the operands are cast to
    dtype: np.dtype  # what the operation gives, which is then cast to the layout's
    layout: Layout
    axes: tuple[int, ...] = ()  # those that a reducer runs over
    order: tuple[int, ...] = ()  # in which a reducer visits its operand's axes


def nobody() -> None:
    """Stands for a weak reference that is dead."""


def unclaimed() -> None:
    """Stands for an owner that some thread may be about to give a new node."""


class Storage:
    """What all views of one buffer share, from before the buffer exists."""

    __slots__ = ("crowded", "owner", "pin", "readers")

    def __init__(self) -> None:
        self.readers: list[weakref.ref[Node]] = []  # nodes that were recorded on it
        self.crowded = 32  # how many of them it takes to weed out those that are gone or done
        self.owner: Callable[[], object] = unclaimed  # the user's array
        self.pin: Callable[[], object] = nobody  # lives as long as any export does

    def remember(self, copy: Node) -> None:
        """List a stored copy among the readers, where it stays no longer than the next write."""
        if len(self.readers) > self.crowded:
            self.weed()
        self.readers.append(weakref.ref(copy))

    def weed(self) -> None:
        with LOCK:
            count = len(self.readers)  # other threads append without the lock
            self.readers[:count] = [r for r in self.readers[:count] if (n := r()) and n.args]
            self.crowded = 32 + 2 * len(self.readers)


class Node:
    """A value. It is *pending* while it has `args`, and *stored* from then on."""

    __slots__ = (
        "__weakref__", "address", "args", "buffer", "layout", "spared", "step", "storage", "weight",
    )  # fmt: skip

    layout: Layout
    storage: Storage
    step: Step | None
    args: tuple[Any, ...] | None  # nodes and Python scalars
    buffer: Buffer | None
    address: int
    weight: int  # no less than the size of the graph beneath
    spared: bool  # it has been computed once without being stored


def stored(buffer: Buffer, device: Device, storage: Storage | None = None) -> Node:
    """A node for memory that exists."""
    node = Node()
    node.layout = layout = layout_of(buffer.shape, buffer.dtype, buffer.strides, device)
    node.storage = storage or Storage()
    node.step = node.args = None
    node.buffer = buffer
    node.address = device.address(buffer)
    node.weight = layout.weight
    return node


class Pin:
    """While it lives, memory may change behind ndx's back."""

    __slots__ = ("__weakref__",)


def pin(storage: Storage) -> object:
    """Mark the storage as exposed for as long as the result is kept."""
    with LOCK:
        held = storage.pin()
        if held is None:
            held = Pin()
            storage.pin = weakref.ref(held)
        return held


def pin_for_good(storage: Storage) -> None:
    """Mark the storage as exposed to code whose hold on it cannot be watched."""
    storage.pin = Pin
