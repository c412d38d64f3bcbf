"""NDArrays on the workers of a Dask cluster: their size, and their way over the network."""

from contextlib import suppress
from typing import Any

from dask.sizeof import sizeof
from distributed import get_worker
from distributed.protocol import dask_deserialize, dask_serialize
from distributed.protocol.numpy import deserialize_numpy_ndarray, serialize_numpy_ndarray

from ndx.arrays import NDArray
from ndx.arrays.control import evaluate
from ndx.arrays.ndarray import host_values
from ndx.arrays.taking import take_over
from ndx.kernels import pool

POOL_SHARE = 8  # of a worker's memory limit. It cannot spill what the pool keeps for reuse


@sizeof.register(NDArray)
def _sizeof(array: NDArray) -> int:
    """A worker asks as a task ends, in the task's thread, and that is where to compute a chunk.

    Left pending, it would keep its inputs alive unseen, and run on the worker's event loop.
    """
    with suppress(ValueError):  # this is no worker
        limit = get_worker().memory_manager.memory_limit
        pool.MAX_BYTES = min(pool.MAX_BYTES, (limit or pool.MEMORY) // POOL_SHARE)
    if 0 in evaluate(array).strides:
        return array[tuple(slice(None if stride else 1) for stride in array.strides)].nbytes
    return array.nbytes


@dask_serialize.register(NDArray)
def _serialize(array: NDArray, context: Any = None) -> tuple[dict[str, Any], list[Any]]:
    header, frames = serialize_numpy_ndarray(host_values(array), context)
    return header | {"device": str(array.device)}, frames


@dask_deserialize.register(NDArray)
def _deserialize(header: dict[str, Any], frames: list[Any]) -> NDArray:
    (array,) = take_over([deserialize_numpy_ndarray(header, frames)])
    return array.to_device(header["device"])
