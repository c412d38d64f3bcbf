"""`roll`, which a periodic stencil calls on one array again and again.

A short roll is a pending copy of a window on a *halo*: the array, with margins that wrap round. All
rolls of an array share its halo, so the stencil's kernel reads one copy in place of four or eight.
"""

from itertools import product
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ndx.arrays.dispatch import copying
from ndx.arrays.ndarray import NDArray, buffer_of, node_of, owner_of
from ndx.engine.evaluation import record
from ndx.engine.graph import Layout, Node, Step, dense_layout, stored
from ndx.kernels.device import CPU
from ndx.routines.composing import allocate, along, composes, fuses, in_c_order
from ndx.routines.joining import is_worth_copying

MARGINS_IN_AN_AXIS = 32  # at least, so that they add little to the copy
PerAxis = list[int]

# Each halo's margins, and its source's address and layout. Nothing can reach one to write to it.
_halos: WeakKeyDictionary[Node, tuple[PerAxis, int, Layout]] = WeakKeyDictionary()
_windows: WeakKeyDictionary[Node, tuple[Node, PerAxis]] = WeakKeyDictionary()  # halo and shifts


@composes(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if not fuses(a) or not in_c_order(a) or 0 in a.strides:
        return None
    if axis is None and a.ndim > 1:
        flat = _by_pieces(a.ravel(), _shifts((a.size,), shift, 0))
        return None if flat is None else flat.reshape(a.shape)
    shifts = _shifts(a.shape, shift, 0 if axis is None else axis)
    result = _by_window(a, shifts) if shifts and a.device is CPU else None
    return _by_pieces(a, shifts) if result is None else result


def _shifts(shape: tuple[int, ...], shift: Any, axis: Any) -> PerAxis | None:
    amounts, axes = (each if type(each) is tuple else (each,) for each in (shift, axis))
    if len(amounts) != len(axes):
        return None
    shifts = [0] * len(shape)
    for amount, each in zip(amounts, axes, strict=True):
        if not (isinstance(amount, int | np.integer) and type(each) is int):
            return None
        if not -len(shape) <= each < len(shape):
            return None
        shifts[each] += int(amount)
    return shifts


def _by_pieces(a: NDArray, shifts: PerAxis | None) -> NDArray | None:
    if shifts is None or not is_worth_copying(a.size, a.device):
        return None
    moves = []
    for size, by in zip(a.shape, shifts, strict=True):
        cut = size - by % size
        pairs = (slice(cut), slice(size - cut, None)), (slice(cut, None), slice(size - cut))
        moves.append(pairs[: 1 + (cut < size)])
    result = allocate(a.shape, a.dtype, a.device)
    for move in product(*moves):
        source, target = zip(*move, strict=True)
        result[target] = a[source]
    return result


def _by_window(a: NDArray, shifts: PerAxis) -> NDArray | None:
    step = copying(dense_layout(a.shape, a.dtype, tuple(range(a.ndim)), CPU))
    node = node_of(a)
    args = node.args
    if args and node.step is step and type(args[0]) is Node and args[0] in _windows:
        halo, earlier = _windows[args[0]]
        both = [x + y for x, y in zip(earlier, shifts, strict=True)]  # a roll of a roll
        if _covers(_halos[halo][0], both):
            return _window(step, halo, both)
    reach = max(1, *map(abs, shifts))
    margins = [reach * (size >= reach * MARGINS_IN_AN_AXIS) for size in a.shape]
    if not _covers(margins, shifts) or node.storage.pin() is not None:
        return None
    buffer_of(a)
    source = node.address, node.layout
    # A write to the array empties its readers, so a halo among them has its present values.
    for reader in node.storage.readers:
        known = _halos.get(each) if (each := reader()) else None
        if each and known and known[1:] == source and _covers(known[0], shifts):
            return _window(step, each, shifts)
    halo = _halo_of(a, margins)
    _halos[halo] = margins, *source
    node.storage.remember(halo)
    return _window(step, halo, shifts)


def _covers(margins: PerAxis, shifts: PerAxis) -> bool:
    return all(abs(by) <= margin for by, margin in zip(shifts, margins, strict=True))


def _window(step: Step, halo: Node, shifts: PerAxis) -> NDArray:
    places = zip(_halos[halo][0], shifts, step.layout.shape, strict=True)
    whole: Any = halo.buffer
    part = whole[tuple(slice(margin - by, margin - by + size) for margin, by, size in places)]
    node = stored(part, CPU, halo.storage)
    _windows[node] = halo, shifts
    return owner_of(record(step, (node,)))


def _halo_of(a: NDArray, margins: PerAxis) -> Node:
    pairs = list(zip(margins, a.shape, strict=True))
    padded = allocate(tuple(size + 2 * margin for margin, size in pairs), a.dtype)
    padded[tuple(slice(margin, margin + size) for margin, size in pairs)] = a
    halo = buffer_of(padded)
    for axis, (margin, size) in enumerate(pairs):
        if margin:
            halo[along(axis, slice(margin))] = halo[along(axis, slice(size, size + margin))]
            halo[along(axis, slice(-margin, None))] = halo[along(axis, slice(margin, 2 * margin))]
    return node_of(padded)
