"""Slices, integer arrays and masks."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from ..axes import normalize_axis
from ..equations import equate
from ..partial import Shape, Size
from ..solver import ShapeVar
from ..symbolic import Expression, call, never_negative, product, resolve
from .elementwise import broadcast_backward, broadcast_forward
from .ranks import find_ranks, share_rank


class Slice(NamedTuple):
    """A slice whose bounds may be unknown."""

    start: Size
    stop: Size
    step: Size


class Mask(NamedTuple):
    """A boolean index, and how many of its values are true."""

    array: ShapeVar
    selected: Size


# An index is a sequence of None, Ellipsis, integers, Slices, Masks and integer arrays' ShapeVars.
Index = Sequence[Any]
WHOLE = Slice(None, None, None)


def _length(size: int, start: int | None, stop: int | None, step: int) -> int:
    return len(range(size)[start:stop:step])


def slice_length(size: Size, bounds: Slice) -> Size:
    start, stop, step = map(resolve, bounds)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    step = 1 if step is None else step
    if step in (1, -1) and start is None and stop is None:
        return size
    if any(isinstance(bound, Expression) for bound in (start, stop, step)):
        first, last = start or 0, size if stop is None else stop
        if step == 1 and all(map(never_negative, (first, last - first, size - last))):
            return last - first
        return call(_length, size, start, stop, step)
    if step == 1 and (start or 0) >= 0 and (stop is None or stop < 0):
        start, stop = (start or 0) - (stop or 0), None  # so x[1:] and x[:-1] are seen to agree
        if never_negative(size - start):
            return size - start
    low, high = (start, stop) if step > 0 else (stop, start)
    can_shrink = low is not None and high is not None and low < 0 <= high
    return call(_length, size, start, stop, step, rising=not can_shrink)


def _axes_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return len(item.array.shape) if type(item) is Mask else 1


def getitem(out: ShapeVar, x: ShapeVar, index: Index) -> bool:
    arrays = [item for item in index if type(item) is ShapeVar]
    masks = [item.array for item in index if type(item) is Mask]
    basic_axes = sum(item is None or type(item) is Slice for item in index)
    plain_taken = sum(_axes_taken(item) for item in index if type(item) is not Mask)

    def result_ndim(ndim: int, *ranks: int) -> int | None:
        untouched = ndim - plain_taken - sum(ranks[len(arrays) :])
        fancy_axes = max([*ranks[: len(arrays)], int(bool(masks))])
        return untouched + basic_axes + fancy_axes if untouched >= 0 else None

    if not find_ranks(out, (x, *arrays, *masks), result_ndim):
        return False
    index = _spell_out(index, len(x.shape))
    basic, fancy, position = _apply(x.shape, index, bool(arrays or masks))
    try:
        block = broadcast_forward("index arrays", fancy)
    except ValueError as error:
        raise IndexError(str(error)) from None
    out.refine((*basic[:position], *block, *basic[position:]))
    picked = out.shape[position : position + len(block)]
    broadcast_backward(picked, fancy)
    for axis, item in zip(accumulate(map(_axes_taken, index), initial=0), index, strict=False):
        if type(item) is ShapeVar:
            _check_not_empty(x.shape[axis], (*picked, *basic))
    return False


def _spell_out(index: Index, ndim: int) -> Index:
    """The index with whole slices after its ellipsis, which stays because it separates arrays."""
    ellipses = [position for position, item in enumerate(index) if item is ...]
    if len(ellipses) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    taken = sum(map(_axes_taken, index))
    if taken > ndim:
        raise IndexError(f"too many indices: {taken} for a {ndim}-dimensional array")
    cut = ellipses[0] if ellipses else len(index)
    return [*index[:cut], *[WHOLE] * (ndim - taken), *index[cut:]]


def _apply(shape: Shape, index: Index, has_arrays: bool) -> tuple[list[Size], list[Shape], int]:
    """The sizes that slices leave, the index arrays' shapes, and where their broadcast goes."""
    basic: list[Size] = []
    fancy: list[Shape] = []
    places, position, axis = [], 0, 0
    for place, item in enumerate(index):
        if item is None:
            basic.append(1)
        elif type(item) is Slice:
            basic.append(shape[axis] if item is WHOLE else slice_length(shape[axis], item))
        elif item is not ...:
            fancy.append(_fancy_shape(item, shape, axis))
            places.append(place)
            position = len(basic)
        axis += _axes_taken(item)
    adjacent = has_arrays and places[-1] - places[0] == len(places) - 1
    return basic, fancy, position if adjacent else 0


def _fancy_shape(item: Any, shape: Shape, axis: int) -> Shape:
    if type(item) is ShapeVar:
        return item.shape
    if type(item) is Mask:
        for size, own in zip(shape[axis:], item.array.shape, strict=False):
            if own != 0:  # NumPy lets an empty mask select nothing from an axis of any size
                try:
                    equate(own, size, "a mask of size {} does not match an axis of size {}")
                except ValueError as error:
                    raise IndexError(str(error)) from None
        return (resolve(item.selected),)
    item, size = resolve(item), shape[axis]
    if type(item) is int and type(size) is int and not -size <= item < size:
        raise IndexError(f"index {item} is out of bounds for axis {axis} with size {size}")
    return ()


def size_of_axis(x: ShapeVar, axis: int, size: Size) -> bool:
    if x.sizes is not None:
        own = x.shape[normalize_axis("shape", axis, len(x.sizes))]
        equate(own, size, f"axis {axis} has size {{}}, but was used as size {{}}")
    return x.sizes is not None


def _check_not_empty(size: Size, picked: Shape) -> None:
    if size == 0 and all(type(each) is int and each > 0 for each in picked):
        raise IndexError("every index is out of bounds for an axis of size 0")


def take(out: ShapeVar, x: ShapeVar, indices: ShapeVar, axis: int) -> None:
    if find_ranks(out, (x, indices), lambda m, n: max(m, 1) - 1 + n):
        shape = x.shape or (1,)
        axis = normalize_axis("take", axis, len(shape))
        out.refine(shape[:axis] + indices.shape + shape[axis + 1 :])
        _check_not_empty(shape[axis], shape[:axis] + indices.shape)


def take_along_axis(out: ShapeVar, x: ShapeVar, indices: ShapeVar, axis: int) -> bool:
    ndim = share_rank((x, indices, out))
    if ndim is None:
        return False
    axis = normalize_axis("take_along_axis", axis, ndim)
    shapes = [(*x.shape[:axis], 1, *x.shape[axis + 1 :]), indices.shape]
    out.refine(broadcast_forward("take_along_axis", shapes))
    broadcast_backward(out.shape, shapes)
    _check_not_empty(x.shape[axis], out.shape)
    return False


def selected(count: ShapeVar, x: ShapeVar) -> None:
    """`count` is the shape of a selection from `x` by value: none from nothing, and never more."""
    if x.sizes is None:
        return
    available, [chosen] = product(x.shape), count.shape
    if available == 0 or (type(available) is int and type(chosen) is int and chosen > available):
        equate(chosen, available, "{} values cannot be selected out of {}")


def argwhere(out: ShapeVar, x: ShapeVar, count: Size) -> bool:
    out.refine((resolve(count), x.ndim))
    if type(out.shape[1]) is int:
        x.set_ndim(out.shape[1])
    return x.sizes is not None


def resized_axis(out: ShapeVar, x: ShapeVar, operation: str, axis: int, size: Size) -> bool:
    """One axis gets a size that does not follow from the old one."""
    ndim = share_rank((x, out))
    if ndim is not None:
        axis = normalize_axis(operation, axis, ndim)
        out.refine((*x.shape[:axis], resolve(size), *x.shape[axis + 1 :]))
    return False
