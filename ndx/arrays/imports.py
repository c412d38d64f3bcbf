"""Arrays that share the GPU memory of another library's."""

from typing import Any

from ndx.arrays.devices import resolve
from ndx.arrays.ndarray import NDArray, borrow

DLPACK_GPUS = 2, 13  # kDLCUDA and kDLCUDAManaged


def is_on_a_gpu(foreign: Any) -> bool:
    if hasattr(foreign, "__cuda_array_interface__"):
        return True
    return hasattr(foreign, "__dlpack_device__") and foreign.__dlpack_device__()[0] in DLPACK_GPUS


def share(foreign: Any) -> NDArray:
    """The other library's queued work comes before ndx's. It may write whenever it likes."""
    xp = resolve("cuda").xp
    # Only DLPack orders PyTorch's stream: its array interface names none.
    convert = xp.from_dlpack if hasattr(foreign, "__dlpack__") else xp.asarray
    buffer = foreign if isinstance(foreign, xp.ndarray) else convert(foreign)
    return borrow(buffer.view(), resolve(f"cuda:{buffer.device.id}"))
