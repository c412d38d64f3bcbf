"""NumPy's answers from fused Numba kernels, on all cores or a GPU: `import ndx as np`."""

from functools import update_wrapper
from typing import Any

import numpy

from ndx.arrays import NDArray, bridge
from ndx.arrays.control import evaluate
from ndx.arrays.devices import default_device, devices, release_memory, synchronize
from ndx.arrays.ufuncs import ufunc_for
from ndx.engine.cache import clear_cache
from ndx.engine.profiling import profile
from ndx.routines import creation  # noqa: F401

__version__ = "0.1.0"
__all__ = [
    "NDArray", "clear_cache", "default_device", "devices", "evaluate", "ndarray", "profile",
    "release_memory", "synchronize",
]  # fmt: skip
ndarray = NDArray


def __getattr__(name: str) -> Any:
    if name.startswith("_") or name in ("cuda", "nn", "inference"):
        raise AttributeError(name)
    found = getattr(numpy, name)
    if isinstance(found, numpy.ufunc):
        found = ufunc_for(found)
    elif callable(found) and not isinstance(found, type):
        function = found
        found = bridge.IMPLEMENTATIONS.get(function) or update_wrapper(
            lambda *args, **kwargs: bridge.delegate(function, args, kwargs), function
        )
    globals()[name] = found
    return found
