"""What an array says of its memory (`flags`, `base`, `flat`), and the ways to change that."""

from collections.abc import Iterator
from functools import lru_cache
from sys import getrefcount
from typing import Any

import numpy as np

from ndx.arrays import bridge
from ndx.arrays.ndarray import (
    NDArray,
    adopt,
    become,
    buffer_of,
    host_values,
    lend,
    like_numpys,
    method,
    node_of,
    untracked,
    view_of,
)
from ndx.engine.graph import REMEMBERED, Layout

_OWNDATA = 4  # its bit in `flags.num`
_SOLE_NAME = 3  # references to `self` in a method: one name, the argument and `getrefcount`'s own


@lru_cache(REMEMBERED)
def _never_read(layout: Layout) -> np.ndarray:
    return np.lib.stride_tricks.as_strided(np.empty(1, layout.dtype), layout.shape, layout.strides)


class Flags:
    """`flags` of a tracked array. Reading them computes nothing, and does not show the pool."""

    __slots__ = ("_array",)
    _array: NDArray

    def __init__(self, array: NDArray) -> None:
        object.__setattr__(self, "_array", array)

    def _numpys(self) -> Any:
        array = self._array
        data = _never_read(node_of(array).layout) if array._buffer is None else array._buffer
        return data.flags

    @property
    def owndata(self) -> bool:
        return self._array._base is None

    @property
    def num(self) -> int:
        return self._numpys().num & ~_OWNDATA | _OWNDATA * self.owndata

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numpys(), name)

    def __getitem__(self, key: str) -> bool:
        return self.owndata if key in ("O", "OWNDATA") else self._numpys()[key]

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_settable(self._array, name == "writeable" and value).flags, name, value)

    def __setitem__(self, key: Any, value: Any) -> None:
        _settable(self._array, key in ("W", "WRITEABLE") and value).flags[key] = value

    def __eq__(self, other: object) -> bool:
        return self.num == getattr(other, "num", None)

    def __dir__(self) -> list[str]:
        return dir(self._numpys())

    def __repr__(self) -> str:
        flags = self._numpys()
        return repr(flags).replace(f"OWNDATA : {flags.owndata}", f"OWNDATA : {self.owndata}")


def _settable(array: NDArray, to_write: Any) -> np.ndarray:
    """The NumPy array that holds the flags. A GPU has none, so there they are set on a stand-in."""
    if to_write and array._base is not None and not array._base.flags.writeable:
        raise ValueError("cannot set WRITEABLE flag to True of this array")
    return buffer_of(array) if array.device.is_host else _never_read(array._node.layout).view()


@like_numpys
def setflags(self: NDArray, write: Any = None, align: Any = None, uic: Any = None) -> None:
    _settable(self, write).setflags(write=write, align=align, uic=uic)


@like_numpys
def resize(self: NDArray, *shape: Any, refcheck: bool = True) -> None:
    if self._node is None:
        return self._buffer.resize(*shape, refcheck=refcheck)
    if not self.flags.forc:
        raise ValueError("resize only works on single-segment arrays")
    resized = host_values(self).copy("A")
    resized.resize(*shape, refcheck=False)
    if resized.size == self.size:
        order = "F" if self.flags.fnc else "C"
        return become(self, view_of(self, buffer_of(self).reshape(resized.shape, order=order)))
    if self._base is not None:
        raise ValueError("cannot resize this array: it does not own its data")
    if refcheck and (getrefcount(self) > _SOLE_NAME or self._node.storage.pin() is not None):
        raise ValueError(
            "cannot resize an array that references or is referenced\nby another array in this "
            "way.\nUse the np.resize function or refcheck=False"
        )
    return become(self, adopt(self.device.from_host(resized), self.device))


class FlatIterator:
    """`flat`: NumPy's iterator over the array's memory, taking and giving NDArrays."""

    __slots__ = ("_iterator", "base")
    __class__ = property(lambda self: np.flatiter)

    def __init__(self, array: NDArray) -> None:
        self.base = array
        self._iterator = lend(array).flat

    def _wrapped(self, found: Any) -> Any:
        device = self.base.device
        return bridge.adopt_if_plain(found, device) if type(found) is device.array_type else found

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_iterator"), name)

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return self._iterator if self.base.device.is_host else map(self._wrapped, self._iterator)

    def __next__(self) -> Any:
        return self._wrapped(next(self._iterator))

    def __getitem__(self, index: Any) -> Any:
        found = self._iterator[_unwrapped(index)]
        return found if type(found) in bridge.PLAIN else self._wrapped(found)

    def __setitem__(self, index: Any, value: Any) -> None:
        self._iterator[_unwrapped(index)] = _unwrapped(value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.base.to_numpy().flat, dtype, copy=copy)

    def copy(self) -> Any:
        """A copy of the elements, along one axis."""
        return self.base.flatten()


def _unwrapped(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_unwrapped, value))
    return lend(value) if type(value) is NDArray else value


def _comparing(name: str) -> Any:
    return lambda self, other: getattr(self.copy(), name)(other)


def _set_flat(self: NDArray, value: Any) -> None:
    lend(self).flat[:] = _unwrapped(value)


def _flags(self: NDArray) -> Any:
    return self._buffer.flags if self._node is None else Flags(self)


def _base(self: NDArray) -> Any:
    return self._buffer.base if self._base is self._node is None else self._base


@method
def __sizeof__(self: NDArray) -> int:
    owned = self.nbytes if self.device.is_host and self.flags.owndata else 0
    return object.__sizeof__(self) + owned


@method
def __dir__(self: NDArray) -> list[str]:
    return dir(NDArray)  # by default, it would follow `__class__`


@method
def __array_wrap__(
    self: NDArray, array: Any, context: Any = None, return_scalar: bool = False, /
) -> Any:
    wrapped = array if type(array) is NDArray else untracked(np.asarray(array))
    return wrapped[()] if return_scalar and not wrapped.ndim else wrapped


@method
def __array_finalize__(self: NDArray, source: Any, /) -> None:
    """Only subclasses have anything to do."""


for _name in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(FlatIterator, _name, _comparing(_name))
_ACCESSORS: dict[str, tuple[Any, Any]] = {
    "flags": (_flags, None),
    "base": (_base, None),
    "flat": (FlatIterator, _set_flat),
}
for _name, (_get, _set) in _ACCESSORS.items():
    setattr(NDArray, _name, property(_get, _set, doc=getattr(np.ndarray, _name).__doc__))
