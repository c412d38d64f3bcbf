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
    if isinstance(foreign, xp.ndarray):
        buffer = foreign
    elif hasattr(foreign, "__dlpack__"):  # it orders PyTorch's stream, which the other cannot
        buffer = xp.from_dlpack(foreign)
    else:
        address, _ = foreign.__cuda_array_interface__["data"]
        number = xp.cuda.runtime.pointerGetAttributes(address).device if address else 0
        with xp.cuda.Device(number):  # or CuPy would copy it to the current GPU
            buffer = xp.asarray(foreign)
    return borrow(buffer.view(), resolve(f"cuda:{buffer.device.id}"))
