"""NumPy's broadcasting rule, for whole and partial shapes."""

from collections.abc import Iterable, Sequence
from typing import overload

from .partial import UNKNOWN, PartialShape, Shape, Size, dim_size_is_known


@overload
def broadcast_shapes(operation: str, *shapes: Shape) -> Shape: ...
@overload
def broadcast_shapes(operation: str, *shapes: PartialShape) -> PartialShape: ...
def broadcast_shapes(operation: str, *shapes: PartialShape) -> PartialShape:
    """The shape that the operands of `operation` broadcast to, as far as it is certain."""
    ranked = [shape for shape in shapes if shape is not None]
    result = []
    for axis in range(-max(map(len, ranked), default=0), 0):
        size = broadcast_size(sizes_at(axis, ranked))
        if size is None:
            raise ValueError(_describe_mismatch(operation, ranked, axis))
        result.append(size)
    return tuple(result) if len(ranked) == len(shapes) else None


def sizes_at(axis: int, shapes: Iterable[Shape]) -> list[Size]:
    """The distinct sizes other than 1 that meet on a negative axis."""
    sizes = (shape[axis] for shape in shapes if len(shape) >= -axis)
    return [size for size in dict.fromkeys(sizes) if size != 1]


def broadcast_size(sizes: Sequence[Size]) -> Size | None:
    """What the result of `sizes_at` broadcasts to, or None if it cannot."""
    if len(sizes) <= 1:
        return sizes[0] if sizes else 1
    known = [size for size in sizes if dim_size_is_known(size)]
    if len(known) > 1:
        return None
    return known[0] if known else UNKNOWN  # either of two unknowns could be the 1


def _describe_mismatch(operation: str, shapes: Sequence[Shape], axis: int) -> str:
    position = "their last axes are" if axis == -1 else f"at axis {axis} their sizes are"
    sizes = filter(dim_size_is_known, sizes_at(axis, shapes))
    return (
        f"{operation}: operands could not be broadcast together with shapes {listed(shapes)}: "
        f"{position} {listed(sizes)}.\n{_suggest_fix(shapes)}"
    )


def _suggest_fix(shapes: Sequence[Shape]) -> str:
    if len(shapes) == 2:
        first, second = shapes
        for which, short, long in ("second", second, first), ("first", first, second):
            if len(short) < len(long) and long[: len(short)] == short:
                index = ", ".join([":"] * len(short) + ["None"] * (len(long) - len(short)))
                aim = "pair one value with each row" if len(long) == 2 else "align the first axes"
                return f"To {aim}, index the {which} operand with [{index}]."
        if first == second[::-1]:
            return "One shape is the other reversed: transpose one operand with .T."
    return "Axes pair up from the right and must be equal or 1: reshape or slice an operand."


def listed(items: Iterable[object]) -> str:
    """'a, b and c', for error messages."""
    *head, last = map(str, items)
    return f"{', '.join(head)} and {last}" if head else last
