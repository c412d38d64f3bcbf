"""Dask's DataFrames from arrays with ndx's chunks. Their partitions are pandas', as for NumPy's."""

import numpy as np
from dask.dataframe.dispatch import meta_lib_from_array

from ndx.arrays import NDArray

meta_lib_from_array.register(NDArray, meta_lib_from_array.dispatch(np.ndarray))
