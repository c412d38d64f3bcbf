"""The standard has no scalars: where ndx gives one, this namespace gives a 0-d array."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from ndx.arrays.ndarray import NDArray, untracked

_SCALARS = (np.generic, int, float, complex)


def _as_arrays(result: Any) -> Any:
    if isinstance(result, _SCALARS):
        return untracked(np.asarray(result))
    if isinstance(result, tuple):
        return getattr(type(result), "_make", tuple)(map(_as_arrays, result))
    return result


def giving_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function, updated=())
    def standard(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return result if type(result) is NDArray else _as_arrays(result)

    return standard


def taken_from(module: Any, names: list[str]) -> dict[str, Callable[..., Any]]:
    return {name: giving_arrays(getattr(module, name)) for name in names}
