"""New arrays. A large constant takes no memory until something needs it stored."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge
from ndx.arrays.devices import DEFAULT, resolve
from ndx.arrays.dispatch import SCALARS, constant
from ndx.arrays.ndarray import NDArray, untracked
from ndx.engine.device import Device
from ndx.ops import KERNEL_DTYPES

ndarray = np.ndarray
UNTOUCHED_BYTES = 256 << 20  # larger zeros come from calloc, whose pages cost nothing until used


def _converting(function: Any, copies: bool | None) -> Callable[..., Any]:
    def convert(
        object: Any, dtype: Any = None, *args: Any, device: Any = None, **options: Any
    ) -> Any:
        if type(object) is NDArray and not args and options.keys() <= {"copy", "order"}:
            copy, order = options.get("copy", copies), options.get("order") or "K"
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
        result = bridge.call(function, (object, dtype, *args), options)
        if device is None and DEFAULT.get() == "cpu":
            return result
        return result.to_device(device) if type(result) is NDArray else result

    return bridge.implements(function)(convert)


array, asarray = _converting(np.array, True), _converting(np.asarray, None)
asanyarray = _converting(np.asanyarray, None)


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
        if like is not None and type(like) is not NDArray:
            return function(shape, dtype, order, like=like)
        place = resolve(like.device if device is None and like is not None else device)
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
    place = resolve(device)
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
        return bridge.call(function, args, options, resolve(device))

    return bridge.implements(function)(create)


empty, arange, linspace, eye = map(creating, (np.empty, np.arange, np.linspace, np.eye))
