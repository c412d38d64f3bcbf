"""Pickles. One holds the name `ndx.NDArray`, a NumPy array and the name of a device."""

import os
import pickle
from typing import Any

import numpy as np

from ndx.arrays.bridge import adopt_if_plain
from ndx.arrays.devices import resolve
from ndx.arrays.ndarray import NDArray, become, host_values, like_numpys, method, untracked

OUT_OF_BAND = 5  # the protocol from which a pickler may hand the memory itself to its caller


@method
def __reduce_ex__(self: NDArray, protocol: Any, /) -> tuple[Any, ...]:
    values = self.to_numpy() if protocol >= OUT_OF_BAND else host_values(self)
    # A view is an object of its own, so nothing else in the pickle shares it once it is loaded.
    return NDArray, (0,), (values.view(), str(self.device))


@method
def __reduce__(self: NDArray) -> tuple[Any, ...]:
    return __reduce_ex__(self, 2)


@method
def __setstate__(self: NDArray, state: tuple[np.ndarray, str], /) -> None:
    values, device = state[0], resolve(state[1])
    source = _source_of(values)
    if not device.is_host or source is None or type(source) is bytes:
        become(self, adopt_if_plain(device.from_host(values), device))
    elif type(source) is bytearray:  # most likely the unpickler's, but it may be its caller's
        become(self, adopt_if_plain(values.copy("K"), device))
    else:
        become(self, untracked(values))


def _source_of(values: np.ndarray) -> Any:
    """What holds the memory of an array that was just loaded. None if it is NumPy's own."""
    source = values.base
    while type(source) is np.ndarray and source.base is not None:
        source = source.base
    return source.obj if type(source) is memoryview else source


@like_numpys
def dumps(self: NDArray) -> bytes:
    return pickle.dumps(self, 2)


@like_numpys
def dump(self: NDArray, file: Any) -> None:
    if hasattr(file, "write"):
        pickle.dump(self, file, 2)
    else:
        with open(os.fspath(file), "wb") as stream:
            pickle.dump(self, stream, 2)
