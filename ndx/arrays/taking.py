"""Takes over NumPy's memory without a copy, for a caller who vouches that nobody else writes it."""

from collections.abc import Sequence

import numpy as np

from ndx.arrays.bridge import adopt_if_plain
from ndx.arrays.ndarray import NDArray, untracked, view_of
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES


def take_over(arrays: Sequence[np.ndarray]) -> list[NDArray]:
    """NDArrays that operations may wait on. Views of one buffer share a storage."""
    roots = {id(root): root for root in map(_root_of, arrays)}
    owners = {}
    for key, root in roots.items():
        users = [array for array in arrays if _root_of(array) is root]
        # Only its addresses would tell that a write through another root concerns this one.
        alone = not any(np.may_share_memory(root, roots[each]) for each in roots.keys() - {key})
        plain = alone and all(array.dtype in KERNEL_DTYPES for array in users)
        whole = np.asarray(root)
        owners[key] = adopt_if_plain(whole, CPU) if plain else untracked(whole)
    pairs = ((owners[id(_root_of(array))], array) for array in arrays)
    return [owner if owner._buffer is array else view_of(owner, array) for owner, array in pairs]


def _root_of(array: np.ndarray) -> np.ndarray:
    while issubclass(type(array.base), np.ndarray):
        array = array.base  # type: ignore[assignment]
    return array
