"""The functions that take more in the standard than NumPy's do."""

from typing import Any

import numpy as np

import ndx as nd

__all__ = ["argsort", "astype", "can_cast", "finfo", "iinfo", "result_type", "sort"]


def _dtype_if_array(value: Any) -> Any:
    """Asking an array for its dtype alone leaves it pending."""
    return value.dtype if isinstance(value, np.ndarray | np.generic) else value


def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Any:
    """`x` with elements of `dtype`, on `device` if one is given."""
    array = nd.asarray(x, device=device)
    moved = array.device != x.device
    return array.astype(dtype, copy=copy and not moved)


def can_cast(from_: Any, to: Any, /, casting: Any = "safe") -> bool:
    """Whether the promotion rules cast a dtype, or that of an array, to the dtype `to`."""
    return np.can_cast(_dtype_if_array(from_), to, casting)


def finfo(type: Any, /) -> Any:
    """The limits of a floating-point dtype, or of an array's."""
    return np.finfo(_dtype_if_array(type))


def iinfo(type: Any, /) -> Any:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_if_array(type))


def result_type(*arrays_and_dtypes: Any) -> np.dtype:
    """The dtype that the promotion rules give for arrays, dtypes and Python scalars."""
    return np.result_type(*map(_dtype_if_array, arrays_and_dtypes))


def sort(x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    """A copy of `x`, sorted along `axis`."""
    stable = stable and x.dtype.kind not in "biu"  # equal integers cannot be told apart
    if not descending:
        return nd.sort(x, axis, stable=stable)
    return nd.flip(nd.sort(nd.flip(x, axis), axis, stable=stable), axis)


def argsort(x: Any, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Any:
    """The indices that sort `x` along `axis`."""
    if not descending:
        return nd.argsort(x, axis, stable=stable)
    # Sorting the reversed array keeps equal elements in their order once it is reversed again.
    from_end = nd.flip(nd.argsort(nd.flip(x, axis), axis, stable=stable), axis)
    return x.shape[axis] - 1 - from_end
