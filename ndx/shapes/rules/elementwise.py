"""Broadcasting and reductions."""

from collections.abc import Sequence
from typing import Any

from ..axes import normalize_axes, normalize_axis, reduced_shape
from ..broadcasting import broadcast_shapes, sizes_at
from ..equations import equate
from ..partial import UNKNOWN, Shape
from ..solver import ShapeVar
from ..symbolic import product, resolve
from .ranks import find_ranks, reduced_ndim, share_rank

BROADCAST_PROBLEM = "an operand of size {} cannot give a result of size {} by broadcasting"


def same_shape(out: ShapeVar, x: ShapeVar, what: str = "the result") -> bool:
    if x.sizes is not None:
        out.refine(x.shape, what)
    elif out.sizes is not None:
        x.refine(out.shape)
    return x.sizes is not None


def given_shape(out: ShapeVar, sizes: Shape) -> None:
    out.refine(map(resolve, sizes))


def broadcast_forward(operation: str, shapes: Sequence[Shape]) -> Shape:
    """The broadcast shape, with None where it is not certain."""
    shape = broadcast_shapes(operation, *shapes)
    return tuple([None if size == UNKNOWN else size for size in shape])


def broadcast_backward(result: Shape, shapes: Sequence[Shape]) -> bool:
    """Narrow the operands from their result. True if no size can be stretched unexpectedly."""
    settled = True
    for axis in range(-len(result), 0):
        sizes = sizes_at(axis, shapes)
        if len(sizes) > 1:
            settled = False
            if result[axis] == 1:
                for size in sizes:
                    equate(size, 1, BROADCAST_PROBLEM)
    return settled


def broadcast(out: ShapeVar, operands: Sequence[ShapeVar], operation: str) -> bool:
    if find_ranks(out, operands, lambda *ranks: max(ranks)):
        shapes = [operand.shape for operand in operands]
        out.refine(broadcast_forward(operation, shapes))
        return broadcast_backward(out.shape, shapes)
    broadcast_shapes(operation, *(each.shape for each in operands if each.sizes is not None))
    for operand in operands:
        stretch(out, operand)
    return False


def stretch(target: ShapeVar, x: ShapeVar, drop_leading_ones: bool = False) -> None:
    """`x` broadcasts to `target`. An assignment also drops extra leading axes of size 1."""
    if target.sizes is None:
        return
    if target.ndim == 0 and x.sizes is None and not drop_leading_ones:
        x.set_ndim(0)
    if x.sizes is None:
        return
    problem = f"could not broadcast shape {x.partial} to {target.partial}"
    problem = problem.replace("{", "{{").replace("}", "}}")  # names are the user's text
    extra = len(x.sizes) - len(target.sizes)
    if extra > 0 and not drop_leading_ones:
        raise ValueError(problem.format())
    goals = (1,) * extra + target.shape
    for size, goal in zip(reversed(x.shape), reversed(goals), strict=False):
        if goal == 1 or (type(size) is int and size != 1):
            equate(size, goal, problem)


def broadcast_to(out: ShapeVar, x: ShapeVar, sizes: Shape) -> None:
    given_shape(out, sizes)
    stretch(out, x)


def broadcast_like(out: ShapeVar, x: ShapeVar, like: ShapeVar) -> None:
    same_shape(out, like)
    stretch(out, x)


def outer(out: ShapeVar, a: ShapeVar, b: ShapeVar) -> bool:
    if ranked := find_ranks(out, (a, b), lambda m, n: m + n):
        out.refine(a.shape + b.shape)
    return ranked


def reduce(
    out: ShapeVar, x: ShapeVar, operation: str, axis: Any, keepdims: bool, needs_values: bool
) -> bool:
    """A reduction. One with no identity, such as `max`, `needs_values` on each reduced axis."""
    if keepdims:
        share_rank((x, out))
    elif axis is None:
        out.refine(())
    else:
        find_ranks(out, (x,), lambda ndim: reduced_ndim(ndim, axis))
    if x.sizes is None:
        return False
    shape = x.shape
    axes = normalize_axes(operation, axis, len(shape))
    out.refine(reduced_shape(shape, axes, keepdims))
    reduced = [shape[index] for index in axes] if needs_values else []
    if 0 in reduced:
        raise ValueError("zero-size array to a reduction that has no identity")
    return all(type(size) is int for size in reduced)


def along_axis(out: ShapeVar, x: ShapeVar, operation: str, axis: Any) -> bool:
    """An operation that keeps the shape, such as `sort`; without an axis it flattens."""
    if axis is None:
        out.refine((None if x.sizes is None else product(x.shape),))
        return False
    if ranked := same_shape(out, x):
        normalize_axis(operation, axis, len(x.shape))
    return ranked


def over_axes(out: ShapeVar, x: ShapeVar, operation: str, axis: Any) -> bool:
    """An operation that keeps the shape and takes any number of axes, such as `flip`."""
    if ranked := same_shape(out, x):
        for each in axis if isinstance(axis, tuple) else () if axis is None else (axis,):
            normalize_axis(operation, each, len(x.shape))
    return ranked
