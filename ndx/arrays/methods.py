"""NDArray's copies, casts and views. Every other method of NumPy's class crosses the bridge."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import attributes, bridge, pickling, statistics  # noqa: F401
from ndx.arrays.dispatch import apply
from ndx.arrays.ndarray import NDArray, buffer_of, like_numpys, method, untracked, view_of
from ndx.arrays.ufuncs import ORDERS, call, elementwise, is_dtype_class
from ndx.arrays.writes import assign
from ndx.numpy_internals import clip as clip_ufunc
from ndx.ops import KERNEL_DTYPES
from ndx.ops.structural import CAST

ndarray = np.ndarray
_NUMBERS = frozenset({int, float, type(None)})


def _is_small(array: NDArray) -> bool:
    return array._buffer is not None and array._buffer.size < settings.small


@like_numpys
def astype(
    self: NDArray,
    dtype: Any,
    order: Any = "K",
    casting: Any = "unsafe",
    subok: Any = True,
    copy: Any = True,
) -> Any:
    if (data := self._buffer) is not None and data.size < settings.small:
        cast = data.astype(dtype, order, casting, subok, copy)
        return self if cast is data else untracked(cast)
    to = None if is_dtype_class(dtype) else np.dtype(dtype)
    if to in KERNEL_DTYPES and order in ORDERS and casting != "same_value" and type(copy) is bool:
        drops_part = self.dtype.kind == "c" != to.kind  # of which NumPy warns
        if np.can_cast(self.dtype, to, casting) and not drops_part and not to.metadata:
            if not copy and to == self.dtype and (order == "K" or self.flags[order]):
                return self
            if (result := apply(CAST, (self,), to, "unsafe", order)) is not None:
                return result
    return bridge.call(ndarray.astype, (self, dtype, order, casting, subok, copy), {})


@like_numpys
def copy(self: NDArray, order: Any = "C") -> Any:
    if (data := self._buffer) is not None and data.size < settings.small:
        return untracked(data.copy(order))
    has_kernel = order in ORDERS and not self.dtype.metadata
    result = apply(CAST, (self,), self.dtype, "no", order) if has_kernel else None
    return bridge.call(ndarray.copy, (self, order), {}) if result is None else result


@method
def __copy__(self: NDArray) -> Any:
    return copy(self, "K")


@method
def __deepcopy__(self: NDArray, memo: dict[int, Any]) -> Any:
    return untracked(deepcopy(self._buffer, memo)) if self.dtype.hasobject else copy(self, "K")


@like_numpys
def fill(self: NDArray, value: Any) -> None:
    if _is_small(self) or not (np.isscalar(value) and assign(self, value)):
        bridge.call(ndarray.fill, (self, value), {})


@like_numpys
def conjugate(self: NDArray, *out: Any) -> Any:
    if self.dtype in KERNEL_DTYPES and not out:
        return elementwise(np.conjugate, (self,)) if self.dtype.kind == "c" else self
    return bridge.call(ndarray.conjugate, (self, *out), {})


@like_numpys
def clip(self: NDArray, min: Any = None, max: Any = None, out: Any = None, **options: Any) -> Any:
    if _is_small(self) and self.ndim and out is None and _NUMBERS.issuperset(map(type, (min, max))):
        return untracked(self._buffer.clip(min, max, **options))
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
        data = self._buffer
        if data is not None:
            result = function(data, *args, **kwargs) if kwargs else function(data, *args)
            base = result.base
            if base is not None and (base is data or base is data.base):
                return view_of(self, result)
            return self if result is data else bridge.adopt_if_plain(result, self.device)
        return bridge.call(function, (self, *args), kwargs)

    rearrange.__name__ = name
    return rearrange


_view = _rearranging("view")


@like_numpys
def view(self: NDArray, *args: Any, **kwargs: Any) -> Any:
    # A subclass could write to the memory unseen, and so could an element of a record.
    if self._node is not None and not kwargs and all(map(_names_numbers, args)):
        return _view(self, *args)
    return bridge.call(ndarray.view, (self, *args), kwargs)


def _names_numbers(dtype: Any) -> bool:
    is_class_of_arrays = isinstance(dtype, type) and issubclass(dtype, ndarray)
    return not is_class_of_arrays and dtype is not None and np.dtype(dtype) in KERNEL_DTYPES


def _bridged(name: str) -> Callable[..., Any]:
    bridged = bridge.bridged(getattr(ndarray, name), bridge.cross)
    bridged.__name__ = name
    return bridged


def _as_its_function(name: str) -> Callable[..., Any]:
    """A method whose function of the same name and arguments fuses."""
    function, on_buffer = getattr(np, name), getattr(ndarray, name)

    def fused(self: NDArray, /, *args: Any, **kwargs: Any) -> Any:
        if self._node is not None and function in bridge.IMPLEMENTATIONS:
            return bridge.IMPLEMENTATIONS[function](self, *args, **kwargs)
        return bridge.call(on_buffer, (self, *args), kwargs)

    fused.__name__ = name
    return fused


def _part(name: str) -> property:
    function = getattr(np, name)

    def get(self: NDArray) -> Any:
        if self.dtype.kind == "c":
            return view_of(self, getattr(buffer_of(self), name))
        if name == "real" and self.dtype.kind != "O":
            return self
        return bridge.call(function, (self,), {})

    def set(self: NDArray, value: Any) -> None:
        if name == "imag" and self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        get(self)[...] = value

    return property(get, set, doc=getattr(ndarray, name).__doc__)


_ATTRIBUTES = {
    "T": lambda self: view_of(self, (buffer_of(self) if self._buffer is None else self._buffer).T),
    "mT": lambda self: view_of(self, buffer_of(self).mT),
}
for _name, _getter in _ATTRIBUTES.items():
    setattr(NDArray, _name, property(_getter, doc=getattr(ndarray, _name).__doc__))
for _name in ("real", "imag"):
    setattr(NDArray, _name, _part(_name))
for _name in ("reshape", "ravel", "transpose", "swapaxes", "squeeze"):
    like_numpys(_rearranging(_name))
for _name in ("round", "take", "repeat", "searchsorted"):
    like_numpys(_as_its_function(_name))
NDArray.conj = conjugate  # type: ignore[assignment]
for _name, _value in vars(ndarray).items():
    is_public = _name == "__contains__" or not _name.startswith("_")
    if is_public and callable(_value) and not hasattr(NDArray, _name):
        like_numpys(_bridged(_name))
