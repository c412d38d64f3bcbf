"""The description of an array that has no data."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from ndx.shapes.convention import from_legacy, has_legacy_form, is_legacy, to_legacy
from ndx.shapes.partial import PartialShape, as_partial_shape

from .errors import CannotInfer


class Spec:
    """An array's shape and dtype, as far as they are known.

    In `shape`, None is an unknown rank, -1 an unknown size and a string a named size. A `dtype`
    of None is unknown. Inside `shapes.legacy()`, shapes are read and reported in that convention.
    """

    __slots__ = ("_dtype", "_shape")

    def __init__(self, shape: Any, dtype: DTypeLike | None = None) -> None:
        self._shape = from_legacy(shape) if is_legacy() else as_partial_shape(shape)
        self._dtype = None if dtype is None else np.dtype(dtype)

    @property
    def shape(self) -> PartialShape:
        return to_legacy(self._shape) if is_legacy() else self._shape

    @property
    def dtype(self) -> np.dtype | None:
        return self._dtype

    @property
    def ndim(self) -> int | None:
        return None if self._shape is None else len(self._shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Spec):
            return NotImplemented
        return self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        return self._shape, self._dtype is None, self._dtype  # to NumPy, float64 == None

    def __repr__(self) -> str:
        dtype = "" if self._dtype is None else f", {str(self._dtype)!r}"
        return f"Spec({shape_text(self._shape)}{dtype})"

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise CannotInfer(f"{self} has no values: pass it to ndx.infer, with a function to apply")


def make_spec(shape: PartialShape, dtype: np.dtype | None) -> Spec:
    """A Spec from a checked shape in the ordinary convention, whichever is in force."""
    spec = Spec.__new__(Spec)
    spec._shape, spec._dtype = shape, dtype
    return spec


def ordinary_shape(spec: Spec) -> PartialShape:
    return spec._shape


def shape_text(shape: PartialShape) -> str:
    """A shape in the convention in force, or in words where that cannot express it."""
    if not is_legacy():
        return str(shape)
    if has_legacy_form(shape):
        return str(to_legacy(shape))
    return f"empty {shape}" if shape else "scalar"
