"""Ufuncs, and the functions that broadcast as they do."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndx.shapes import loop_dtypes
from ndx.shapes.rules import elementwise as rules
from ndx.shapes.rules import products
from ndx.shapes.solver import DtypeVar, ShapeVar

from ..trace import Step, handles
from ..tracer import Tracer, no_rule
from .dtypes import probed

# Whatever they are given, these ufuncs give booleans.
PREDICATES = {
    *(np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal),
    *(np.isfinite, np.isinf, np.isnan, np.isnat, np.signbit),
}
CORE_AXES = {"vecdot": ("n", "n", ""), "matvec": ("mn", "n", "m"), "vecmat": ("n", "nm", "m")}


def broadcast(step: Step, operands: Sequence[Tracer]) -> ShapeVar:
    shapes = [*{x.shape_var: None for x in operands if x.shape_var.sizes != ()}]
    if len(shapes) <= 1:  # sharing the variable says all that a rule could
        return shapes[0] if shapes else step.trace.scalar_shape
    shape = ShapeVar(step.solver)
    step.require(rules.broadcast, shape, shapes, step.operation)
    return shape


@functools.lru_cache(maxsize=4096, typed=True)
def _loop_result(ufunc: np.ufunc, which: int, casting: str, *dtypes: Any) -> np.dtype:
    """`dtypes` are the operands', and then the `dtype=` argument if there is one."""
    requested = dtypes[-1] if len(dtypes) > ufunc.nin else None
    return loop_dtypes(ufunc, dtypes[: ufunc.nin], requested, casting)[which]


def _ufunc_dtype(
    step: Step, operands: Sequence[Tracer], which: int, options: dict[str, Any]
) -> DtypeVar:
    ufunc = step.function
    sources = [operand.dtype_var for operand in operands]
    if options.get("dtype") is not None:
        sources.append(step.dtype(options["dtype"]))
    casting = options.get("casting", "same_kind")
    dtype = step.derived(functools.partial(_loop_result, ufunc, which, casting), *sources)
    if dtype.value is None and len(sources) > ufunc.nin:
        return sources[-1]
    if dtype.value is None and ufunc in PREDICATES:
        dtype.refine(np.dtype(bool))
    return dtype


def _ufunc_shape(step: Step, operands: Sequence[Tracer]) -> ShapeVar:
    ufunc = step.function
    if ufunc.signature is None:
        return broadcast(step, operands)
    shape, variables = ShapeVar(step.solver), [operand.shape_var for operand in operands]
    if ufunc is np.matmul:
        step.require(products.matmul, shape, *variables)
    elif ufunc.__name__ in CORE_AXES:
        step.require(
            products.generalized, shape, *variables, step.operation, CORE_AXES[ufunc.__name__]
        )
    else:
        raise no_rule(ufunc.__name__)
    return shape


@handles(np.ufunc.__call__)
def call_ufunc(step: Step, *args: Any, out: Any = None, where: Any = True, **options: Any) -> Any:
    ufunc = step.function
    if options and (unread := options.keys() - {"dtype", "casting", "order", "subok"}):
        raise no_rule(f"{step.operation} with {min(unread)}=")
    operands = [step.operand(arg) for arg in args]
    shape = _ufunc_shape(step, operands if where is True else [*operands, step.array(where)])
    results = [
        step.result(_ufunc_dtype(step, operands, which, options), shape)
        for which in range(ufunc.nin, ufunc.nargs)
    ]
    if out is not None and not (out[0] is args[0] and _is_scalar(operands[0])):
        casting = options.get("casting", "same_kind")
        results = [_write(step, *pair, casting) for pair in zip(results, out, strict=True)]
    return results[0] if len(results) == 1 else tuple(results)


def _is_scalar(operand: Tracer) -> bool:
    """Whether NumPy would hold a scalar here, for which `x += y` means `x = x + y`."""
    return operand.shape_var.sizes == () and not operand.is_array


def _write(step: Step, result: Tracer, out: Any, casting: Any) -> Tracer:
    if out is None:
        return result
    out = step.array(out)
    step.require(rules.stretch, out.shape_var, result.shape_var)
    step.require(_check_cast, result.dtype_var, out.dtype_var, casting)
    return step.written(out)


def _check_cast(source: DtypeVar, target: DtypeVar, casting: Any) -> bool:
    if source.value is None or target.value is None:
        return False
    if not np.can_cast(source.value, target.value, casting):
        raise TypeError(f"cannot cast the result from {source.value} to {target.value} ({casting})")
    return True


@handles(np.ufunc.outer)
def ufunc_outer(step: Step, a: Any, b: Any, out: Any = None, **options: Any) -> Tracer:
    a, b = step.array(a), step.array(b)
    dtype = _ufunc_dtype(step, (a, b), step.function.nin, options)
    return step.store(step.apply(rules.outer, dtype, a.shape_var, b.shape_var), out)


@handles(np.real, np.imag, np.angle, np.sinc, np.i0, np.real_if_close)
def map_values(step: Step, x: Any, *args: Any, **options: Any) -> Tracer:
    x = step.array(x)
    # Whether real_if_close drops the imaginary part depends on the values.
    unknown = step.function is np.real_if_close
    dtype = DtypeVar(step.solver) if unknown else probed(step, step.function, x)
    return step.result(dtype, x.shape_var)


@handles(np.copy, np.nan_to_num)
def copy(step: Step, x: Any, *args: Any, **options: Any) -> Tracer:
    x = step.array(x)
    return step.result(x.dtype_var, x.shape_var)


@handles(np.round, np.around, np.fix)
def round_values(step: Step, a: Any, decimals: int = 0, out: Any = None) -> Tracer:
    return step.store(map_values(step, a), out)


@handles(np.isreal, np.iscomplex, np.isposinf, np.isneginf)
def test_values(step: Step, x: Any, out: Any = None) -> Tracer:
    return step.store(step.result(step.dtype(bool), step.array(x).shape_var), out)


@handles(np.astype)
def astype(step: Step, x: Any, dtype: Any, **options: Any) -> Tracer:
    x, target = step.array(x), step.dtype(dtype)
    if target.value is not None and target.value.itemsize == 0:  # a string of no stated length
        requested = target.value
        target = probed(step, lambda sample: sample.astype(requested), x)
    return step.result(target, x.shape_var)


@handles(np.clip)
def clip(
    step: Step, a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **options: Any
) -> Tracer:
    bounds = a_min, a_max, options.get("min"), options.get("max")
    operands = [step.array(a), *(step.operand(bound) for bound in bounds if bound is not None)]
    dtype = step.common(operands) if options.get("dtype") is None else step.dtype(options["dtype"])
    result = step.result(dtype, broadcast(step, operands))
    return _write(step, result, out, options.get("casting", "same_kind"))


def choose(step: Step, condition: Any, x: Any, y: Any) -> Tracer:
    operands = step.array(condition), step.operand(x), step.operand(y)
    return step.result(step.common(operands[1:]), broadcast(step, operands))


@handles(np.isclose, np.allclose)
def isclose(
    step: Step, a: Any, b: Any, rtol: Any = 0, atol: Any = 0, equal_nan: bool = False
) -> Tracer:
    tolerances = [each for each in (rtol, atol) if not isinstance(each, (int, float))]
    shape = broadcast(step, [step.operand(each) for each in (a, b, *tolerances)])
    reduced = step.function is np.allclose
    return step.result(step.dtype(bool), step.trace.scalar_shape if reduced else shape)


@handles(np.array_equal, np.array_equiv)
def array_equal(step: Step, a1: Any, a2: Any, equal_nan: bool = False) -> Tracer:
    step.array(a1), step.array(a2)
    return step.result(step.dtype(bool), step.trace.scalar_shape)


@handles(np.isin)
def isin(step: Step, element: Any, test_elements: Any, *args: Any, **options: Any) -> Tracer:
    return step.result(step.dtype(bool), step.array(element).shape_var)


@handles(np.copyto)
def copyto(step: Step, dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    target = step.array(dst)
    step.require(rules.stretch, target.shape_var, step.operand(src).shape_var, True)
    step.require(rules.stretch, target.shape_var, step.operand(where).shape_var)
    step.results.append(step.written(target))


@handles(np.broadcast_arrays)
def broadcast_arrays(step: Step, *args: Any, subok: bool = False) -> tuple[Tracer, ...]:
    arrays = [step.array(arg) for arg in args]
    shape = broadcast(step, arrays)
    return tuple(step.result(array.dtype_var, shape) for array in arrays)


@handles(np.shape, np.ndim)
def attribute(step: Step, a: Any) -> Any:
    return getattr(step.array(a), step.operation)


@handles(np.size)
def size(step: Step, a: Any, axis: int | None = None) -> Any:
    return step.array(a).size if axis is None else step.array(a).shape[axis]


@handles(np.result_type)
def result_type(step: Step, *args: Any) -> Any:
    return np.result_type(*(arg.dtype if type(arg) is Tracer else arg for arg in args))


@handles(np.iscomplexobj, np.isrealobj)
def test_dtype(step: Step, x: Any) -> bool:
    return step.function(np.empty(0, step.array(x).dtype))
