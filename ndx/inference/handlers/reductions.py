"""Reductions, and the functions that work along an axis."""

import functools
from typing import Any

import numpy as np

from ndx.shapes import reduction_dtype
from ndx.shapes.rules import elementwise as rules
from ndx.shapes.rules import indexing, manipulation
from ndx.shapes.solver import DtypeVar

from ..trace import Step, handles
from ..tracer import Tracer, no_rule
from .dtypes import probed

# Each reduction's positional parameters after the array, where they matter to its result.
PARAMETERS: dict[str, tuple[Any, ...]] = {
    "axis dtype out keepdims initial where": (np.sum, np.prod, np.nansum, np.nanprod),
    "axis dtype out keepdims": (np.mean, np.nanmean),
    "axis dtype out ddof keepdims": (np.var, np.std, np.nanvar, np.nanstd),
    "axis out keepdims initial where": (np.max, np.min, np.amax, np.amin, np.nanmax, np.nanmin),
    "axis out keepdims": (np.any, np.all, np.ptp),
    "axis out": (np.argmax, np.argmin, np.nanargmax, np.nanargmin),
    "axis out overwrite_input keepdims": (np.median, np.nanmedian),
    "axis": (np.count_nonzero,),
}
POSITIONAL = {f: names.split() for names, functions in PARAMETERS.items() for f in functions}
FIXED_DTYPES: dict[Any, type] = {
    **dict.fromkeys((np.any, np.all), bool),
    **dict.fromkeys((np.count_nonzero, *PARAMETERS["axis out"]), np.intp),
}
WITHOUT_IDENTITY = {np.ptp, *PARAMETERS["axis out keepdims initial where"], *PARAMETERS["axis out"]}
AVERAGES = {np.mean, np.var, np.std, np.median}  # unlike sum, these give a scalar no axis 0

_reduction_dtype = functools.lru_cache(maxsize=1024)(reduction_dtype)


def _dtype(step: Step, x: Tracer, requested: Any = None) -> DtypeVar:
    if step.function in FIXED_DTYPES:
        return step.dtype(FIXED_DTYPES[step.function])
    if requested is not None:
        return step.dtype(requested)
    if isinstance(step.function, np.ufunc):
        return probed(step, step.function.reduce, x)
    return step.derived(functools.partial(_reduction_dtype, step.operation), x.dtype_var)


def _reduce(
    step: Step,
    x: Tracer,
    dtype: DtypeVar,
    needs_values: bool = False,
    *,
    axis: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = True,
    initial: Any = None,
    **others: Any,
) -> Tracer:
    if where is not True:
        step.require(rules.stretch, x.shape_var, step.array(where).shape_var)
    needs_values = needs_values and initial is None
    options = step.operation, axis, keepdims, needs_values
    return step.store(step.apply(rules.reduce, dtype, x.shape_var, *options), out)


@handles(*POSITIONAL)
def reduce(step: Step, a: Any, *args: Any, **options: Any) -> Tracer:
    options.update(zip(POSITIONAL[step.function], args, strict=False))
    if step.function in AVERAGES and type(options.get("axis")) is int:
        options["axis"] = (options["axis"],)
    x = step.array(a)
    dtype = _dtype(step, x, options.pop("dtype", None))
    return _reduce(step, x, dtype, step.function in WITHOUT_IDENTITY, **options)


@handles(np.ufunc.reduce)
def ufunc_reduce(
    step: Step, array: Any, axis: Any = 0, dtype: Any = None, **options: Any
) -> Tracer:
    x, needs_values = step.array(array), step.function.identity is None
    return _reduce(step, x, _dtype(step, x, dtype), needs_values, axis=axis, **options)


@handles(np.average)
def average(
    step: Step,
    a: Any,
    axis: Any = None,
    weights: Any = None,
    returned: bool = False,
    **options: Any,
) -> Any:
    x = step.array(a)
    if weights is None:
        dtype = probed(step, np.average, x)
    else:
        dtype = probed(step, _weighted_average, x, step.array(weights))
    result = _reduce(step, x, dtype, axis=axis, **options)
    return (result, step.result(dtype, result.shape_var)) if returned else result


def _weighted_average(values: Any, weights: Any) -> Any:
    return np.average(values, weights=weights)


@handles(np.quantile, np.percentile, np.nanquantile, np.nanpercentile)
def quantile(
    step: Step,
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    *,
    method: str = "linear",
    **options: Any,
) -> Tracer:
    x, levels = step.array(a), step.operand(q)
    dtype = probed(step, functools.partial(step.function, method=method), x, levels)
    reduced = _reduce(step, x, dtype, axis=axis, **options)
    return step.store(step.apply(rules.outer, dtype, levels.shape_var, reduced.shape_var), out)


@handles(np.linalg.norm)
def norm(step: Step, x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Tracer:
    return vector_norm(step, x, axis=axis, keepdims=keepdims)


@handles(np.linalg.vector_norm)
def vector_norm(step: Step, x: Any, **options: Any) -> Tracer:
    x = step.array(x)
    return _reduce(step, x, probed(step, np.linalg.norm, x), **options)


@handles(np.trace)
def trace(
    step: Step,
    a: Any,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: Any = None,
    out: Any = None,
) -> Tracer:
    diagonal = step.rearrange(manipulation.diagonal, a, offset, (axis1, axis2))
    summed = probed(step, np.sum, diagonal) if dtype is None else step.dtype(dtype)
    return _reduce(step, diagonal, summed, axis=(-1,), out=out)


@handles(np.cumsum, np.cumprod, np.nancumsum, np.nancumprod)
def accumulate(step: Step, a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Tracer:
    x = step.array(a)
    dtype = _dtype(step, x, dtype)
    if axis in (0, -1):  # NumPy takes a scalar for one element here
        x = step.apply(manipulation.at_least, dtype, x.shape_var, 1)
    return step.store(step.apply(rules.along_axis, dtype, x.shape_var, step.operation, axis), out)


@handles(np.ufunc.accumulate)
def ufunc_accumulate(step: Step, array: Any, axis: int = 0, **options: Any) -> Tracer:
    return accumulate(step, array, axis, **options)


@handles(np.ufunc.reduceat)
def ufunc_reduceat(
    step: Step, array: Any, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None
) -> Tracer:
    x, count = step.array(array), step.size(step.array(indices).shape[0])
    options = step.operation, axis, count
    return step.store(
        step.apply(indexing.resized_axis, _dtype(step, x, dtype), x.shape_var, *options), out
    )


@handles(np.sort, np.argsort)
def sort(step: Step, a: Any, axis: Any = -1, *args: Any, **options: Any) -> Tracer:
    x = step.array(a)
    dtype = x.dtype_var
    if step.operation.startswith("arg"):
        dtype = step.dtype(np.intp)
        x = step.apply(manipulation.at_least, dtype, x.shape_var, 1)
    return step.apply(rules.along_axis, dtype, x.shape_var, step.operation, axis)


@handles(np.partition, np.argpartition)
def partition(step: Step, a: Any, kth: Any, axis: Any = -1, *args: Any, **options: Any) -> Tracer:
    return sort(step, a, axis)


@handles(np.diff)
def diff(step: Step, a: Any, n: int = 1, axis: int = -1, **edges: Any) -> Tracer:
    if edges:
        raise no_rule(f"diff with {min(edges)}=")
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    x = step.array(a)
    if n == 0:
        return x
    return step.apply(manipulation.diff, probed(step, np.diff, x), x.shape_var, n, axis)
