"""The array class, and the three states that an array can be in.

    state      `_buffer`                `_node`
    untracked  a NumPy array            None: it is small, or others may write to it
    stored     its buffer, on the CPU   a node of the same storage
    pending    None                     the node that will hold it

Only tracked memory can have readers that wait. An operation copies a small untracked operand, and
runs at once on a large one.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import update_wrapper
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import ref

import numpy as np

from ndx import settings
from ndx.arrays.subclassing import ArrayType
from ndx.engine.device import Buffer, Device
from ndx.engine.evaluation import evaluate, flush
from ndx.engine.graph import Node, pin, pin_for_good, stored
from ndx.kernels.device import CPU

F = TypeVar("F", bound=Callable[..., Any])
if TYPE_CHECKING:
    Base = np.ndarray[Any, Any]  # editors then know every method, as those of NumPy's class
else:
    Base = object


class NDArray(Base, metaclass=ArrayType):
    """An n-dimensional array with the methods and the answers of `numpy.ndarray`.

    Operations on a large one are recorded, and run fused into kernels when a value is needed.
    """

    __slots__ = ("__weakref__", "_base", "_buffer", "_node")
    __module__ = "ndx"
    __hash__ = None

    _buffer: Any  # not `_data`, which `numpy.ma` would take for a masked array's values
    _node: Any
    _base: NDArray | None  # the array whose memory this is a view of

    if TYPE_CHECKING:

        def to_numpy(self) -> np.ndarray: ...
        def to_device(self, device: Any, /, *, stream: Any = None) -> NDArray: ...

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is not NDArray:
            return np.ndarray.__new__(cls, *args, **kwargs)
        from ndx.arrays.bridge import call

        return call(np.ndarray, args, kwargs)

    # pandas takes any other mask for a list of labels, and silently picks the wrong rows.
    __class__ = property(lambda self: np.ndarray)
    # With this, pandas calls `to_numpy` before it keeps an array or hands it to compiled code.
    _typ = "npy_extension"
    __class_getitem__ = np.ndarray.__class_getitem__

    @property
    def shape(self) -> Any:
        """The size of each axis."""
        data = self._buffer
        return self._node.layout.shape if data is None else data.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        reinterpret(self, "shape", shape)

    @property
    def dtype(self) -> Any:
        """The type of the elements."""
        data = self._buffer
        return self._node.layout.dtype if data is None else data.dtype

    @dtype.setter
    def dtype(self, dtype: Any) -> None:
        reinterpret(self, "dtype", dtype)

    @property
    def strides(self) -> Any:
        """The bytes from one element to the next, along each axis."""
        data = self._buffer
        return self._node.layout.strides if data is None else data.strides

    @strides.setter
    def strides(self, strides: Any) -> None:
        reinterpret(self, "strides", strides)

    @property
    def size(self) -> int:
        """The number of elements."""
        data = self._buffer
        return self._node.layout.size if data is None else data.size

    @property
    def ndim(self) -> int:
        """The number of axes."""
        data = self._buffer
        return len(self._node.layout.shape) if data is None else data.ndim

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all elements."""
        return self.size * self.dtype.itemsize

    @property
    def device(self) -> Any:
        """Where the elements are: "cpu", or "cuda:0" and so on."""
        return self._node.layout.device if self._buffer is None else CPU

    def __len__(self) -> int:
        data = self._buffer
        if data is not None:
            return len(data)
        if shape := self._node.layout.shape:
            return shape[0]
        raise TypeError("len() of unsized object")


new = object.__new__


def method(function: F) -> F:
    """Make the function a method of NDArray too."""
    setattr(NDArray, function.__name__, function)
    return function


def like_numpys(function: F) -> F:
    """`method`, with the documentation and the signature of NumPy's method of that name."""
    update_wrapper(function, getattr(np.ndarray, function.__name__), ("__doc__",), ())
    function.__qualname__ = f"NDArray.{function.__name__}"
    return method(function)


def untracked(data: np.ndarray) -> NDArray:
    array = new(NDArray)
    array._buffer = data
    array._node = array._base = None
    return array


def as_operand(array: Any) -> Any:
    """An NDArray as it is, and one of NumPy's as an untracked one."""
    return array if type(array) is NDArray else untracked(array)


def owner_of(node: Node) -> NDArray:
    """The user's array for a node with a storage of its own."""
    array = new(NDArray)
    array._buffer = array._base = None
    array._node = node
    node.storage.owner = ref(array)
    return array


def adopt(buffer: Buffer, device: Device) -> NDArray:
    """An array for a gapless buffer that nobody else can reach."""
    if not device.is_host:
        return owner_of(stored(buffer, device))
    if buffer.size < settings.small:
        return untracked(buffer)
    array = owner_of(stored(buffer, device))
    array._buffer = buffer
    return array


def borrow(buffer: Buffer, device: Device) -> NDArray:
    """An array for memory that others may write to at any time."""
    if device.is_host:
        return untracked(buffer)
    node = stored(buffer, device)
    pin_for_good(node.storage)
    return owner_of(node)


def view_of(source: NDArray, buffer: Buffer) -> NDArray:
    """An array for `buffer`, which lies in the memory of the stored `source`."""
    array = new(NDArray)
    base, node = source._base, source._node
    array._base = source if base is None else base
    if type(buffer) is np.ndarray:
        array._buffer, array._node = buffer, node
    else:
        array._buffer, array._node = None, stored(buffer, node.layout.device, node.storage)
    return array


def buffer_of(array: NDArray) -> Buffer:
    """The array's values, computed now if need be. Only read them, and do not keep them."""
    data = array._buffer
    if data is not None:
        return data
    node = array._node
    if node.args is not None:
        evaluate(node)
    if node.layout.device.is_host:
        array._buffer = node.buffer
    return node.buffer


def host_values(array: NDArray) -> np.ndarray:
    """`buffer_of`, or a copy of it if it is on a GPU."""
    data = array._buffer
    return array._node.layout.device.to_host(buffer_of(array)) if data is None else data


def writable(array: NDArray) -> Buffer:
    """`buffer_of`, for a write that happens now."""
    if (node := array._node) is not None and node.storage.readers:
        flush(node.storage)  # first, as a pending array can share its readers' kernel
    return buffer_of(array)


def lend(array: NDArray) -> Buffer:
    """`buffer_of`, for code that may keep it and write to it whenever it likes."""
    if (node := array._node) is None:
        return array._buffer
    held = pin(node.storage)
    return node.layout.device.lend(writable(array), held)


def expose(array: NDArray) -> Buffer:
    """`lend`, for code that takes only the address, so that its hold cannot be watched."""
    if array._node is not None:
        pin_for_good(array._node.storage)
    return writable(array)


def node_of(array: NDArray) -> Node:
    """The node that an operation records as its operand."""
    node, data = array._node, array._buffer
    if node is None:
        return snapshot(data)
    if data is not None and node.buffer is not data:
        node = array._node = stored(data, CPU, node.storage)
    return node


def snapshot(data: np.ndarray) -> Node:
    """A node for an untracked buffer: a private copy if it is small, or else an exposed one."""
    if data.size < settings.small and (data.flags.forc or data.ndim == 1):
        return stored(data.copy("K"), CPU)
    node = stored(data, CPU)
    pin_for_good(node.storage)
    return node


def become(array: NDArray, other: NDArray) -> None:
    """Give `array` the memory of `other`, which is new or a view of it, and is dropped."""
    node = other._node
    if other._base is None:
        array._base = None
        if node is not None:
            node.storage.owner = ref(array)
    array._buffer, array._node = other._buffer, node


def reinterpret(array: NDArray, attribute: str, value: Any) -> None:
    """Set an attribute that changes how the same memory is read."""
    if array._node is None:
        setattr(array._buffer, attribute, value)
        return
    buffer = (buffer_of(array) if attribute == "shape" else expose(array)).view()
    if array.device.is_host:
        setattr(buffer, attribute, value)
    else:  # NumPy works out the new layout, over memory that is never read
        twin = np.lib.stride_tricks.as_strided(np.empty(1, array.dtype), array.shape, array.strides)
        setattr(twin, attribute, value)
        buffer = array.device.array_type(twin.shape, twin.dtype, buffer.data, twin.strides)
    become(array, view_of(array, buffer))
    if attribute != "shape" and array._buffer is not None:
        array._node = None  # its new dtype may have no kernels, and its new strides gaps
