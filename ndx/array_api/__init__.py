"""The array API standard, 2025.12: the namespace that `NDArray.__array_namespace__` returns.

These are ndx's own functions, so they fuse, but they give 0-d arrays in place of scalars. Where the
standard and NumPy disagree, they follow NumPy. Any other name of `ndx` is found here too, since
libraries such as xarray ask an array's namespace for `nanmean` and `pad`.
"""

from typing import Any

import ndx as nd
from ndx.array_api import adapted, fft, linalg
from ndx.array_api.adapted import *  # noqa: F403
from ndx.array_api.inspection import __array_namespace_info__
from ndx.array_api.results import taken_from
from ndx.arrays.exports import API_VERSIONS

__array_api_version__ = API_VERSIONS[-1]

_AS_THEY_ARE = """
    bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128
    e inf nan newaxis pi broadcast_shapes isdtype
"""
_GIVING_ARRAYS = """
    arange asarray empty empty_like eye from_dlpack full full_like linspace meshgrid ones ones_like
    tril triu zeros zeros_like

    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift
    bitwise_or bitwise_right_shift bitwise_xor ceil clip conj copysign cos cosh divide equal exp
    expm1 floor floor_divide greater greater_equal hypot imag isfinite isinf isnan less less_equal
    log log10 log1p log2 logaddexp logical_and logical_not logical_or logical_xor maximum minimum
    multiply negative nextafter not_equal positive pow real reciprocal remainder round sign signbit
    sin sinh sqrt square subtract tan tanh trunc

    broadcast_arrays broadcast_to concat expand_dims flip moveaxis permute_dims repeat reshape roll
    squeeze stack take take_along_axis tile unstack

    matmul matrix_transpose tensordot vecdot

    argmax argmin count_nonzero isin nonzero searchsorted unique_all unique_counts unique_inverse
    unique_values where

    all any cumulative_prod cumulative_sum diff max mean min prod std sum var
"""
__all__ = ["__array_api_version__", "__array_namespace_info__", "fft", "linalg"]
__all__ += adapted.__all__ + _AS_THEY_ARE.split() + _GIVING_ARRAYS.split()
globals().update({name: getattr(nd, name) for name in _AS_THEY_ARE.split()})
globals().update(taken_from(nd, _GIVING_ARRAYS.split()))


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(nd, name)
