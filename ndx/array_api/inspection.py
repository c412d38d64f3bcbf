"""The standard's inspection API."""

from typing import Any

import numpy as np

from ndx.arrays.devices import devices, resolve
from ndx.engine.device import Device

_NUMPY = np.__array_namespace_info__()


class __array_namespace_info__:
    """What ndx can do, and where. Every device has NumPy's dtypes."""

    def capabilities(self) -> dict[str, Any]:
        """Which of the standard's optional features there are: all of them."""
        return dict(_NUMPY.capabilities())

    def default_device(self) -> Device:
        """Where new arrays are made."""
        return resolve(None)

    def devices(self) -> tuple[Device, ...]:
        """The CPU and every GPU."""
        return tuple(devices())

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        """The dtypes of new arrays, by kind."""
        resolve(device)
        return dict(_NUMPY.default_dtypes())

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Any]:
        """The standard's dtypes by name: all, or those of a kind or a tuple of kinds."""
        resolve(device)
        return {name: np.dtype(name) for name in _NUMPY.dtypes(kind=kind)}
