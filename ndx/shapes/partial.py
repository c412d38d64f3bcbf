"""Shapes that are known only in part.

`None` is an unknown rank, `-1` an unknown size and a string a named size. `()` is a scalar and 0
a real size: both are known.
"""

import operator
from typing import Any, Final, TypeGuard

import numpy as np

Size = Any  # an int or a name; inside the solver, an int or an Expression
Shape = tuple[Size, ...]
PartialShape = Shape | None

UNKNOWN: Final = -1
MAX_NDIM: Final = 64  # NumPy's limit


def ndim_is_known(shape: PartialShape) -> TypeGuard[Shape]:
    """Whether the number of axes is known."""
    return shape is not None


def dim_size_is_known(size: Size) -> bool:
    """Whether the size is a number. A name alone is not."""
    return isinstance(size, (int, np.integer)) and int(size) != UNKNOWN


def shape_is_known(shape: PartialShape) -> TypeGuard[tuple[int, ...]]:
    """Whether the rank and every size are known."""
    return shape is not None and all(map(dim_size_is_known, shape))


def as_partial_shape(shape: Any) -> PartialShape:
    """Check a user's partial shape. As in NumPy, a lone size means one axis."""
    if shape is None:
        return None
    sizes = (shape,) if isinstance(shape, str) or not np.iterable(shape) else tuple(shape)
    if len(sizes) > MAX_NDIM:
        raise ValueError(f"a shape has at most {MAX_NDIM} axes, not {len(sizes)}")
    return tuple(_as_size(size, shape) for size in sizes)


def _as_size(size: Any, shape: Any) -> Size:
    forms = "a size is a number from 0 up, -1 if it is unknown, or a name"
    if isinstance(size, bool) or not (isinstance(size, str) or hasattr(size, "__index__")):
        raise TypeError(f"bad size {size!r} in shape {shape!r}: {forms}")
    if (size == "") if isinstance(size, str) else (operator.index(size) < UNKNOWN):
        raise ValueError(f"bad size {size!r} in shape {shape!r}: {forms}")
    return size if isinstance(size, str) else operator.index(size)


def merge(first: PartialShape, second: PartialShape) -> PartialShape:
    """All that two descriptions of one shape say together. A conflict raises ValueError.

    A number replaces a name wherever the name stands, and of two names the first is kept.
    """
    from .solver import Solver  # only here, to keep it off the path of `import ndx`

    first, second = as_partial_shape(first), as_partial_shape(second)
    if first is None or second is None:
        return second if first is None else first
    solver = Solver()
    merged = solver.variable(first)
    try:
        merged.refine(solver.sizes(second), "the first")
    except ValueError as error:
        raise ValueError(f"merge: shapes {first} and {second} conflict: {error}") from None
    return merged.partial
