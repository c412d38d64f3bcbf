"""Operations that rearrange, join, split or repeat an array."""

from collections.abc import Sequence
from typing import Any

from ..axes import normalize_axes, normalize_axis
from ..equations import equate
from ..partial import UNKNOWN, Shape, Size
from ..solver import ShapeVar
from ..symbolic import Expression, Symbol, call, expand, product, resolve, terms_of, total
from .elementwise import same_shape
from .indexing import Slice, slice_length
from .ranks import find_ranks, reduced_ndim, share_rank


def _replaced(shape: Shape, axis: int, size: Size) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _distinct_axes(operation: str, axes: Sequence[Any], ndim: int) -> list[int]:
    normalized = [normalize_axis(operation, axis, ndim) for axis in axes]
    if len(set(normalized)) < len(normalized):
        raise ValueError(f"repeated axis in {tuple(axes)}")
    return normalized


def reshape(out: ShapeVar, x: ShapeVar, sizes: Shape) -> None:
    sizes = tuple(map(resolve, sizes))
    # NumPy takes any negative size for the one that it is to work out.
    given = [size for size in sizes if type(size) is not int or size > UNKNOWN]
    if len(given) < len(sizes) - 1:
        raise ValueError("can only specify one unknown dimension")
    out.refine(size if size in given else None for size in sizes)
    divisors = [resolve(size) for size in given] if len(given) < len(sizes) else []
    if 0 in divisors:
        raise ValueError(f"the -1 in {sizes} could be any size, as another size is 0")
    _same_count(out, x, divisors)


def reshape_like(out: ShapeVar, x: ShapeVar, like: ShapeVar) -> None:
    same_shape(out, like)
    _same_count(out, x, [])


def _same_count(out: ShapeVar, x: ShapeVar, divisors: Sequence[Size]) -> None:
    if x.sizes is None or out.sizes is None:
        return
    forms = [terms_of(form) for size in divisors for form in (size, expand(size))]
    factors = {f for terms in forms if len(terms) == 1 for monomial in terms for f in monomial}

    def nonzero(factor: Expression) -> bool:
        # A program with a named size is meant for more values of it than 0.
        return factor in factors or (type(factor) is Symbol and factor.name is not None)

    problem = "cannot reshape an array of size {} into one of size {}"
    equate(product(x.shape), product(out.shape), problem, nonzero)


def transpose(out: ShapeVar, x: ShapeVar, axes: Sequence[int] | None) -> bool:
    if axes is not None:
        x.set_ndim(len(axes), f"an array with axes {tuple(axes)}")
    ndim = share_rank((x, out))
    if ndim is None:
        return False
    shape = x.shape
    order = range(ndim)[::-1] if axes is None else _distinct_axes("transpose", axes, ndim)
    out.refine([shape[axis] for axis in order])
    return True


def moveaxis(out: ShapeVar, x: ShapeVar, source: Sequence[int], target: Sequence[int]) -> bool:
    if len(source) != len(target):
        raise ValueError("source and destination must have the same number of axes")
    ndim = share_rank((x, out))
    if ndim is None:
        return False
    source, target = (_distinct_axes("moveaxis", axes, ndim) for axes in (source, target))
    others = (axis for axis in range(ndim) if axis not in source)
    order = [source[target.index(i)] if i in target else next(others) for i in range(ndim)]
    return transpose(out, x, order)


def swapaxes(out: ShapeVar, x: ShapeVar, first: int, second: int) -> bool:
    ndim = share_rank((x, out))
    if ndim is None:
        return False
    order = list(range(ndim))
    first, second = (normalize_axis("swapaxes", axis, ndim) for axis in (first, second))
    order[first], order[second] = second, first
    return transpose(out, x, order)


def expand_dims(out: ShapeVar, x: ShapeVar, axes: Sequence[int]) -> bool:
    if not find_ranks(out, (x,), lambda ndim: ndim + len(axes)):
        return False
    ndim = len(x.shape) + len(axes)
    added, sizes = _distinct_axes("expand_dims", axes, ndim), iter(x.shape)
    out.refine([1 if axis in added else next(sizes) for axis in range(ndim)])
    return True


def squeeze(out: ShapeVar, x: ShapeVar, axes: Any) -> bool:
    if not find_ranks(out, (x,), lambda ndim: reduced_ndim(ndim, axes)):
        return False
    dropped = normalize_axes("squeeze", axes, len(x.shape))
    for axis in dropped:
        equate(x.shape[axis], 1, f"axis {axis} has size {{}}, and only size {{}} can be squeezed")
    out.refine([size for axis, size in enumerate(x.shape) if axis not in dropped])
    return True


def squeeze_all(out: ShapeVar, x: ShapeVar) -> None:
    """Any unknown size could be a 1, so the result's rank waits for them all, or tells them."""
    if out.sizes is not None and 1 in out.shape:
        raise ValueError(f"the result has no axis of size 1, so it cannot be {out.partial}")
    if x.sizes is None:
        return
    kept = [size for size in x.shape if size != 1]
    unknown = [size for size in kept if type(size) is not int]
    if not unknown or out.ndim == len(kept):
        out.refine(kept)
    elif out.ndim == len(kept) - len(unknown):
        for size in unknown:
            equate(size, 1, "size {} must be {}")
    elif out.ndim is not None and not len(kept) - len(unknown) < out.ndim < len(kept):
        raise ValueError(f"the result cannot have {out.ndim} axes")


def at_least(out: ShapeVar, x: ShapeVar, ndim: int, as_image: bool = True) -> bool:
    """`atleast_1d`, `atleast_2d` and `atleast_3d`; the last, `as_image`, ends in a new axis."""
    if ranked := find_ranks(out, (x,), lambda own: max(own, ndim)):
        shape = (*x.shape, 1) if as_image and ndim == 3 and len(x.shape) < 3 else x.shape
        out.refine((1,) * (ndim - len(shape)) + shape)
    return ranked


def as_columns(out: ShapeVar, x: ShapeVar) -> bool:
    if ranked := find_ranks(out, (x,), lambda ndim: max(ndim, 2)):
        out.refine(x.shape + (1,) * (2 - len(x.shape)))
    return ranked


def concatenate(out: ShapeVar, parts: Sequence[ShapeVar], axis: int | None, numbers: range) -> bool:
    """Without an axis it is `hstack`. `numbers` are the parts' places in the user's list."""
    ndim = share_rank((*parts, out))
    if ndim is None:
        return False
    if ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = min(ndim - 1, 1) if axis is None else normalize_axis("concatenate", axis, ndim)
    others = _replaced(parts[0].shape, axis, None)
    for number, part in zip(numbers, parts, strict=True):
        part.refine(others, f"array {number}")
    out.refine(_replaced(others, axis, total(part.shape[axis] for part in parts)))
    return False


def stack(out: ShapeVar, parts: Sequence[ShapeVar], axis: int, count: Size = None) -> bool:
    """`count` replaces the number of parts where one part stands for them all."""
    model = next((part for part in parts if part.sizes is not None), parts[0])
    if not find_ranks(out, (model,), lambda ndim: ndim + 1):
        return False
    shape = model.shape
    for number, part in enumerate(parts):
        part.refine(shape, f"array {number}")
    axis = normalize_axis("stack", axis, len(shape) + 1)
    out.refine((*shape[:axis], len(parts) if count is None else resolve(count), *shape[axis:]))
    return True


def split(
    pieces: Sequence[ShapeVar], x: ShapeVar, axis: int, cuts: Sequence[Size] | None, even: bool
) -> None:
    """Split at `cuts`, or else into pieces that are `even` or as nearly so as can be."""
    ndim = share_rank((x, *pieces))
    if ndim is None:
        return
    axis = normalize_axis("split", axis, ndim)
    size, count = x.shape[axis], len(pieces)
    if cuts is not None:
        bounds = zip((None, *cuts), (*cuts, None), strict=True)
        lengths = [slice_length(size, Slice(start, stop, None)) for start, stop in bounds]
    elif even:
        lengths = [pieces[0].shape[axis]] * count
        equate(size, lengths[0] * count, f"size {{0}} does not split into {count} equal parts")
    else:
        lengths = [(size + count - 1 - number) // count for number in range(count)]
    for number, (piece, length) in enumerate(zip(pieces, lengths, strict=True)):
        piece.refine(_replaced(x.shape, axis, length), f"piece {number}")
    if cuts is None or (all(type(c) is int and c >= 0 for c in cuts) and sorted(cuts) == [*cuts]):
        pieces_size = total(piece.shape[axis] for piece in pieces)
        equate(size, pieces_size, "the axis has size {}, but its pieces add up to {}")


def tile(out: ShapeVar, x: ShapeVar, repeats: Shape) -> None:
    if find_ranks(out, (x,), lambda ndim: max(ndim, len(repeats))):
        extra = len(repeats) - len(x.shape)
        shape, counts = (1,) * extra + x.shape, (1,) * -extra + tuple(map(resolve, repeats))
        if any(type(count) is int and count < 0 for count in counts):
            raise ValueError(f"repeats {counts} may not be negative")
        out.refine([size * count for size, count in zip(shape, counts, strict=True)])


def repeat(out: ShapeVar, x: ShapeVar, counts: ShapeVar, axis: int, summed: Size) -> None:
    """`counts` has one value for all elements or one for each; `summed` is their sum."""
    if counts.ndim is not None and counts.ndim > 1:
        raise ValueError("repeats must be a number or have one axis")
    if not find_ranks(out, (x,), lambda ndim: max(ndim, 1)):
        return
    shape = x.shape or (1,)
    axis = normalize_axis("repeat", axis, len(shape))
    length, given = None, None if counts.sizes is None else product(counts.shape)
    if given == 1:
        length = shape[axis] * resolve(summed)
    elif type(given) is int:
        equate(shape[axis], given, "an axis of size {} cannot take {} repeat counts")
        length = resolve(summed)
    out.refine(_replaced(shape, axis, length))


def pad(
    out: ShapeVar, x: ShapeVar, widths: Sequence[Size], axes: Sequence[int] | None, mode: Any
) -> None:
    """`widths` is the growth of the given axes, or else of each axis, or one value for all."""
    if axes is None and len(widths) != 1:
        x.set_ndim(len(widths), f"an array with {len(widths)} pairs of widths")
    ndim = share_rank((x, out))
    if ndim is None:
        return
    growth = list(widths) * ndim if len(widths) == 1 else list(widths)
    if axes is not None:
        by_axis = dict(zip((normalize_axis("pad", a, ndim) for a in axes), widths, strict=True))
        growth = [by_axis.get(axis, 0) for axis in range(ndim)]
    pairs = list(zip(x.shape, map(resolve, growth), strict=True))
    copies_values = isinstance(mode, str) and mode not in ("constant", "empty")
    if copies_values and any(size == 0 and type(n) is int and n for size, n in pairs):
        raise ValueError(f"mode {mode!r} cannot extend an empty axis")
    out.refine([size + extra for size, extra in pairs])


def _diagonal_length(rows: int, columns: int, offset: int) -> int:
    return max(0, min(rows + min(offset, 0), columns - max(offset, 0)))


def diagonal(out: ShapeVar, x: ShapeVar, offset: int, axes: Sequence[int]) -> None:
    if not find_ranks(out, (x,), lambda ndim: ndim - 1 if ndim > 1 else None):
        return
    if len(x.shape) < 2:
        raise ValueError("a diagonal needs at least two axes")
    axes = _distinct_axes("diagonal", axes, len(x.shape))
    rows, columns = (x.shape[axis] for axis in axes)
    whole = rows == columns and offset == 0
    length = rows if whole else call(_diagonal_length, rows, columns, offset)
    out.refine([*(size for axis, size in enumerate(x.shape) if axis not in axes), length])


def diag(out: ShapeVar, x: ShapeVar, offset: int) -> None:
    if not find_ranks(out, (x,), {1: 2, 2: 1}.get):
        return
    if x.ndim == 1:
        out.refine([x.shape[0] + abs(offset)] * 2)
    elif x.ndim == 2:
        diagonal(out, x, offset, (0, 1))
    else:
        raise ValueError("the input must have one or two axes")


def triangle(out: ShapeVar, x: ShapeVar) -> bool:
    """`tril` and `triu`, which take a vector for the rows of a square matrix."""
    if x.ndim == 0:
        raise ValueError("a scalar has no triangle")
    if ranked := find_ranks(out, (x,), lambda ndim: max(ndim, 2) if ndim else None):
        out.refine(x.shape * 2 if x.ndim == 1 else x.shape)
    return ranked


def diff(out: ShapeVar, x: ShapeVar, order: int, axis: int) -> None:
    ndim = share_rank((x, out))
    if ndim is not None:
        axis = normalize_axis("diff", axis, ndim)
        out.refine(_replaced(x.shape, axis, slice_length(x.shape[axis], Slice(order, None, None))))
