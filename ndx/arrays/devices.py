"""Finds devices by name, and holds the one on which new arrays are made."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ndx import settings
from ndx.engine.device import Device
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES

DEFAULT: ContextVar[str] = ContextVar("ndx.default_device", default=settings.device)
_in_use: set[Device] = {CPU}


def devices() -> list[Device]:
    """The CPU and every GPU, each with its `name` and its `memory` in bytes."""
    from ndx.cuda.device import Unavailable, gpus

    try:
        return [CPU, *gpus()]
    except Unavailable:
        return [CPU]


def resolve(device: Any) -> Device:
    """The device that a `device=` argument names. None is the default one."""
    if device is None:
        device = DEFAULT.get()
    if isinstance(device, Device):
        return device
    if device == "cpu":
        return CPU
    kind, colon, number = str(device).partition(":")
    if kind != "cuda" or (colon and not number.isdecimal()):
        raise ValueError(
            f'Device not understood: {device!r}. Use "cpu", "cuda" or "cuda:<number>".'
        )
    from ndx.cuda.device import gpus

    found = gpus()
    if int(number or 0) >= len(found):
        raise ValueError(f"there is no {device}: the devices are {', '.join(devices())}")
    _in_use.update(found)
    return found[int(number or 0)]


def device_for(device: Any, dtype: Any, value: Any = 0) -> Device:
    """`resolve`, for a new array of `dtype`, or else of the kind of `value`."""
    place = resolve(device)
    if place.is_host:
        return place
    dtype = np.dtype(dtype if dtype is not None else type(value) if np.isscalar(value) else float)
    if device is None and dtype not in KERNEL_DTYPES:
        return CPU  # a program's labels and dates do not stop it from moving to a GPU
    place.check_dtype(dtype)
    return place


@contextmanager
def default_device(device: str) -> Iterator[Device]:
    """Make new arrays on `device` inside a `with` block."""
    chosen = resolve(device)
    token = DEFAULT.set(chosen)
    try:
        yield chosen
    finally:
        DEFAULT.reset(token)


def mixed_devices(operation: str, first: Device, second: Device) -> ValueError:
    gpu = second if first.is_host else first
    return ValueError(
        f"{operation}: the operands are on different devices, {first} and {second}.\n"
        f'Move one of them, with x.to_device("{gpu}") or nd.asarray(x, device="{gpu}").'
    )


def synchronize() -> None:
    """Wait until every GPU has finished the kernels that were launched on it."""
    for device in tuple(_in_use):
        device.synchronize()


def release_memory() -> None:
    """Give the memory that ndx keeps for reuse back to the system."""
    for device in tuple(_in_use):
        device.release_memory()
