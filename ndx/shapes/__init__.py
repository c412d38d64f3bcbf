"""The rules for shapes, dtypes and memory order that dispatch and inference share."""

from .axes import normalize_axes, normalize_axis, reduced_shape
from .broadcasting import broadcast_shapes
from .convention import from_legacy, legacy, to_legacy
from .layout import axis_order, broadcast_strides, dense_strides
from .partial import dim_size_is_known, merge, ndim_is_known, shape_is_known
from .promotion import common_dtype, loop_dtypes, reduction_dtype

__all__ = [
    "axis_order",
    "broadcast_shapes",
    "broadcast_strides",
    "common_dtype",
    "dense_strides",
    "dim_size_is_known",
    "from_legacy",
    "legacy",
    "loop_dtypes",
    "merge",
    "ndim_is_known",
    "normalize_axes",
    "normalize_axis",
    "reduced_shape",
    "reduction_dtype",
    "shape_is_known",
    "to_legacy",
]
