"""NumPy's answers from fused Numba kernels, on all cores or a GPU: `import ndx as np`."""

from ndx.arrays import NDArray
from ndx.arrays.control import evaluate
from ndx.arrays.devices import default_device, devices, release_memory, synchronize
from ndx.engine.profiling import profile
from ndx.interop import install as _install_adapters
from ndx.routines.namespace import mirror as _mirror
from ndx.routines.objects import c_, mgrid, nditer, ogrid, r_, vectorize  # noqa: F401

__version__ = "0.1.0"
__all__ = [
    "NDArray", "default_device", "devices", "evaluate", "ndarray", "profile",
    "release_memory", "synchronize",
]  # fmt: skip
ndarray = NDArray

# Every name of NumPy's, and these of ndx's own, which are imported when they are first used.
_mirror(
    __name__,
    nn="ndx.nn",
    array_api="ndx.array_api",
    clear_cache="ndx.engine.cache:clear_cache",
    explain="ndx.explaining:explain",
    fuse="ndx.decorators.fuse:fuse",
    elementwise="ndx.decorators.elementwise:elementwise",
    to_dask="ndx.interop.dask:to_dask",
    infer="ndx.inference:infer",
    Spec="ndx.inference:Spec",
    custom_op="ndx.inference:custom_op",
    broadcast_like="ndx.routines.like:broadcast_like",
    reshape_like="ndx.routines.like:reshape_like",
)
_install_adapters()
