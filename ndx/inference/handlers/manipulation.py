"""Functions that rearrange, join, split or repeat arrays."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndx.shapes.rules import elementwise
from ndx.shapes.rules import manipulation as rules
from ndx.shapes.solver import DtypeVar, ShapeVar
from ndx.shapes.symbolic import Symbol, total

from ..trace import Step, handles, is_traced
from ..tracer import Tracer
from ..unknowns import UnknownNumber, UnknownShape

# A rule runs again whenever one of its sizes is found, so more parts are joined as a tree.
MAX_JOINED = 16
MINIMUM_NDIM = {np.atleast_1d: 1, np.atleast_2d: 2, np.atleast_3d: 3}


def _axes(axes: Any) -> tuple[int, ...]:
    return tuple(axes) if np.iterable(axes) else (axes,)


def flattened(step: Step, array: Tracer) -> Tracer:
    return step.apply(elementwise.along_axis, array.dtype_var, array.shape_var, "ravel", None)


@handles(np.ravel)
def ravel(step: Step, a: Any, order: str = "C") -> Tracer:
    return flattened(step, step.array(a))


@handles(np.reshape)
def reshape(step: Step, a: Any, shape: Any, order: str = "C", *, copy: Any = None) -> Tracer:
    if type(shape) is UnknownShape:
        return reshape_like(step, a, shape.array)
    return step.rearrange(rules.reshape, a, step.sizes(shape))


@handles("reshape_like")
def reshape_like(step: Step, x: Any, like: Any) -> Tracer:
    x, like = step.array(x), step.array(like)
    return step.apply(rules.reshape_like, x.dtype_var, x.shape_var, like.shape_var)


@handles(np.broadcast_to)
def broadcast_to(step: Step, array: Any, shape: Any, subok: bool = False) -> Tracer:
    if type(shape) is UnknownShape:
        return broadcast_like(step, array, shape.array)
    return step.rearrange(elementwise.broadcast_to, array, step.sizes(shape))


@handles("broadcast_like")
def broadcast_like(step: Step, x: Any, like: Any) -> Tracer:
    x, like = step.array(x), step.array(like)
    return step.apply(elementwise.broadcast_like, x.dtype_var, x.shape_var, like.shape_var)


@handles(np.transpose)
def transpose(step: Step, a: Any, axes: Any = None) -> Tracer:
    return step.rearrange(rules.transpose, a, None if axes is None else _axes(axes))


@handles(np.swapaxes, np.matrix_transpose, np.linalg.matrix_transpose)
def swapaxes(step: Step, a: Any, axis1: int = -1, axis2: int = -2) -> Tracer:
    return step.rearrange(rules.swapaxes, a, axis1, axis2)


@handles(np.moveaxis)
def moveaxis(step: Step, a: Any, source: Any, destination: Any) -> Tracer:
    return step.rearrange(rules.moveaxis, a, _axes(source), _axes(destination))


@handles(np.expand_dims)
def expand_dims(step: Step, a: Any, axis: Any) -> Tracer:
    return step.rearrange(rules.expand_dims, a, _axes(axis))


@handles(np.squeeze)
def squeeze(step: Step, a: Any, axis: Any = None) -> Tracer:
    if axis is None:
        return step.rearrange(rules.squeeze_all, a)
    return step.rearrange(rules.squeeze, a, axis)


@handles(*MINIMUM_NDIM)
def at_least(step: Step, *arrays: Any) -> Any:
    results = [step.rearrange(rules.at_least, x, MINIMUM_NDIM[step.function]) for x in arrays]
    return results[0] if len(results) == 1 else tuple(results)


@handles(np.flip)
def flip(step: Step, m: Any, axis: Any = None) -> Tracer:
    axes = None if axis is None else _axes(axis)
    return step.rearrange(elementwise.over_axes, m, step.operation, axes)


@handles(np.flipud, np.fliplr)
def flip_one_way(step: Step, m: Any) -> Tracer:
    return flip(step, m, int(step.function is np.fliplr))


@handles(np.roll)
def roll(step: Step, a: Any, shift: Any, axis: Any = None) -> Tracer:
    return flip(step, a, axis)


def _parts(step: Step, arrays: Any) -> list[Tracer]:
    parts = [step.array(array) for array in arrays]
    if not parts:
        raise ValueError("need at least one array")
    return parts


def _joined_dtype(step: Step, parts: Sequence[Tracer], dtype: Any) -> DtypeVar:
    return step.common(parts) if dtype is None else step.dtype(dtype)


def _concatenated(step: Step, shapes: Sequence[ShapeVar], axis: Any, numbers: range) -> ShapeVar:
    if len(shapes) > MAX_JOINED:
        width = -(-len(shapes) // MAX_JOINED)
        groups = [slice(start, start + width) for start in range(0, len(shapes), width)]
        shapes = [_concatenated(step, shapes[group], axis, numbers[group]) for group in groups]
        numbers = numbers[::width]
    shape = ShapeVar(step.solver)
    step.require(rules.concatenate, shape, shapes, axis, numbers)
    return shape


def _join(step: Step, parts: Sequence[Tracer], axis: Any, dtype: Any) -> Tracer:
    shape = _concatenated(step, [part.shape_var for part in parts], axis, range(len(parts)))
    return step.result(_joined_dtype(step, parts, dtype), shape)


@handles(np.concatenate)
def concatenate(
    step: Step,
    arrays: Any,
    axis: Any = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = None,
) -> Tracer:
    parts = _parts(step, arrays)
    if axis is None:
        parts, axis = [flattened(step, part) for part in parts], 0
    return step.store(_join(step, parts, axis, dtype), out)


@handles(np.append)
def append(step: Step, arr: Any, values: Any, axis: Any = None) -> Tracer:
    return concatenate(step, (arr, values), axis)


@handles(np.stack)
def stack(
    step: Step,
    arrays: Any,
    axis: int = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = None,
) -> Tracer:
    parts = _parts(step, arrays)
    shapes = [part.shape_var for part in parts]
    return step.store(step.apply(rules.stack, _joined_dtype(step, parts, dtype), shapes, axis), out)


# For each: the axis to join along, and the rule that first gives each part enough axes.
STACKS: dict[Any, tuple[Any, ...]] = {
    np.hstack: (None, rules.at_least, 1),
    np.vstack: (0, rules.at_least, 2),
    np.dstack: (2, rules.at_least, 3),
    np.column_stack: (1, rules.as_columns),
}


@handles(*STACKS)
def stack_one_way(step: Step, tup: Any, *, dtype: Any = None, casting: Any = None) -> Tracer:
    axis, widen, *ndim = STACKS[step.function]
    parts = [step.apply(widen, x.dtype_var, x.shape_var, *ndim) for x in _parts(step, tup)]
    return _join(step, parts, axis, dtype)


@handles(np.split, np.array_split)
def split(step: Step, ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Tracer]:
    x = step.array(ary)
    cuts = step.sizes(indices_or_sections) if np.iterable(indices_or_sections) else None
    count = operator.index(indices_or_sections) if cuts is None else len(cuts) + 1
    if count < 1:
        raise ValueError("the number of sections must be larger than 0")
    pieces = [step.result(x.dtype_var) for _ in range(count)]
    shapes, even = [piece.shape_var for piece in pieces], step.function is not np.array_split
    step.require(rules.split, shapes, x.shape_var, axis, cuts, even)
    return pieces


@handles(np.vsplit, np.hsplit, np.dsplit)
def split_one_way(step: Step, ary: Any, indices_or_sections: Any) -> list[Tracer]:
    axis = "vhd".index(step.operation[0])
    return split(step, ary, indices_or_sections, 0 if axis == 1 == np.ndim(ary) else axis)


@handles(np.unstack)
def unstack(step: Step, x: Any, *, axis: int = 0) -> tuple[Tracer, ...]:
    x = step.array(x)
    shape = ShapeVar(step.solver)
    step.require(elementwise.reduce, shape, x.shape_var, "unstack", (axis,), False, False)
    return tuple(step.result(x.dtype_var, shape) for _ in range(x.shape[axis]))


@handles(np.tile)
def tile(step: Step, A: Any, reps: Any) -> Tracer:
    return step.rearrange(rules.tile, A, step.sizes(reps))


@handles(np.repeat)
def repeat(step: Step, a: Any, repeats: Any, axis: Any = None) -> Tracer:
    x, counts = step.array(a), step.array(repeats)
    if axis is None:
        x, axis = flattened(step, x), 0
    if type(repeats) is UnknownNumber:
        summed = step.size(repeats)
    elif is_traced(repeats):
        summed = Symbol(step.solver)
    elif np.any(np.less(repeats, 0)):
        raise ValueError("repeats may not be negative")
    else:
        summed = int(np.sum(repeats))
    return step.apply(rules.repeat, x.dtype_var, x.shape_var, counts.shape_var, axis, summed)


@handles(np.pad)
def pad(step: Step, array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Tracer:
    def growth(pair: Any) -> Any:
        widths = step.sizes(pair)
        if len(widths) not in (1, 2) or any(type(width) is int and width < 0 for width in widths):
            raise ValueError(f"bad widths {pair}: give one or two, and none negative")
        return total(widths) * (2 // len(widths))

    if isinstance(pad_width, dict):
        axes, pairs = tuple(pad_width), list(pad_width.values())
    else:
        per_axis = np.iterable(pad_width) and all(map(np.iterable, pad_width))
        axes, pairs = None, list(pad_width) if per_axis else [pad_width]
    return step.rearrange(rules.pad, array, [growth(pair) for pair in pairs], axes, mode)


@handles(np.diag)
def diag(step: Step, v: Any, k: int = 0) -> Tracer:
    return step.rearrange(rules.diag, v, operator.index(k))


@handles(np.diagflat)
def diagflat(step: Step, v: Any, k: int = 0) -> Tracer:
    flat = flattened(step, step.array(v))
    return step.apply(rules.diag, flat.dtype_var, flat.shape_var, operator.index(k))


@handles(np.diagonal)
def diagonal(step: Step, a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tracer:
    return step.rearrange(rules.diagonal, a, operator.index(offset), (axis1, axis2))


@handles(np.tril, np.triu)
def triangle(step: Step, m: Any, k: Any = 0) -> Tracer:
    return step.rearrange(rules.triangle, m)


@handles(np.meshgrid)
def meshgrid(
    step: Step, *xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Tracer, ...]:
    vectors = [flattened(step, step.array(x)) for x in xi]
    order = list(range(len(xi)))
    if indexing == "xy":
        order[:2] = order[:2][::-1]
    grids = []
    for own, vector in enumerate(vectors):
        sizes = [1 if sparse and i != own else vectors[i].shape_var.shape[0] for i in order]
        grids.append(step.apply(elementwise.given_shape, vector.dtype_var, sizes))
    return tuple(grids)
