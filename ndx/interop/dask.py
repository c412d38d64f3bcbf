"""Dask arrays whose chunks are NDArrays.

Dask joins a chain of elementwise steps into one task, in which ndx records them as one kernel.
"""

from typing import Any

import dask.array as da
import numpy as np
from dask.array.dispatch import percentile_lookup
from dask.tokenize import normalize_token

from ndx.arrays import NDArray
from ndx.arrays.ndarray import host_values
from ndx.arrays.taking import take_over
from ndx.routines.conversion import asarray

da.register_chunk_type(NDArray)
percentile_lookup.register(NDArray, percentile_lookup.dispatch(np.ndarray))


@normalize_token.register(NDArray)
def _token(array: NDArray) -> Any:
    return "ndx", str(array.device), normalize_token(host_values(array))


def to_dask(source: Any, chunks: Any = None) -> da.Array:
    """A Dask array with ndx's chunks, from a Dask array or from what `da.from_array` takes."""
    if isinstance(source, da.Array):
        blocks = source if chunks is None else source.rechunk(chunks)
    else:
        blocks = da.from_array(source, "auto" if chunks is None else chunks, asarray=False)
    if type(blocks._meta) is NDArray:
        return blocks
    if type(blocks._meta) not in (np.ndarray, np.memmap):
        raise TypeError(f"to_dask cannot convert chunks of type {type(blocks._meta).__name__}")
    return blocks.map_blocks(as_ndx, meta=as_ndx(blocks._meta))


def as_ndx(chunk: Any) -> NDArray:
    """No task may change another's chunk, so operations can wait on one. A file may change."""
    values = np.array(chunk) if type(chunk) is np.memmap else np.asarray(chunk)
    return asarray(*take_over([values]), device=None)
