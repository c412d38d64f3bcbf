"""The one way to NumPy and CuPy for all that has no kernel: unwrap, call, wrap.

A function is taken to write to every argument and to keep it, unless `readers` lists it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import update_wrapper
from sys import getrefcount
from time import perf_counter
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays.devices import mixed_devices
from ndx.arrays.ndarray import (
    ArrayType,
    F,
    NDArray,
    adopt,
    borrow,
    buffer_of,
    lend,
    new,
    untracked,
    view_of,
)
from ndx.arrays.readers import reading_arguments
from ndx.engine.device import Buffer, Device
from ndx.engine.profiling import FALLBACK, OPEN, note
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES

ndarray = np.ndarray
# NumPy's function: ndx's own, which `np.f(x)` then runs. The routines fill it.
IMPLEMENTATIONS: dict[Any, Callable[..., Any]] = {}
PLAIN = frozenset(
    {int, float, bool, complex, str, type(None), slice, type, *np.sctypeDict.values()}
)
_SEQUENCES = (list, tuple, deque)
_MAX_NESTING = 64  # NumPy's limit on axes; it also ends a list that holds itself


class Crossing:
    """One call: which buffer stood for which array."""

    __slots__ = ("device", "given", "large")

    def __init__(self, device: Device) -> None:
        self.device = device
        self.given: list[tuple[NDArray, Buffer]] = []
        self.large = False

    def unwrap(self, value: Any, reading: bool, depth: int = 0) -> Any:
        kind = type(value)
        if kind is NDArray:
            buffer = value._data
            if value._node is not None:
                buffer = buffer_of(value) if reading else lend(value)
                self.large = True
                if value._data is None:
                    self.device = value.device
            self.given.append((value, buffer))
            return buffer
        if kind in _SEQUENCES:
            if depth < _MAX_NESTING and not PLAIN.issuperset(map(type, value)):
                before = len(self.given)
                items = [self.unwrap(item, reading, depth + 1) for item in value]
                return kind(items) if len(self.given) > before else value
        elif kind is ArrayType:
            return ndarray
        return value

    def check_devices(self, name: str) -> None:
        for array, buffer in self.given:
            if array.device is not self.device and (buffer.ndim or not array.device.is_host):
                raise mixed_devices(name, array.device, self.device)

    def wrap(self, box: Sequence[Any], place: int) -> Any:
        """Wrap `box[place]`. Passing it boxed makes its reference count mean something."""
        kind = type(box[place])
        if kind is self.device.array_type:
            unshared = getrefcount(box[place]) == 2
            return self.wrap_array(box[place], unshared)
        if kind is list or issubclass(kind, tuple):
            if PLAIN.issuperset(map(type, box[place])):
                return box[place]
            if getrefcount(box[place]) > 2:  # whoever holds the sequence holds its arrays
                box, place = [box[place], *box[place]], 0
            items = [self.wrap(box[place], i) for i in range(len(box[place]))]
            return kind._make(items) if hasattr(kind, "_make") else kind(items)
        return box[place]

    def wrap_array(self, result: Buffer, unshared: bool) -> NDArray:
        device = self.device
        if unshared and result.base is None and device.owns_memory(result):
            return adopt_if_plain(result, device)
        for array, buffer in self.given:
            if result is buffer:
                return array
        for array, buffer in self.given:
            if array._node is None:
                base = result.base
                if base is not None and (base is buffer or base is buffer.base):
                    return view_of(array, result)
            elif array.device is device and (view := _view_if_inside(array, result)) is not None:
                return view
        if unshared and _is_sole_view(result, device):
            return adopt_if_plain(result, device)
        return borrow(result, device)


def _is_gapless(buffer: Buffer) -> bool:
    if buffer.flags.c_contiguous:
        return True
    inner_last = sorted(range(buffer.ndim), key=buffer.strides.__getitem__, reverse=True)
    return bool(buffer.transpose(inner_last).flags.c_contiguous)


def adopt_if_plain(result: Buffer, device: Device) -> NDArray:
    if device.is_host and result.size * settings.COSTLIEST < settings.small:
        return untracked(result)
    plain = result.dtype in KERNEL_DTYPES and _is_gapless(result)
    return adopt(result, device) if plain else borrow(result, device)


def _is_sole_view(result: Buffer, device: Device) -> bool:
    """Whether the result is a reshaped or transposed temporary."""
    return (
        type(result.base) is device.array_type
        and getrefcount(result.base) == 2
        and device.owns_memory(result.base)
    )


def _view_if_inside(array: NDArray, result: Buffer) -> NDArray | None:
    device = array.device
    whole = buffer_of(array if array._base is None else array._base)
    offset = device.address(result) - device.address(whole)
    if not 0 <= offset < whole.nbytes:
        return None
    if not device.is_host:
        return view_of(array, result)
    # The result may hang on a lent buffer, which would keep the storage exposed.
    view = ndarray(result.shape, result.dtype, whole.ravel("K"), offset, result.strides)
    view.flags.writeable = result.flags.writeable
    if view.dtype.names:  # its elements are views too, which nothing would watch
        view = lend(view_of(array, view))
    return view_of(array, view)


def call(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    device: Device = CPU,
) -> Any:
    """Call a NumPy function, or its counterpart where the arguments are, or else on `device`."""
    crossing, out = Crossing(device), None
    unwrap, reading = crossing.unwrap, reading_arguments(function, len(args))
    if kwargs:
        out = kwargs.get("out")
        reading = 0 if kwargs.get("overwrite_input") else reading
        kwargs = {
            name: value if type(value) in PLAIN else unwrap(value, reading > 0 and name != "out")
            for name, value in kwargs.items()
        }
    raw = []
    for value in args:
        raw.append(value if type(value) in PLAIN else unwrap(value, len(raw) < reading))
    device = crossing.device
    if device is CPU and not OPEN:
        box = [function(*raw, **kwargs)]
    else:
        name = getattr(function, "__name__", type(function).__name__)
        crossing.check_devices(name)
        start = perf_counter()
        box = [device.call(function, raw, kwargs)]
        if any(buffer.size >= max(settings.small, 1) for _, buffer in crossing.given):
            note(FALLBACK, name, perf_counter() - start)
    if box[0] is out:
        return out
    if type(box[0]) is ndarray and not crossing.large and box[0].base is None:
        # The commonest case on small arrays, which is worth its own few lines.
        if getrefcount(box[0]) == 2 and box[0].size * settings.COSTLIEST < settings.small:
            array = new(NDArray)
            array._data = box[0]
            array._node = array._base = None
            return array
    return crossing.wrap(box, 0)


def implements(function: Any) -> Callable[[F], F]:
    """Declare ndx's own form of a NumPy function. It takes that one's name and documentation."""

    def declare(implementation: F) -> F:
        update_wrapper(implementation, function, ("__name__", "__qualname__", "__doc__"), ())
        implementation.__module__ = function.__module__.replace("numpy", "ndx", 1)
        IMPLEMENTATIONS[function] = implementation
        return implementation

    return declare


def delegate(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """`call`, unless another library's array takes the function over, with ndx's arrays intact."""
    for value in (*args, *kwargs.values()) if kwargs else args:
        kind = type(value)
        if kind is not NDArray and kind not in PLAIN:
            kinds = set(map(type, value)) if kind is list or kind is tuple else (kind,)
            if any(_overrides(each, "__array_function__") for each in kinds) and _dispatches(
                function
            ):
                return function(*args, **kwargs)
    return call(function, args, kwargs)


def _dispatches(function: Callable[..., Any]) -> bool:
    return type(function) is type(np.concatenate)


def is_duck_array(value: object, protocol: str) -> bool:
    """Whether `value` takes over NumPy's calls without being one of its arrays."""
    return _overrides(type(value), protocol)


def _overrides(kind: type, protocol: str) -> bool:
    return (
        kind not in PLAIN
        and kind is not NDArray
        and getattr(kind, protocol, None) is not None
        and not issubclass(kind, ndarray)
    )


def bridged(function: Callable[..., Any]) -> Callable[..., Any]:
    """ndx's form of a NumPy function that has no kernel."""

    def cross(*args: Any, **kwargs: Any) -> Any:
        return delegate(function, args, kwargs)

    return cross
