"""Means, variances and the reductions that skip NaN, composed from the kernels' own reductions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge, reductions
from ndx.arrays.ndarray import NDArray, as_operand, method, untracked
from ndx.arrays.reductions import deliver, fits, is_large, is_mask_for, is_small, pending
from ndx.arrays.ufuncs import elementwise
from ndx.arrays.ufuncs import where as select
from ndx.numpy_internals import NO_VALUE
from ndx.shapes import normalize_axes

ndarray = np.ndarray
FLOAT64 = np.dtype(np.float64)
_add_up: Any = np.add.reduce


def _in_numpy(function: Any, a: Any, **options: Any) -> Any:
    given = {name: value for name, value in options.items() if value is not NO_VALUE}
    return bridge.delegate(function, (a,), given)


def _is_composable(a: Any, dtype: Any, where: Any) -> bool:
    """float16 and an explicit dtype each have rounding steps of their own, which NumPy keeps."""
    if not is_large(a) or not a.size or not a.ndim:
        return False
    own_dtype = dtype is None or (np.dtype(dtype) == a.dtype and a.dtype.kind == "f")
    plain = own_dtype and a.dtype != np.float16
    return plain and (where is NO_VALUE or where is True or is_mask_for(a, where))


class _Sample:
    """The elements of a large array that count: those in `where` that are not skipped as NaN."""

    def __init__(self, a: Any, axis: Any, where: Any, skip_nan: bool) -> None:
        self.values = as_operand(a)
        self.axis, self.axes = axis, normalize_axes("mean", axis, a.ndim)
        self.where: Any = None if where is NO_VALUE or where is True else where
        self.skip_nan = skip_nan and a.dtype.kind in "fc"
        self.whole = self.where is None and not self.skip_nan
        self.dtype = a.dtype if a.dtype.kind in "fc" else FLOAT64

    def mask(self) -> Any:
        """Made anew each time, since an array that is held gets stored."""
        if not self.skip_nan:
            return np.broadcast_to(self.where, self.values.shape)
        present = self.values == self.values
        return present if self.where is None else present & self.where

    def count(self, keepdims: Any) -> Any:
        if self.whole:
            return math.prod(self.values.shape[axis] for axis in self.axes)
        return pending("sum", self.mask(), self.axis, keepdims)

    def total(self, terms: NDArray, keepdims: Any, dtype: np.dtype) -> Any:
        if not self.whole:
            terms = select(self.mask(), terms, 0)
        return pending("sum", terms, self.axis, keepdims, dtype)

    def mean(self, keepdims: Any) -> Any:
        if self.whole and self.dtype.kind != "c":  # a complex quotient spreads NaN to both parts
            return pending("mean", self.values, self.axis, keepdims)
        return _quotient(self.total(self.values, keepdims, self.dtype), self.count(keepdims))

    def variance(self, centre: Any, ddof: Any, keepdims: Any) -> Any:
        if centre is NO_VALUE or centre is None:
            # Where it broadcasts, this is the very mean that `(x - x.mean(0)) / x.std(0)` has.
            centre = self.mean(keepdims if self.axes == tuple(range(len(self.axes))) else True)
        squares = squared_magnitude(self.values - centre)
        if self.whole and not ddof:
            return pending("mean", squares, self.axis, keepdims)
        total, freedom = self.total(squares, keepdims, squares.dtype), self.count(keepdims) - ddof
        if self.whole:
            return _quotient(total, max(freedom, 0))
        if not self.skip_nan:
            return _quotient(total, np.maximum(freedom, 0))
        return _quotient(total, select(freedom > 0, freedom, np.nan))


def squared_magnitude(x: Any) -> Any:
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


def _quotient(total: NDArray, count: Any) -> Any:
    """Divided in double precision, as by NumPy, whose counts are int64."""
    divisor = np.float64(count) if isinstance(count, int | float) else count
    quotient = total / divisor
    return quotient if quotient.dtype is total.dtype else quotient.astype(total.dtype)


def _averaging(function: Any, skip_nan: bool) -> Callable[..., Any]:
    def mean(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = NO_VALUE,
        *,
        where: Any = NO_VALUE,
    ) -> Any:
        data, result = a._buffer if type(a) is NDArray else None, None
        if data is not None and data.dtype is FLOAT64 and data.size and is_small(data, axis):
            if not skip_nan and dtype is out is None and where is NO_VALUE and data.ndim:
                total = _add_up(data, axis, None, None, keepdims is not NO_VALUE and keepdims)
                result = total / (data.size // total.size)
                return untracked(result) if type(result) is ndarray else result
        elif not skip_nan and where is NO_VALUE and is_large(a, axis) and a.dtype.kind != "c":
            result = pending("mean", a, axis, keepdims, dtype)
        elif _is_composable(a, dtype, where):
            result = _Sample(a, axis, where, skip_nan).mean(keepdims)
        if result is not None and fits(result, out):
            return deliver(result, out)
        return _in_numpy(
            function, a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, where=where
        )

    return bridge.implements(function)(mean)


def _small_variance(data: np.ndarray, axis: Any, ddof: Any, keepdims: Any) -> Any:
    """NumPy's own steps and bits, without the checks that take most of its time."""
    totals = _add_up(data, axis, None, None, axis is not None)
    count = data.size // totals.size
    if type(ddof) is not int or ddof >= count or not data.ndim:
        return None
    deviations = data - totals / count
    deviations *= deviations
    return _add_up(deviations, axis, None, None, keepdims) / (count - ddof)


def _spreading(function: Any, skip_nan: bool, root: bool) -> Callable[..., Any]:
    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = NO_VALUE,
        *,
        where: Any = NO_VALUE,
        mean: Any = NO_VALUE,
        correction: Any = NO_VALUE,
    ) -> Any:
        data = a._buffer if type(a) is NDArray else None
        plain = dtype is out is None and where is mean is correction is NO_VALUE and not skip_nan
        if plain and data is not None and data.dtype is FLOAT64 and 0 < data.size < settings.small:
            result = _small_variance(data, axis, ddof, keepdims is not NO_VALUE and keepdims)
            if result is not None:
                result = np.sqrt(result) if root else result
                return untracked(result) if type(result) is ndarray else result
        lost = ddof if correction is NO_VALUE else None if ddof else correction
        centred = mean is NO_VALUE or (type(mean) is NDArray and is_mask_for(a, mean == mean))
        if _is_composable(a, dtype, where) and isinstance(lost, int | float) and centred:
            result = _Sample(a, axis, where, skip_nan).variance(mean, lost, keepdims)
            result = elementwise(np.sqrt, (result,)) if root else result
            if fits(result, out):
                return deliver(result, out)
        options = {"keepdims": keepdims, "where": where, "mean": mean, "correction": correction}
        return _in_numpy(function, a, axis=axis, dtype=dtype, out=out, ddof=ddof, **options)

    return bridge.implements(function)(spread)


mean, nanmean = method(_averaging(np.mean, False)), _averaging(np.nanmean, True)
var, std = method(_spreading(np.var, False, False)), method(_spreading(np.std, False, True))
nanvar, nanstd = _spreading(np.nanvar, True, False), _spreading(np.nanstd, True, True)


def _without_nan(a: Any, stand_in: float) -> Any:
    values = as_operand(a)
    return select(values == values, values, stand_in) if a.dtype.kind in "fc" else values


def _skipping_nan(function: Any, plain: Callable[..., Any], neutral: int) -> Callable[..., Any]:
    def skip(a: Any, *args: Any, **options: Any) -> Any:
        if is_large(a) and a.size and a.ndim:
            return plain(_without_nan(a, neutral), *args, **options)
        return bridge.delegate(function, (a, *args), options)

    return bridge.implements(function)(skip)


nansum = _skipping_nan(np.nansum, reductions.sum, 0)
nanprod = _skipping_nan(np.nanprod, reductions.prod, 1)
nancumsum = _skipping_nan(np.nancumsum, reductions.cumsum, 0)
nancumprod = _skipping_nan(np.nancumprod, reductions.cumprod, 1)


def _extreme_skipping_nan(function: Any, pairwise: np.ufunc) -> Callable[..., Any]:
    def extreme(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: Any = NO_VALUE,
        initial: Any = NO_VALUE,
        where: Any = NO_VALUE,
    ) -> Any:
        options = {
            "axis": axis,
            "out": out,
            "keepdims": keepdims,
            "initial": initial,
            "where": where,
        }
        result = reductions.with_ufunc(pairwise, "reduce", (a,), options)
        return _in_numpy(function, a, **options) if result is None else result

    return bridge.implements(function)(extreme)


nanmax = _extreme_skipping_nan(np.nanmax, np.fmax)
nanmin = _extreme_skipping_nan(np.nanmin, np.fmin)


def _position_skipping_nan(
    function: Any, plain: Callable[..., Any], worst: float
) -> Callable[..., Any]:
    def position(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = NO_VALUE) -> Any:
        if not (is_large(a) and a.size and a.ndim):
            return _in_numpy(function, a, axis=axis, out=out, keepdims=keepdims)
        values = as_operand(a)
        if a.dtype.kind in "fc" and reductions.any(reductions.all(values != values, axis)):
            raise ValueError("All-NaN slice encountered")
        return plain(_without_nan(a, worst), axis, out, keepdims=keepdims)

    return bridge.implements(function)(position)


nanargmax = _position_skipping_nan(np.nanargmax, reductions.argmax, -np.inf)
nanargmin = _position_skipping_nan(np.nanargmin, reductions.argmin, np.inf)


@bridge.implements(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    data = a._buffer if type(a) is NDArray and axis is None and not keepdims else None
    if data is not None and (data.size < settings.small or data.dtype == bool):
        return np.count_nonzero(data)  # which takes bools a word at a time
    if not (is_large(a) and a.size and a.ndim):
        return _in_numpy(np.count_nonzero, a, axis=axis, keepdims=keepdims)
    values = as_operand(a)
    count = reductions.sum(values if a.dtype == bool else values != 0, axis, keepdims=keepdims)
    return _COUNT(count) if axis is None and isinstance(count, np.generic) else count


_COUNT = type(np.count_nonzero([]))  # a Python int before NumPy 2.3
