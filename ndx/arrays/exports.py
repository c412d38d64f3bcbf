"""The ways in which other code gets at an array's memory or its values."""

from collections.abc import Callable, Iterator
from importlib import import_module
from operator import attrgetter, methodcaller
from types import ModuleType
from typing import Any

import numpy as np

from ndx.arrays.devices import resolve
from ndx.arrays.ndarray import (
    NDArray,
    adopt,
    buffer_of,
    expose,
    host_values,
    lend,
    method,
    writable,
)
from ndx.engine.graph import pin
from ndx.kernels.device import Holder
from ndx.ops import KERNEL_DTYPES

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


@method
def __array_namespace__(self: NDArray, /, *, api_version: str | None = None) -> ModuleType:
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(
            f"Version {api_version!r} of the Array API Standard is not supported: "
            f"ndx has {', '.join(API_VERSIONS)}."
        )
    return import_module("ndx.array_api")


@method
def to_numpy(self: NDArray) -> np.ndarray:
    """The NumPy array that shares this one's memory, or a copy of an array on a GPU."""
    return lend(self) if self.device.is_host else host_values(self)


@method
def to_device(self: NDArray, device: Any, /, *, stream: Any = None) -> NDArray:
    """A copy on `device`, or the array itself if it is there already."""
    if stream is not None:
        raise ValueError("The stream argument in to_device() is not supported")
    target = resolve(device)
    return self if target is self.device else adopt(target.from_host(host_values(self)), target)


@method
def __array__(self: NDArray, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
    if copy is False and not self.device.is_host:
        raise ValueError(f"an array on {self.device} cannot become a NumPy array without a copy")
    return np.array(host_values(self) if copy else to_numpy(self), dtype, copy=copy)


def _check_interface(self: NDArray) -> None:
    """NumPy's two interfaces lose a datetime's unit and more: other dtypes take `__array__`."""
    data = self._buffer
    dtype = self._node.layout.dtype if data is None else data.dtype
    if data is None and not self._node.layout.device.is_host:
        raise AttributeError("an array on a GPU has no interface for the host")
    if dtype not in KERNEL_DTYPES or dtype.metadata:
        raise AttributeError(f"an array of {dtype} has no interface but __array__")


def _described_by_capsule(self: NDArray) -> Any:
    _check_interface(self)
    if (node := self._node) is None:
        return self._buffer.__array_struct__
    held = pin(node.storage)
    holder = writable(self).view(Holder)  # `lend` in short, as the capsule keeps this very array
    holder.pin = held
    return holder.__array_struct__


def _described_by_address(self: NDArray) -> dict[str, Any]:
    _check_interface(self)
    # Given no strides, Pillow asks for the buffer protocol, which Python 3.11 cannot offer.
    return expose(self).__array_interface__ | {"strides": self.strides}


def _cuda_array_interface(self: NDArray) -> dict[str, Any]:
    if self.device.is_host:
        raise AttributeError("an array on the CPU has no __cuda_array_interface__")
    return dict(self.device.call(attrgetter("__cuda_array_interface__"), (expose(self),), {}))


@method
def __buffer__(self: NDArray, flags: int) -> memoryview:
    if not self.device.is_host or self.dtype.names or self.dtype.metadata:
        raise BufferError(f"an array of {self.dtype} on {self.device} offers no buffer: use .data")
    return memoryview(lend(self))


@method
def __dlpack__(
    self: NDArray,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if any(stride < 0 for stride in self.strides):  # they abort PyTorch
        if copy is False:
            raise BufferError("an array with negative strides can be exported only as a copy")
        self = self.copy()
    if copy and not self.device.is_host and not dl_device:
        self, copy = self.copy(), None  # CuPy copies only to the host
    options = {"stream": stream, "max_version": max_version, "dl_device": dl_device, "copy": copy}
    # On its own GPU, CuPy makes the consumer's stream wait for the one that ndx launches on.
    return self.device.call(methodcaller("__dlpack__", **options), (lend(self),), {})


@method
def __dlpack_device__(self: NDArray) -> tuple[int, int]:
    return buffer_of(self).__dlpack_device__()


@method
def __iter__(self: NDArray) -> Iterator[Any]:
    if self.ndim == 0:
        raise TypeError("iteration over a 0-d array")
    if self.ndim == 1 and self.device.is_host:
        return iter(buffer_of(self))
    return map(self.__getitem__, range(len(self)))


@method
def __repr__(self: NDArray) -> str:
    text = repr(host_values(self))
    return text if self.device.is_host else f"{text[:-1]}, device={str(self.device)!r})"


@method
def __round__(self: NDArray, ndigits: int | None = None) -> Any:
    """For the 0-d arrays that stand where NumPy has a scalar."""
    if self.ndim:
        raise TypeError("type numpy.ndarray doesn't define __round__ method")
    scalar: Any = host_values(self)[()]
    return round(scalar, ndigits)


def _of_host_values(name: str) -> Callable[..., Any]:
    function = getattr(np.ndarray, name)

    def read(self: NDArray, *args: Any, **kwargs: Any) -> Any:
        data = self._buffer
        return function(host_values(self) if data is None else data, *args, **kwargs)

    read.__name__, read.__qualname__, read.__doc__ = name, f"NDArray.{name}", function.__doc__
    return read


def _bytes(self: NDArray) -> bytes:
    return bytes(host_values(self))


_ATTRIBUTES: dict[str, Any] = {
    "__array_struct__": property(_described_by_capsule),
    "__array_interface__": property(_described_by_address),
    "__cuda_array_interface__": property(_cuda_array_interface),
    "__array_priority__": 0.0,
    "__bytes__": _bytes,
    "data": property(lambda self: lend(self).data, doc=np.ndarray.data.__doc__),
    "ctypes": property(lambda self: expose(self).ctypes, doc=np.ndarray.ctypes.__doc__),
}
_READS = (
    "__bool__ __int__ __float__ __complex__ __index__ __str__ __format__ item tolist tobytes tofile"
)
_ATTRIBUTES |= {name: _of_host_values(name) for name in _READS.split()}
for _name, _value in _ATTRIBUTES.items():
    setattr(NDArray, _name, _value)
