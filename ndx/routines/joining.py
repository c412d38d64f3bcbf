"""Joining, padding and repeating. Each part is computed straight into memory from the pool."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays.devices import resolve
from ndx.arrays.dispatch import SCALARS
from ndx.arrays.ndarray import NDArray
from ndx.routines.composing import (
    ARRAYS,
    allocate,
    along,
    composes,
    expands,
    fuses,
    in_c_order,
    is_numeric,
    spread,
)

MAX_PARTS = 16  # each costs a launch, so NumPy joins more of them sooner
# NumPy's memcpy beats a kernel on a result of less than this many times `settings.small`.
WORTH_COPYING = 16
Shape = tuple[int, ...]


def is_worth_copying(size: int, device: Any) -> bool:
    return size >= WORTH_COPYING * settings.small or device != "cpu"


def _is_pending(part: Any) -> bool:
    return type(part) is NDArray and part._node is not None and part._node.args is not None


def _are_parts(parts: Any) -> bool:
    return (
        type(parts) in (list, tuple)
        and len(parts) <= MAX_PARTS
        and all(type(part) in ARRAYS and in_c_order(part) for part in parts)
        and fuses(*parts)
        and len({part.device for part in parts}) == 1
        and (
            any(map(_is_pending, parts))
            or is_worth_copying(sum(part.size for part in parts), parts[0].device)
        )
    )


def _join(parts: Sequence[Any], shapes: Sequence[Shape], axis: Any) -> NDArray | None:
    """Concatenate the parts as if they had these shapes, which may have further axes of size 1."""
    rank = len(shapes[0])
    if type(axis) is not int or not -rank <= axis < rank or any(len(s) != rank for s in shapes):
        return None
    axis %= rank
    before, after = shapes[0][:axis], shapes[0][axis + 1 :]
    if any((shape[:axis], shape[axis + 1 :]) != (before, after) for shape in shapes):
        return None
    length = sum(shape[axis] for shape in shapes)
    dtype = np.result_type(*(part.dtype for part in parts))
    result, start = allocate((*before, length, *after), dtype, resolve(parts[0].device)), 0
    for part, shape in zip(parts, shapes, strict=True):
        result[along(axis, slice(start, start + shape[axis]))].reshape(part.shape)[...] = part
        start += shape[axis]
    return result


@composes(np.concatenate)
def concatenate(arrays: Any, /, axis: Any = 0, *args: Any, **options: Any) -> Any:
    if args or options or not _are_parts(arrays):
        return None
    return _join(arrays, [part.shape for part in arrays], axis)


@composes(np.stack)
def stack(arrays: Any, axis: Any = 0, *args: Any, **options: Any) -> Any:
    if args or options or not _are_parts(arrays) or type(axis) is not int:
        return None
    place = axis % (arrays[0].ndim + 1)
    return _join(arrays, [(*p.shape[:place], 1, *p.shape[place:]) for p in arrays], axis)


def _stacking(function: Any, lifted: dict[int, Callable[..., Shape]], axis: int) -> None:
    """`lifted` gives, by rank, the shape that stands for a part's own."""

    @composes(function)
    def join(tup: Any, **options: Any) -> Any:
        if options or not _are_parts(tup):
            return None
        shapes = [lifted[p.ndim](*p.shape) if p.ndim in lifted else p.shape for p in tup]
        return _join(tup, shapes, min(axis, max(len(shapes[0]) - 1, 0)))


_stacking(np.hstack, {}, 1)
_stacking(np.vstack, {1: lambda n: (1, n)}, 0)
_stacking(np.column_stack, {1: lambda n: (n, 1)}, 1)
_stacking(np.dstack, {1: lambda n: (1, n, 1), 2: lambda m, n: (m, n, 1)}, 2)


@composes(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    parts = [np.array([values]) if type(values) in SCALARS and axis is None else values]
    if not _are_parts(parts := [arr, *parts]):
        return None
    return concatenate(parts, axis) if axis is not None else concatenate([p.ravel() for p in parts])


@composes(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    value = options.pop("constant_values", 0)
    if not (_are_parts([array]) and type(value) in SCALARS):
        return None
    if options or mode != "constant" or type(pad_width) not in (int, tuple, list):
        return None
    widths = np.array(pad_width)
    if widths.shape not in ((), (1,), (2,), (1, 2), (array.ndim, 2)):
        return None
    if widths.dtype.kind != "i" or widths.min() < 0:
        return None
    pairs = np.broadcast_to(widths, (array.ndim, 2)).tolist()
    inner = [slice(low, low + size) for (low, _), size in zip(pairs, array.shape, strict=True)]
    shape = tuple(part.stop + high for part, (_, high) in zip(inner, pairs, strict=True))
    result = allocate(shape, array.dtype, array.device)
    result[tuple(inner)] = array
    for axis, part in enumerate(inner):
        for margin in slice(part.start), slice(part.stop, None):
            result[along(axis, margin)] = np.array(value)[()]
    return result


@expands(np.meshgrid)
def meshgrid(*xi: Any, copy: Any = True, sparse: Any = False, indexing: Any = "xy") -> Any:
    if not all(type(x) in ARRAYS for x in xi) or not copy or sparse or indexing not in ("xy", "ij"):
        return None
    if len(xi) < 2 or math.prod([x.size for x in xi]) < max(settings.small, 1):
        return None
    if not all(map(is_numeric, xi)):
        return None
    axes = [*((1, 0) if indexing == "xy" else (0, 1)), *range(2, len(xi))]
    shape = tuple(xi[each].size for each in axes)
    return tuple(
        spread(x.reshape(-1, *[1] * (len(xi) - axis - 1)), shape)
        for x, axis in zip(xi, axes, strict=True)
    )


@expands(np.tile)
def tile(A: Any, reps: Any) -> Any:
    counts = (reps,) if type(reps) is int else reps
    if type(A) is not NDArray or type(counts) is not tuple or set(map(type, counts)) != {int}:
        return None
    if A.size * math.prod(counts) < max(settings.small, 1) or min(counts) < 1 or max(counts) == 1:
        return None
    if not (is_numeric(A) and in_c_order(A)):
        return None
    sizes = (1,) * (len(counts) - A.ndim) + A.shape
    pairs = list(zip((1,) * (A.ndim - len(counts)) + counts, sizes, strict=True))
    if all(1 in pair for pair in pairs):  # plain broadcasting, which stays pending
        return spread(A, tuple(map(math.prod, pairs)))
    if not is_worth_copying(A.size * math.prod(counts), A.device):
        return None
    source = A.reshape([n for size in sizes for n in (1, size)])
    return spread(source, sum(pairs, ())).reshape(tuple(map(math.prod, pairs)))


@expands(np.repeat)
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    """Only an axis of size 1, which is plain broadcasting. NumPy interleaves copies sooner."""
    if type(axis) is not int or type(a) is not NDArray or type(repeats) is not int:
        return None
    if a.size * repeats < max(settings.small, 1) or not is_numeric(a):
        return None
    if not -a.ndim <= axis < a.ndim or a.shape[axis] != 1:
        return None
    shape = list(a.shape)
    shape[axis] = repeats
    return spread(a, tuple(shape))
