"""New arrays. Inside `infer` they have no data either."""

import math
from typing import Any

import numpy as np

from ndx.shapes.rules.elementwise import given_shape, stretch
from ndx.shapes.rules.manipulation import at_least, stack
from ndx.shapes.solver import DtypeVar
from ndx.shapes.symbolic import Symbol, call, never_negative, resolve

from ..trace import Step, handles
from ..tracer import Tracer
from ..unknowns import UnknownNumber, UnknownShape
from .dtypes import probed
from .elementwise import astype, broadcast


def new_array(step: Step, shape: Any, dtype: DtypeVar) -> Tracer:
    if type(shape) is UnknownShape:
        array = step.result(dtype, step.array(shape.array).shape_var)
    else:
        array = step.apply(given_shape, dtype, step.sizes(shape))
    array.is_array = True
    return array


@handles(np.zeros, np.ones, np.empty)
def zeros(step: Step, shape: Any, dtype: Any = None, order: Any = None, **options: Any) -> Tracer:
    return new_array(step, shape, step.dtype(dtype))


@handles(np.full)
def full(
    step: Step, shape: Any, fill_value: Any, dtype: Any = None, order: Any = None, **options: Any
) -> Tracer:
    fill = step.array(fill_value)
    array = new_array(step, shape, fill.dtype_var if dtype is None else step.dtype(dtype))
    step.require(stretch, array.shape_var, fill.shape_var, True)
    return array


@handles(np.zeros_like, np.ones_like, np.empty_like)
def zeros_like(
    step: Step,
    a: Any,
    dtype: Any = None,
    order: Any = None,
    subok: Any = None,
    shape: Any = None,
    **options: Any,
) -> Tracer:
    a = step.array(a)
    dtype = a.dtype_var if dtype is None else step.dtype(dtype)
    if shape is not None:
        return new_array(step, shape, dtype)
    array = step.result(dtype, a.shape_var)
    array.is_array = True
    return array


@handles(np.full_like)
def full_like(step: Step, a: Any, fill_value: Any, *args: Any, **options: Any) -> Tracer:
    array = zeros_like(step, a, *args, **options)
    step.require(stretch, array.shape_var, step.operand(fill_value).shape_var, True)
    return array


@handles(np.eye, np.tri)
def eye(
    step: Step, N: Any, M: Any = None, k: Any = 0, dtype: Any = None, *args: Any, **options: Any
) -> Tracer:
    rows = step.size(N)
    return step.apply(given_shape, step.dtype(dtype), (rows, rows if M is None else step.size(M)))


@handles(np.identity)
def identity(step: Step, n: Any, dtype: Any = None, **options: Any) -> Tracer:
    return eye(step, n, dtype=dtype)


def _range_length(start: Any, stop: Any, stride: Any) -> int:
    return max(0, math.ceil((stop - start) / stride))


def _range_dtype(*dtypes: Any) -> np.dtype:
    return np.result_type(np.intp, *dtypes)


@handles(np.arange)
def arange(current: Step, /, *args: Any, dtype: Any = None, **named: Any) -> Tracer:
    named.update(zip(("start", "stop", "step", "dtype"), args, strict=False))
    start, stop, stride = (named.get(name) for name in ("start", "stop", "step"))
    if stop is None:
        start, stop = None, start
    bounds = [0 if start is None else start, stop, 1 if stride is None else stride]
    dtypes = [current.array(bound).dtype_var for bound in bounds]
    values = [resolve(bound.value) if type(bound) is UnknownNumber else bound for bound in bounds]
    if any(type(value) is Tracer for value in values):
        length = Symbol(current.solver)
    elif values[2] == 1 and all(_is_integer(bound) for bound in bounds[:2]):
        length = current.size(bounds[1]) - current.size(bounds[0])
        length = length if never_negative(length) else call(max, length, 0, rising=True)
    else:
        length = call(_range_length, *values)
    dtype = named.get("dtype", dtype)
    dtype = current.derived(_range_dtype, *dtypes) if dtype is None else current.dtype(dtype)
    return current.apply(given_shape, dtype, (length,))


def _is_integer(value: Any) -> bool:
    kind = value.kind if type(value) is UnknownNumber else type(value)
    return issubclass(kind, (int, np.integer))


@handles(np.linspace)
def linspace(
    step: Step,
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    **options: Any,
) -> Any:
    ends = step.operand(start), step.operand(stop)
    exact, shape = probed(step, step.function, *ends), broadcast(step, ends)
    dtype = exact if dtype is None else step.dtype(dtype)
    samples = step.apply(stack, dtype, [shape], axis, step.size(num))
    return (samples, step.result(exact, shape)) if retstep else samples


@handles(np.logspace)
def logspace(
    step: Step,
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Tracer:
    ends = step.operand(start), step.operand(stop), step.operand(base)
    dtype = probed(step, _logspace, *ends) if dtype is None else step.dtype(dtype)
    return step.apply(stack, dtype, [broadcast(step, ends)], axis, step.size(num))


def _logspace(start: Any, stop: Any, base: Any) -> Any:
    return np.logspace(start, stop, 2, base=base)


@handles(np.geomspace)
def geomspace(
    step: Step,
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    dtype: Any = None,
    axis: int = 0,
) -> Tracer:
    return linspace(step, start, stop, num, dtype=dtype, axis=axis)


@handles(np.bartlett, np.blackman, np.hamming, np.hanning, np.kaiser)
def window(step: Step, M: Any, beta: Any = None) -> Tracer:
    return arange(step, M, dtype=float)


@handles(np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray)
def array(
    step: Step, object: Any, dtype: Any = None, *args: Any, ndmin: int = 0, **options: Any
) -> Tracer:
    x = step.array(object) if dtype is None else astype(step, object, dtype)
    result = step.result(x.dtype_var, x.shape_var)
    if step.function in (np.ascontiguousarray, np.asfortranarray):
        ndmin = 1
    if ndmin:
        result = step.apply(at_least, x.dtype_var, x.shape_var, ndmin, False)
    result.is_array = True
    return result
