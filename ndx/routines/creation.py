"""New arrays. A large constant takes no memory until something needs it stored."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge
from ndx.arrays.devices import DEFAULT, default_device, device_for
from ndx.arrays.dispatch import SCALARS, constant
from ndx.arrays.ndarray import NDArray, new
from ndx.arrays.ufuncs import is_dtype_class
from ndx.engine.device import Device
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES
from ndx.routines.composing import allocate, fuses, order_of
from ndx.shapes.interception import active_trace
from ndx.shapes.layout import named_order

UNTOUCHED_BYTES = 256 << 20  # larger arrays come from the system, and cost nothing until used
_UNSET = object()  # the value of `empty`


def _sizes(shape: Any) -> tuple[int, ...]:
    """The shape as a tuple, which is empty for one that NumPy must judge."""
    try:
        sizes = tuple(shape) if np.iterable(shape) else (shape,)
        return () if bool in map(type, sizes) else tuple(map(operator.index, sizes))
    except TypeError:
        return ()


def _large(
    sizes: tuple[int, ...], value: Any, dtype: Any, axes: tuple[int, ...], device: Device
) -> NDArray | None:
    """A pending constant or pooled memory, or None where NumPy does better or must raise."""
    size = math.prod(sizes)
    if not sizes or min(sizes) <= 0 or (device.is_host and size < settings.small):
        return None
    element = np.zeros(1, dtype) if value is _UNSET else np.full(1, value, dtype)
    if element.dtype not in KERNEL_DTYPES or element.ndim != 1 or element.dtype.metadata:
        return None
    is_huge = device.is_host and size * element.itemsize > UNTOUCHED_BYTES
    if is_huge and (not element.view("u1").any() or size * element.itemsize > device.memory):
        return None
    if value is _UNSET:
        return allocate(sizes, element.dtype, device, axes)
    return constant(element.item(), sizes, element.dtype, axes, device)


def _create(
    function: Any, args: tuple[Any, ...], value: Any, order: Any, device: Any, like: Any
) -> Any:
    """`args` begin with the shape and end with the dtype."""
    if like is not None and type(like) not in (NDArray, np.ndarray):
        return function(*args, order, like=like)
    dtype = args[-1]
    device = like.device if device is None and like is not None else device
    place = device_for(device, dtype, 0 if value is _UNSET else value)
    if order in ("C", "F") and (value is _UNSET or type(value) in SCALARS):
        sizes = _sizes(args[0])
        axes = named_order(order, len(sizes))
        dtype = float if dtype is None and function is not np.full else dtype
        if (result := _large(sizes, value, dtype, axes, place)) is not None:
            return result
    return bridge.call(function, (*args, order), {}, place)


def _is_small(shape: Any) -> bool:
    """A quick test, which is false of every unusual shape."""
    elements = 1
    for size in shape if type(shape) is tuple else (shape,):
        if type(size) is not int:
            return False
        elements *= size
    return elements < settings.small


def _filling(function: Any, value: Any) -> Callable[..., Any]:
    def fill(
        shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
    ) -> Any:
        if (trace := active_trace.get()) and (trace.claims_creation() or trace.claims(shape)):
            return trace.call(function, (shape, dtype), {})
        small = shape < settings.small if type(shape) is int else _is_small(shape)
        if not small or device is not None or like is not None or DEFAULT.get() != "cpu":
            return _create(function, (shape, dtype), value, order, device, like)
        result = new(NDArray)
        result._buffer = function(shape, dtype, order)
        result._node = result._base = None
        return result

    return bridge.implements(function)(fill)


zeros, ones, empty = _filling(np.zeros, 0), _filling(np.ones, 1), _filling(np.empty, _UNSET)


@bridge.implements(np.full)
def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "C",
    *,
    device: Any = None,
    like: Any = None,
) -> Any:
    args = shape, fill_value, dtype
    if (trace := active_trace.get()) and (trace.claims_creation() or trace.claims(*args)):
        return trace.call(np.full, args, {})
    if device is like is None and _is_small(shape) and DEFAULT.get() == "cpu":
        return bridge.call(np.full, (*args, order), {})
    return _create(np.full, args, fill_value, order, device, like)


def _like(
    a: Any, value: Any, dtype: Any = None, order: Any = "K", subok: Any = True, shape: Any = None
) -> NDArray | None:
    if shape is not None or order not in ("K", "C", "F") or is_dtype_class(dtype):
        return None
    if not fuses(a) or 0 in a.strides or not (value is _UNSET or type(value) in SCALARS):
        return None
    axes = order_of(a) if order == "K" else named_order(order, a.ndim)
    return _large(a.shape, value, a.dtype if dtype is None else dtype, axes, a.device)


def _copying_layout(function: Any, *value: Any) -> Callable[..., Any]:
    """`value` is left out for `full_like`, whose second argument it is."""

    def long_way(function: Any, args: Any, options: dict[str, Any], device: Device) -> Any:
        rest, result = dict(options), None
        filled = value or ([rest.pop("fill_value")] if "fill_value" in rest else ())
        given = (*args[:1], *filled, *args[1:])
        if args and len(given) > 1 and rest.keys() <= {"dtype", "order", "subok", "shape"}:
            result = _like(*given, **rest)
        return bridge.offer(function, args, options, device) if result is None else result

    def like(*args: Any, device: Any = None, **options: Any) -> Any:
        if (trace := active_trace.get()) and trace.claims_creation(function):
            return trace.call(function, args, options)
        if device is None and DEFAULT.get() == "cpu":
            return bridge.call(function, args, options, CPU, long_way)
        return _on_device(function, args, options, device, long_way)

    return bridge.implements(function)(like)


zeros_like, ones_like = _copying_layout(np.zeros_like, 0), _copying_layout(np.ones_like, 1)
empty_like, full_like = _copying_layout(np.empty_like, _UNSET), _copying_layout(np.full_like)


def _on_device(
    function: Any, args: Any, options: dict[str, Any], device: Any, long_way: bridge.Way
) -> Any:
    """Call with `device` as the default, and move a result that followed its operands."""
    if device is None:
        return bridge.call_on_default_device(function, args, options, long_way)
    with default_device(device):
        result = bridge.call_on_default_device(function, args, options, long_way)
    return result.to_device(device) if type(result) is NDArray else result


def _computing(function: Any) -> Callable[..., Any]:
    """A function that each device has its own form of."""

    def create(*args: Any, device: Any = None, **options: Any) -> Any:
        if (trace := active_trace.get()) and trace.claims_creation():
            return trace.call(function, args, options)
        if device is None and DEFAULT.get() == "cpu":
            return bridge.call(function, args, options, CPU, bridge.offer)
        if type(options.get("like")) is NDArray:
            like = options.pop("like")
            device = like.device if device is None else device
        place = device_for(device, options.get("dtype"), *args[:1])
        result = bridge.call(function, args, options, place, bridge.offer)
        return result if device is None or type(result) is not NDArray else result.to_device(place)

    return bridge.implements(function)(create)


def placing(function: Any) -> Callable[..., Any]:
    """A function whose result NumPy makes, and which gains a `device` argument."""

    def create(*args: Any, device: Any = None, **options: Any) -> Any:
        if (trace := active_trace.get()) and trace.claims_creation(function):
            return trace.call(function, args, options)
        if device is None and DEFAULT.get() == "cpu":
            return bridge.call(function, args, options, CPU, bridge.offer)
        return _on_device(function, args, options, device, bridge.offer)

    return bridge.implements(function)(create)


arange, linspace, eye, identity, tri = map(
    _computing, (np.arange, np.linspace, np.eye, np.identity, np.tri)
)
for _function in (
    np.logspace, np.geomspace, np.indices, np.fromfunction, np.fromiter, np.frombuffer, np.fromfile,
    np.fromstring, np.loadtxt, np.genfromtxt, np.bartlett, np.blackman, np.hamming, np.hanning,
    np.kaiser,
):  # fmt: skip
    placing(_function)
