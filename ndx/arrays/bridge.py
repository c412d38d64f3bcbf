"""The one way to NumPy and CuPy for all that has no kernel: unwrap, call, wrap.

A function is taken to write to every argument and to keep it, unless `readers` lists it. Untracked
arrays need no such care, and take a short way.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import update_wrapper
from operator import is_
from sys import getrefcount
from time import perf_counter
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays.devices import DEFAULT, mixed_devices, resolve
from ndx.arrays.ndarray import (
    ArrayType,
    F,
    NDArray,
    adopt,
    borrow,
    buffer_of,
    expose,
    lend,
    new,
    untracked,
    view_of,
)
from ndx.arrays.readers import reading_arguments
from ndx.engine.device import Buffer, Device
from ndx.engine.graph import dense_layout
from ndx.engine.profiling import FALLBACK, OPEN, note
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES
from ndx.shapes.interception import active_trace

ndarray = np.ndarray
Way = Callable[[Any, Sequence[Any], dict[str, Any], Device], Any]
# NumPy's function: ndx's own, which `np.f(x)` then runs. The routines fill it.
IMPLEMENTATIONS: dict[Any, Callable[..., Any]] = {}
# What holds no array.
PLAIN = frozenset(
    {int, float, bool, complex, str, type(None), type(...), slice, range, type}
    | {kind for scalar in np.sctypeDict.values() for kind in (scalar, type(np.dtype(scalar)))}
)
_AS_IT_IS = PLAIN | {ndarray}
_Dispatcher: Any = type(np.concatenate)  # a function that offers its calls to `__array_function__`
_PRODUCTS = (np.matmul, np.dot, ndarray.dot)
POOLED_PRODUCT = 1 << 17  # elements
_SEQUENCES = (list, tuple, deque)
_MAX_NESTING = 64  # NumPy's limit on axes; it also ends a list that holds itself


class Crossing:
    """One call: which buffer stood for which array."""

    __slots__ = ("device", "given", "host", "needs_dispatch")

    def __init__(self, device: Device) -> None:
        self.device = device
        self.given: list[tuple[NDArray, Buffer]] = []
        self.needs_dispatch = False  # to an argument's override, or to refuse an iterator
        self.host = False  # one of NumPy's arrays was given

    def unwrap(self, value: Any, reading: bool, depth: int = 0) -> Any:
        kind = type(value)
        if kind is NDArray:
            buffer = value._buffer
            if value._node is not None:
                buffer = buffer_of(value) if reading else lend(value)
                if value._buffer is None:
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
        elif kind is ndarray and value.ndim:
            self.host = True
        elif kind not in _AS_IT_IS and (
            hasattr(kind, "__array_function__") or hasattr(kind, "__next__")
        ):
            self.needs_dispatch = True
        return value

    def check_devices(self, name: str) -> None:
        for array, buffer in self.given:
            if array.device is not self.device and (buffer.ndim or not array.device.is_host):
                raise mixed_devices(name, array.device, self.device)
        if self.host and self.given and not self.device.is_host:
            raise mixed_devices(name, CPU, self.device)

    def was_work(self, result: Any) -> bool:
        """Whether the call had large arrays, and did more than make a new view of one."""
        is_view = type(result) is NDArray and result._base is not None
        if is_view and all(result is not array for array, _ in self.given):
            return False
        return any(buffer.size >= max(settings.small, 1) for _, buffer in self.given)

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
        if result.dtype.hasobject:  # a ragged list's arrays are now its elements
            for array, _ in self.given:
                expose(array)
        fresh = unshared and result.base is None and device.owns_memory(result)
        if fresh and device.is_host:  # some of CuPy's views have no base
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
        if fresh or (unshared and _is_sole_view(result, device)):
            return adopt_if_plain(result, device)
        return borrow(result, device)


def _is_gapless(buffer: Buffer) -> bool:
    if buffer.flags.c_contiguous:
        return True
    inner_last = sorted(range(buffer.ndim), key=buffer.strides.__getitem__, reverse=True)
    return bool(buffer.transpose(inner_last).flags.c_contiguous)


def adopt_if_plain(result: Buffer, device: Device) -> NDArray:
    if device.is_host and result.size < settings.small:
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
    if not device.is_host or result.flags.writeable > whole.flags.writeable:
        return view_of(array, result)
    # The result may hang on a lent buffer, which would keep the storage exposed.
    view = ndarray(result.shape, result.dtype, whole.ravel("K"), offset, result.strides)
    view.flags.writeable = result.flags.writeable
    if view.dtype.names:  # its elements are views too, which nothing would watch
        view = lend(view_of(array, view))
    return view_of(array, view)


def _room_for_product(factors: list[Any]) -> NDArray | None:
    """Memory from the pool for a large product of matrices: fresh pages can cost a third of it."""
    if len(factors) != 2 or not all(type(each) is ndarray and each.ndim == 2 for each in factors):
        return None
    a, b = factors
    shape = len(a), b.shape[1]
    if a.dtype != b.dtype or a.dtype.char not in "fd" or a.shape[1] != len(b):
        return None
    if not a.dtype.isnative or math.prod(shape) < POOLED_PRODUCT:
        return None
    return adopt(CPU.allocate(dense_layout(shape, a.dtype, (0, 1), CPU))[0], CPU)


def _converted(value: Any) -> Any:
    """`value`, with the result of each `__array__` that gives an NDArray, which NumPy refuses."""
    kind = type(value)
    if kind in _SEQUENCES:
        items = [*map(_converted, value)]
        return value if all(map(is_, items, value)) else kind(items)
    if isinstance(value, ndarray) or not hasattr(kind, "__array__"):
        return value
    return array if type(array := value.__array__()) is NDArray else value


def cross(function: Any, args: Sequence[Any], kwargs: dict[str, Any], device: Device) -> Any:
    """`call`, for any arguments."""
    if (trace := active_trace.get()) and trace.claims(*args, *kwargs.values()):
        return trace.call(function, args, kwargs)
    crossing, out = Crossing(device), None
    unwrap, reading = crossing.unwrap, reading_arguments(function, len(args))
    if kwargs:
        out = kwargs.get("out")
        reading = 0 if kwargs.get("overwrite_input") else reading
        kwargs = {
            name: value if type(value) in PLAIN else unwrap(value, reading > 0 and name != "out")
            for name, value in kwargs.items()
        }
    raw: list[Any] = []
    for value in args:
        raw.append(value if type(value) in PLAIN else unwrap(value, len(raw) < reading))
    device = crossing.device
    if function in _PRODUCTS and not kwargs and (room := _room_for_product(raw)) is not None:
        kwargs = {"out": unwrap(room, True)}
    if device is CPU and type(function) is _Dispatcher and not crossing.needs_dispatch:
        # An NDArray in an object array, say, would be handed the call again and again.
        function, name = function.__wrapped__, function.__name__
    else:
        name = getattr(function, "__name__", type(function).__name__)
    if device is CPU and not OPEN:
        try:
            box = [function(*raw, **kwargs)]
        except ValueError as error:
            if "not producing an array" not in str(error) or (own := _converted(args)) is args:
                raise
            return cross(function, own, kwargs, device)
        return out if box[0] is out else crossing.wrap(box, 0)
    crossing.check_devices(name)
    start = perf_counter()
    box = [device.call(function, raw, kwargs)]
    seconds = perf_counter() - start
    result = out if box[0] is out else crossing.wrap(box, 0)
    if OPEN and crossing.was_work(result):
        note(FALLBACK, name, seconds)
    return result


def call(
    function: Any,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    device: Device = CPU,
    long_way: Way = cross,
) -> Any:
    """Call a NumPy function, or its counterpart where the arguments are, or else on `device`.

    This is the short way, for untracked arrays. It leaves all other calls to `long_way`.
    """
    if device is not CPU or OPEN:
        return long_way(function, args, kwargs, device)
    raw = []
    for value in args:
        kind = type(value)
        if kind is NDArray:
            if value._node is not None:
                return long_way(function, args, kwargs, device)
            value = value._buffer
        elif kind not in _AS_IT_IS and (value := _untracked(value)) is _OTHER:
            return long_way(function, args, kwargs, device)
        raw.append(value)
    bare = function.__wrapped__ if type(function) is _Dispatcher else function
    if not kwargs:
        return _wrapped(bare(*raw), args, kwargs)
    options = kwargs
    for name, value in kwargs.items():
        if type(value) not in PLAIN:
            if name == "out" or (value := _untracked(value)) is _OTHER:
                return long_way(function, args, kwargs, device)
            options = {**options, name: value}
    return _wrapped(bare(*raw, **options), args, kwargs)


def _wrapped(result: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Wrap what the short way gives. Pass it as a temporary, since its references are counted."""
    kind = type(result)
    if kind is ndarray:
        if result.base is None and getrefcount(result) == 2 and result.size < settings.small:
            array = new(NDArray)
            array._buffer = result
            array._node = array._base = None
            return array
        if args and type(first := args[0]) is NDArray:
            given = first._buffer
            if result is given:
                return first
            if result.base is given or (result.base is given.base is not None):
                return view_of(first, result)
    elif kind in PLAIN:
        return result
    elif kind is tuple and getrefcount(result) == 2 and _are_new_and_small(result):
        return tuple(map(untracked, result))
    crossing, box = Crossing(CPU), [result]
    del result
    for value in (*args, *kwargs.values()) if kwargs else args:
        if type(value) is NDArray:
            crossing.given.append((value, value._buffer))
        elif type(value) not in _AS_IT_IS:
            crossing.unwrap(value, True)
    return crossing.wrap(box, 0)


def _are_new_and_small(results: tuple[Any, ...]) -> bool:
    for result in results:
        if type(result) is not ndarray or result.size >= settings.small or getrefcount(result) > 3:
            return False
        # One that views an argument would lose its `base`, but `nonzero`'s view a temporary.
        if result.base is not None and getrefcount(result.base) > 1 + len(results):
            return False
    return True


_OTHER = object()


def _untracked(value: Any, depth: int = 0) -> Any:
    """`value` unwrapped, or `_OTHER` unless it is made of untracked arrays and plain values."""
    kind = type(value)
    if kind is tuple or kind is list:
        if depth == _MAX_NESTING:
            return _OTHER
        if len(value) > 8 and PLAIN.issuperset(map(type, value)):
            return value
        items, changed = [], False
        for item in value:
            if type(item) is NDArray and item._node is None:
                item, changed = item._buffer, True
            elif type(item) not in _AS_IT_IS:
                given, item = item, _untracked(item, depth + 1)
                if item is _OTHER:
                    return _OTHER
                changed = changed or item is not given
            items.append(item)
        return (items if kind is list else tuple(items)) if changed else value
    if kind is NDArray:
        return value._buffer if value._node is None else _OTHER
    return value if kind in _AS_IT_IS else _OTHER


def implements(function: Any) -> Callable[[F], F]:
    """Declare ndx's own form of a NumPy function. It takes that one's name and documentation."""

    def declare(implementation: F) -> F:
        update_wrapper(implementation, function, ("__name__", "__qualname__", "__doc__"), ())
        implementation.__module__ = str(function.__module__).replace("numpy", "ndx", 1)
        IMPLEMENTATIONS[function] = implementation
        return implementation

    return declare


_ON_OFFER: ContextVar[Any] = ContextVar("ndx.arrays.on_offer", default=None)


def offer(
    function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], device: Device
) -> Any:
    """`cross`, unless another library's array takes the function over, with ndx's arrays intact."""
    if type(function) is _Dispatcher and not active_trace.get():
        values = (*args, *kwargs.values()) if kwargs else args
        for value in values:
            kind = type(value)
            if kind is not NDArray and kind not in _AS_IT_IS and _holds_duck_array(value):
                # The call comes back if NumPy does not dispatch on that argument.
                if _ON_OFFER.get() == (this_call := (function, *map(id, values))):
                    break
                token = _ON_OFFER.set(this_call)
                try:
                    return function(*args, **kwargs)
                finally:
                    _ON_OFFER.reset(token)
    return cross(function, args, kwargs, device)


def delegate(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """`call`, for a public function, which another library's array may take over."""
    return call(function, args, kwargs, CPU, offer)


def bridged(function: Any, long_way: Way = offer) -> Callable[..., Any]:
    """ndx's form of a NumPy function or method."""
    bare = function.__wrapped__ if type(function) is _Dispatcher else function

    def through_the_bridge(*args: Any, **kwargs: Any) -> Any:
        # The commonest calls, `f(a)` and `f(a, b)`, are much quicker without `call`'s loops.
        if args and type(a := args[0]) is NDArray and a._node is None and not (kwargs or OPEN):
            if len(args) == 1:
                return _wrapped(bare(a._buffer), args, kwargs)
            if len(args) == 2:
                if type(b := args[1]) is NDArray and b._node is None:
                    return _wrapped(bare(a._buffer, b._buffer), args, kwargs)
                if type(b) in PLAIN:
                    return _wrapped(bare(a._buffer, b), args, kwargs)
        if DEFAULT.get() != "cpu":
            return call_on_default_device(function, args, kwargs, long_way)
        return call(function, args, kwargs, CPU, long_way)

    return through_the_bridge


def call_on_default_device(
    function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], long_way: Way = cross
) -> Any:
    """`call`, with the result on the default device if no array was given."""
    if DEFAULT.get() == "cpu" or active_trace.get() or _holds_array((*args, *kwargs.values())):
        return call(function, args, kwargs, CPU, long_way)
    device = resolve(None)
    return Crossing(device).wrap([device.create(function, args, kwargs)], 0)


def _holds_array(value: Any, depth: int = 0) -> bool:
    if type(value) not in _SEQUENCES:
        return type(value) not in PLAIN and hasattr(type(value), "__array__")
    return depth < _MAX_NESTING and any(_holds_array(item, depth + 1) for item in value)


def _holds_duck_array(value: Any) -> bool:
    if type(value) in _SEQUENCES:
        kinds = set(map(type, value))
        if not kinds.isdisjoint(_SEQUENCES):  # as `block` takes them
            kinds.update(*(map(type, item) for item in value if type(item) in _SEQUENCES))
        return any(_overrides(kind, "__array_function__") for kind in kinds)
    return _overrides(type(value), "__array_function__")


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
