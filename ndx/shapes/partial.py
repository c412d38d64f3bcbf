"""Shapes that are known only in part.

`None` is an unknown rank, `-1` an unknown size and a string a named size. `()` is a scalar and 0
a real size: both are known.
"""

from typing import Final, TypeGuard, TypeVar

Size = int | str
Shape = tuple[Size, ...]
PartialShape = Shape | None

# Lets a rule say that plain integers in give plain integers out.
AnySize = TypeVar("AnySize", bound=Size)

UNKNOWN: Final = -1


def ndim_is_known(shape: PartialShape) -> TypeGuard[Shape]:
    """Whether the number of axes is known."""
    return shape is not None


def dim_size_is_known(size: Size) -> TypeGuard[int]:
    """Whether the size is a number. A name alone is not."""
    return not isinstance(size, str) and size != UNKNOWN


def shape_is_known(shape: PartialShape) -> TypeGuard[tuple[int, ...]]:
    """Whether the rank and every size are known."""
    return shape is not None and all(map(dim_size_is_known, shape))
