"""Axis arguments, and the shape that a reduction leaves."""

import operator
from collections.abc import Collection
from typing import Any

from numpy.exceptions import AxisError

from .partial import Shape


def normalize_axis(operation: str, axis: Any, ndim: int) -> int:
    """One axis as a number in range(ndim)."""
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        kind = type(axis).__name__
        raise TypeError(f"{operation}: '{kind}' object cannot be interpreted as an integer axis")
    index = operator.index(axis)
    if not -ndim <= index < ndim:
        raise AxisError(index, ndim, operation)
    return index % ndim


def normalize_axes(operation: str, axis: Any, ndim: int) -> tuple[int, ...]:
    """A reduction's `axis` argument as sorted, non-negative axes. None is all of them."""
    if axis is None:
        return tuple(range(ndim))
    if not isinstance(axis, tuple):
        # NumPy lets a lone 0 or -1 stand for the axis that a scalar does not have.
        index = normalize_axis(operation, axis, 1 if ndim == 0 and axis in (0, -1) else ndim)
        return (index,) if ndim else ()
    axes = sorted(normalize_axis(operation, each, ndim) for each in axis)
    if len(set(axes)) < len(axes):
        raise ValueError(f"{operation}: duplicate value in 'axis': {axis} names an axis twice")
    return tuple(axes)


def reduced_shape(shape: Shape, axes: Collection[int], keepdims: bool) -> Shape:
    """The shape left after reducing over normalized `axes`."""
    if keepdims:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)
