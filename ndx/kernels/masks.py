"""`x[mask]` and `x[mask] = values`: count each block's flags, then copy the blocks in parallel."""

import struct
from collections.abc import Callable
from functools import lru_cache
from time import perf_counter
from typing import Any

import numpy as np

from ndx.engine.profiling import KERNEL, note
from ndx.kernels import frame as f
from ndx.kernels import ledger, loader
from ndx.kernels.phases import Phases
from ndx.numpy_internals import address_of

BLOCK = 1 << 13
NUMPY_SECONDS = 3e-9  # for each flag
_pack = struct.Struct("7q").pack


@lru_cache(256)
def _phases(code: int, blocks: int, step: int) -> Phases:
    frame = [0] * f.HEADER
    frame[f.CODE], frame[f.UNITS], frame[f.STEP] = code, blocks, step
    return Phases([(-(-blocks // step), [frame])])


def transfer(
    whole: np.ndarray, mask: np.ndarray, chosen_for: Callable[[int], Any], inwards: bool
) -> Any:
    """Copy between `whole` and the array that `chosen_for` gives for their count, and return that.

    None if the work is left to NumPy.
    """
    if not (whole.flags.c_contiguous and mask.flags.c_contiguous):
        return None
    size, width = mask.size, whole.nbytes // mask.size  # a flag may choose a whole row
    itemsize = width if width in (1, 2, 4, 8, 16) else 0
    copy = loader.address_of_mask_loop("transfer", itemsize, False)
    if not copy:
        if not ledger.pays_for_compile(itemsize, size * NUMPY_SECONDS, needs_numba=True):
            ledger.charge(itemsize, size * NUMPY_SECONDS)
            return None
        copy = loader.address_of_mask_loop("transfer", itemsize, True)
    count, start = loader.address_of_mask_loop("count", 1, True), perf_counter()
    blocks = -(-size // BLOCK)
    starts = np.zeros(blocks + 1, np.int64)
    addresses = address_of(mask), address_of(starts), address_of(whole)
    _phases(count, blocks, 64).run(_pack(*addresses, 0, size, 0, 0))
    np.add.accumulate(starts, out=starts)
    chosen = chosen_for(int(starts[-1]))
    if chosen is not None:
        _phases(copy, blocks, 1 + blocks // 256).run(
            _pack(*addresses, address_of(chosen), size, inwards, width)
        )
        note(KERNEL, "expand" if inwards else "compress", perf_counter() - start)
    return chosen
