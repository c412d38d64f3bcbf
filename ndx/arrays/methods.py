"""NDArray's copies, casts and views. Every other method of NumPy's class crosses the bridge."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge, statistics  # noqa: F401
from ndx.arrays.dispatch import apply
from ndx.arrays.ndarray import NDArray, buffer_of, method, untracked, view_of
from ndx.arrays.ufuncs import call, elementwise
from ndx.arrays.writes import assign
from ndx.numpy_internals import clip as clip_ufunc
from ndx.ops import KERNEL_DTYPES
from ndx.ops.structural import CAST

ndarray = np.ndarray


def _as_numpy_has_it(function: Callable[..., Any]) -> Callable[..., Any]:
    function.__doc__ = getattr(ndarray, function.__name__).__doc__
    function.__qualname__ = f"NDArray.{function.__name__}"
    return method(function)


def _is_small(array: NDArray) -> bool:
    return array._data is not None and array._data.size * settings.COSTLIEST < settings.small


@_as_numpy_has_it
def astype(
    self: NDArray,
    dtype: Any,
    order: Any = "K",
    casting: Any = "unsafe",
    subok: Any = True,
    copy: Any = True,
) -> Any:
    if _is_small(self):
        data = self._data.astype(dtype, order, casting, subok, copy)
        return self if data is self._data else untracked(data)
    if order in ("K", "C", "F") and casting != "same_value" and type(copy) is bool:
        to = (
            np.dtype(dtype)
            if not (isinstance(dtype, type) and issubclass(dtype, np.dtype))
            else None
        )
        # NumPy warns as it drops an imaginary part.
        if (
            to in KERNEL_DTYPES
            and np.can_cast(self.dtype, to, casting)
            and not self.dtype.kind == "c" != to.kind
        ):
            if not copy and to == self.dtype:
                if order == "K":
                    return self
            elif (result := apply(CAST, (self,), to, "unsafe", order)) is not None:
                return result
    return bridge.call(ndarray.astype, (self, dtype, order, casting, subok, copy), {})


@_as_numpy_has_it
def copy(self: NDArray, order: Any = "C") -> Any:
    if _is_small(self):
        return untracked(self._data.copy(order))
    result = apply(CAST, (self,), self.dtype, "no", order) if order in ("K", "C", "F") else None
    return bridge.call(ndarray.copy, (self, order), {}) if result is None else result


@method
def __copy__(self: NDArray) -> Any:
    return copy(self, "K")


@method
def __deepcopy__(self: NDArray, memo: dict[int, Any]) -> Any:
    return untracked(deepcopy(self._data, memo)) if self.dtype.hasobject else copy(self, "K")


@_as_numpy_has_it
def fill(self: NDArray, value: Any) -> None:
    if not (np.isscalar(value) and assign(self, value)):
        bridge.call(ndarray.fill, (self, value), {})


@_as_numpy_has_it
def conjugate(self: NDArray, *out: Any) -> Any:
    if self.dtype.kind == "c" and not out:
        return elementwise(np.conjugate, (self,))
    return bridge.call(ndarray.conjugate, (self, *out), {})


@_as_numpy_has_it
def clip(self: NDArray, min: Any = None, max: Any = None, out: Any = None, **options: Any) -> Any:
    if self.dtype.kind in "iu":  # a Python integer beyond the dtype's range is no bound
        limits = np.iinfo(self.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
    bounds = [bound for bound in (min, max) if bound is not None]
    one_sided = np.minimum if min is None else np.maximum
    function = (np.positive, one_sided, clip_ufunc)[len(bounds)]
    return call(function, (self, *bounds), options if out is None else {"out": out, **options})


def _rearranging(name: str) -> Callable[..., Any]:
    """A method that gives a view where it can, and takes no array as an argument."""
    function = getattr(ndarray, name)

    def rearrange(self: NDArray, *args: Any, **kwargs: Any) -> Any:
        data = self._data
        if data is not None:
            result = function(data, *args, **kwargs)
            base = result.base
            if base is not None and (base is data or base is data.base):
                return view_of(self, result)
            return self if result is data else bridge.adopt_if_plain(result, self.device)
        return bridge.call(function, (self, *args), kwargs)

    rearrange.__name__ = name
    return rearrange


def _bridged(name: str) -> Callable[..., Any]:
    function = getattr(ndarray, name)

    def bridged(self: NDArray, /, *args: Any, **kwargs: Any) -> Any:
        return bridge.call(function, (self, *args), kwargs)

    bridged.__name__ = name
    return bridged


def _part(name: str) -> property:
    def get(self: NDArray) -> Any:
        return (
            self
            if name == "real" and self.dtype.kind != "c"
            else bridge.call(getattr(np, name), (self,), {})
        )

    def set(self: NDArray, value: Any) -> None:
        if name == "imag" and self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        get(self)[...] = value

    return property(get, set, doc=getattr(ndarray, name).__doc__)


def _flags(self: NDArray) -> Any:
    if self.device.is_host:
        return buffer_of(self).flags
    # CuPy has few of the flags. These describe the same strides, over memory that is never read.
    return np.lib.stride_tricks.as_strided(np.empty(1, self.dtype), self.shape, self.strides).flags


def _base(self: NDArray) -> Any:
    if self._base is not None or self._node is not None:
        return self._base
    return self._data.base


_ATTRIBUTES = {
    "T": lambda self: view_of(self, buffer_of(self).T),
    "mT": lambda self: view_of(self, buffer_of(self).mT),
    "flags": _flags,
    "base": _base,
}
for _name, _getter in _ATTRIBUTES.items():
    setattr(NDArray, _name, property(_getter, doc=getattr(ndarray, _name).__doc__))
for _name in ("real", "imag"):
    setattr(NDArray, _name, _part(_name))
for _name in ("reshape", "ravel", "transpose", "swapaxes", "squeeze"):
    _as_numpy_has_it(_rearranging(_name))
NDArray.conj = conjugate  # type: ignore[method-assign]
for _name in ("__contains__", *dir(ndarray)):
    if not hasattr(NDArray, _name) and (_name == "__contains__" or not _name.startswith("_")):
        if callable(getattr(ndarray, _name)):
            _as_numpy_has_it(_bridged(_name))
