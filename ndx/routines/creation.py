"""New arrays. A large constant takes no memory until something needs it stored."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge
from ndx.arrays.devices import DEFAULT, device_for, resolve
from ndx.arrays.dispatch import SCALARS, constant
from ndx.arrays.imports import is_on_a_gpu, share
from ndx.arrays.ndarray import NDArray, untracked
from ndx.engine.device import Device
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES
from ndx.shapes.interception import active_trace

ndarray = np.ndarray
_NEVER_FOREIGN = frozenset({NDArray, ndarray, list, tuple, *SCALARS})
UNTOUCHED_BYTES = 256 << 20  # larger zeros come from calloc, whose pages cost nothing until used


def _converting(function: Any, copies: bool | None) -> Callable[..., Any]:
    def convert(
        object: Any, dtype: Any = None, *args: Any, device: Any = None, **options: Any
    ) -> Any:
        if type(object) not in _NEVER_FOREIGN and is_on_a_gpu(object):
            object = share(object)
        if type(object) is NDArray and not args and options.keys() <= {"copy", "order"}:
            copy, order = options.get("copy", copies), options.get("order") or "K"
            if copy is False and device is not None and resolve(device) is not object.device:
                raise ValueError(f"Unable to avoid copy: the array is on {object.device}")
            moved = object if device is None else object.to_device(device)
            if (
                copy is not False
                and order in ("K", "C", "F")
                and (dtype is None or moved.dtype in KERNEL_DTYPES)
            ):
                return moved.astype(
                    moved.dtype if dtype is None else dtype,
                    order,
                    copy=bool(copy) and moved is object,
                )
        if type(object) is NDArray:
            result = bridge.call(function, (object, dtype, *args), options)
            return result if device is None else result.to_device(device)
        result = bridge.call(function, (object, dtype, *args), options, CPU)
        if (device is None and DEFAULT.get() == "cpu") or type(result) is not NDArray:
            return result
        stays = device is None and (result.dtype not in KERNEL_DTYPES or result.device != CPU)
        if not stays and options.get("copy") is False and resolve(device) is not result.device:
            raise ValueError(f"Unable to avoid copy: the array is on {result.device}")
        return result if stays else result.to_device(device)

    return bridge.implements(function)(convert)


array, asarray = _converting(np.array, True), _converting(np.asarray, None)
asanyarray = _converting(np.asanyarray, None)


@bridge.implements(np.from_dlpack)
def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Any:
    if type(x) is not NDArray:
        x = share(x) if is_on_a_gpu(x) else untracked(np.from_dlpack(x))
    return asarray(x, device=device, copy=copy)


def _filled(shape: Any, value: Any, dtype: Any, order: Any, device: Device) -> NDArray | None:
    """A pending constant, or None where NumPy does better or must raise."""
    try:
        sizes = (
            tuple(map(operator.index, shape)) if np.iterable(shape) else (operator.index(shape),)
        )
    except TypeError:
        return None
    size = int(np.prod(sizes, dtype=float)) if len(sizes) > 1 else sum(sizes)
    if not sizes or min(sizes) <= 0 or (device.is_host and size < settings.small):
        return None
    element = np.full(1, value, dtype)
    if element.dtype not in KERNEL_DTYPES or element.ndim != 1 or order not in ("C", "F"):
        return None
    if (
        device.is_host
        and size * element.itemsize > UNTOUCHED_BYTES
        and not element.view("u1").any()
    ):
        return None
    axes = tuple(range(len(sizes)))
    return constant(
        element.item(), sizes, element.dtype, axes if order == "C" else axes[::-1], device
    )


def _filling(function: Any, value: int) -> Callable[..., Any]:
    def fill(
        shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None, like: Any = None
    ) -> Any:
        if (trace := active_trace.get()) and trace.claims_creation():
            return trace.call(function, (shape, dtype), {})
        if like is not None and type(like) is not NDArray:
            return function(shape, dtype, order, like=like)
        place = device_for(like.device if device is None and like is not None else device, dtype)
        if type(shape) is int and shape * settings.COSTLIEST < settings.small and place.is_host:
            return untracked(function(shape, dtype, order))
        result = _filled(shape, value, float if dtype is None else dtype, order, place)
        return bridge.call(function, (shape, dtype, order), {}, place) if result is None else result

    return bridge.implements(function)(fill)


zeros, ones = _filling(np.zeros, 0), _filling(np.ones, 1)


@bridge.implements(np.full)
def full(
    shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C", *, device: Any = None
) -> Any:
    if (trace := active_trace.get()) and trace.claims_creation():
        return trace.call(np.full, (shape, fill_value, dtype), {})
    place = device_for(device, dtype, fill_value)
    result = (
        _filled(shape, fill_value, dtype, order, place) if type(fill_value) in SCALARS else None
    )
    return (
        bridge.call(np.full, (shape, fill_value, dtype, order), {}, place)
        if result is None
        else result
    )


def creating(function: Any) -> Callable[..., Any]:
    """A NumPy function that makes an array from no other, on the device that it is asked for."""

    def create(*args: Any, device: Any = None, **options: Any) -> Any:
        if (trace := active_trace.get()) and trace.claims_creation():
            return trace.call(function, args, options)
        dtype = options.get("dtype", args[1] if function is np.empty and len(args) > 1 else None)
        return bridge.call(function, args, options, device_for(device, dtype, *args[:1]))

    return bridge.implements(function)(create)


empty, arange, linspace, eye = map(creating, (np.empty, np.arange, np.linspace, np.eye))
