"""The NumPy functions that only read their arguments, and keep them in nothing but their results.

Leaving one out costs a flush of the arguments' pending readers. Listing one wrongly loses writes.
"""

import inspect
from functools import lru_cache
from typing import Any

import numpy as np

ANY_NUMBER = 1 << 30
_WRITES = {"out", "overwrite_input"}

_FUNCTIONS = """
    all allclose amax amin angle any append argmax argmin argpartition argsort argwhere around array
    array2string array_equal array_equiv array_repr array_split array_str asanyarray asarray
    asarray_chkfinite ascontiguousarray asfortranarray astype atleast_1d atleast_2d atleast_3d
    average bincount block broadcast_arrays broadcast_to busday_count busday_offset can_cast choose
    clip column_stack common_type compress concatenate convolve copy corrcoef correlate
    count_nonzero cov cross cumprod cumsum cumulative_prod cumulative_sum datetime_as_string delete
    diag diag_indices_from diagflat diagonal diff digitize dot dsplit dstack ediff1d einsum
    einsum_path empty_like expand_dims extract fix flatnonzero flip fliplr flipud full full_like
    geomspace gradient histogram histogram2d histogram_bin_edges histogramdd hsplit hstack i0 imag
    inner insert interp intersect1d is_busday isclose iscomplex iscomplexobj isfortran isin isneginf
    isposinf isreal isrealobj ix_ kron lexsort linspace logspace matrix_transpose max
    may_share_memory mean median meshgrid min min_scalar_type moveaxis nanargmax nanargmin
    nancumprod nancumsum nanmax nanmean nanmedian nanmin nanpercentile nanprod nanquantile nanstd
    nansum nanvar ndim nonzero ones_like outer packbits partition percentile poly polyadd polyder
    polydiv polyfit polyint polymul polysub polyval prod ptp quantile ravel ravel_multi_index real
    real_if_close repeat reshape resize result_type roll rollaxis roots rot90 round save savetxt
    savez savez_compressed searchsorted select setdiff1d setxor1d shape shares_memory sinc size sort
    sort_complex split squeeze stack std sum swapaxes take take_along_axis tensordot tile trace
    transpose trapezoid tril tril_indices_from trim_zeros triu triu_indices_from union1d unique
    unique_all unique_counts unique_inverse unique_values unpackbits unravel_index unstack unwrap
    vander var vdot vsplit vstack where zeros_like
"""
_METHODS = """
    __contains__ __getitem__ all any argmax argmin argpartition argsort astype choose clip compress
    conj conjugate copy cumprod cumsum diagonal dot flatten item max mean min nonzero prod ravel
    repeat reshape round searchsorted squeeze std sum swapaxes take tobytes tolist trace transpose
    var
"""
_READERS = {getattr(np, name) for name in _FUNCTIONS.split()}
_READERS |= {getattr(np.ndarray, name) for name in _METHODS.split()}
_READERS |= {np.lib.stride_tricks.sliding_window_view}
_READING_MODULES = ("numpy.linalg", "numpy.fft", "numpy.random", "numpy.lib.scimath")
_UFUNC_METHODS = {"reduce": 1, "accumulate": 1, "reduceat": 2, "outer": 2}


@lru_cache(1024)
def _count(function: Any) -> int:
    if isinstance(function, np.ufunc):
        return function.nin
    if isinstance(getattr(function, "__self__", None), np.ufunc):
        return _UFUNC_METHODS.get(function.__name__, 0)
    in_reading_module = str(getattr(function, "__module__", "")).startswith(_READING_MODULES)
    if function not in _READERS and (not in_reading_module or function.__name__ == "shuffle"):
        return 0
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # before NumPy 2.4, those written in C have none
        return 2 if function in (np.dot, np.ndarray.dot, np.ndarray.__getitem__) else 1
    for place, parameter in enumerate(parameters):
        if parameter.name in _WRITES and parameter.kind is not parameter.KEYWORD_ONLY:
            # `overwrite_input` is about the first argument, so only a call without it is safe.
            return -place if any(p.name == "overwrite_input" for p in parameters) else place
    return ANY_NUMBER


def reading_arguments(function: Any, positional: int) -> int:
    """How many leading arguments a call only reads. Unless 0, so are all keywords but `out`."""
    count = _count(function)
    return count if count >= 0 else -count * (positional <= -count)
