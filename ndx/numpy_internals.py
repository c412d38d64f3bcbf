"""Every private NumPy name that ndx uses, so that a new NumPy can break only this file."""

import ctypes
from typing import Any

import numpy as np
from numpy._core.umath import _extobj_contextvar, clip  # type: ignore[attr-defined]

__all__ = ["NO_VALUE", "address_of", "clip", "errstate_token"]

# The default of an argument that NumPy's functions pass on only if it was given.
NO_VALUE: Any = np._NoValue

# A new object whenever `np.errstate` or `np.seterr` changes anything, at 1/30 of `geterr`'s cost.
errstate_token = _extobj_contextvar.get

_word_at = ctypes.c_size_t.from_address
_DATA_FIELD = object.__basicsize__


def address_of(array: np.ndarray) -> int:
    """`array.ctypes.data`, six times sooner: the field that the C API's `PyArray_DATA` reads."""
    return _word_at(id(array) + _DATA_FIELD).value
