"""What all layers share: one rule that both checks real arrays and serves `infer`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import ndx as nd
from ndx.inference.trace import Step, Trace
from ndx.inference.tracer import Tracer
from ndx.inference.unknowns import UnknownNumber
from ndx.shapes import common_dtype
from ndx.shapes.interception import active_trace
from ndx.shapes.solver import DtypeVar, Rule

Array = Any  # an NDArray, anything that `asarray` takes, or inside `infer` a Tracer
DtypeRule = Callable[[Step, Sequence[Tracer]], DtypeVar]


def float_dtype(*dtypes: np.dtype) -> np.dtype:
    """The common dtype, where integers give float64 as they do in `mean`."""
    return common_dtype(*dtypes, float)


def floating(step: Step, arrays: Sequence[Tracer]) -> DtypeVar:
    return step.derived(float_dtype, *(array.dtype_var for array in arrays))


def widened(*arrays: Array) -> list[Array]:
    """The arrays in the dtype to compute in. Sums in float16 would overflow."""
    dtype = float_dtype(*(array.dtype for array in arrays if array is not None))
    dtype = np.promote_types(dtype, np.float32)
    return [None if array is None else array.astype(dtype, copy=False) for array in arrays]


def layer(
    name: str,
    rule: Rule,
    compute: Callable[..., Any],
    arrays: Sequence[Array | None],
    *options: Any,
    dtype: DtypeRule = floating,
    nout: int = 1,
) -> Any:
    """`compute(*arrays)` once `rule` has accepted them, or inside `infer` the rule alone."""

    def describe(step: Step) -> list[Tracer]:
        operands = [None if array is None else step.array(array) for array in arrays]
        result_dtype = dtype(step, [each for each in operands if each is not None])
        results = [step.result(result_dtype) for _ in range(nout)]
        shapes = [None if each is None else each.shape_var for each in (*results, *operands)]
        sizes = [
            step.size(option) if type(option) is UnknownNumber else option for option in options
        ]
        step.require(rule, *shapes, *sizes)
        return results

    if trace := active_trace.get():
        results = trace.run(trace.step(name), describe)
    else:
        arrays = [None if array is None else nd.asarray(array) for array in arrays]
        trace = Trace()
        result_dtype = trace.run(trace.step(name), describe)[0].dtype
        values = compute(*arrays)
        results = [x.astype(result_dtype, copy=False) for x in (values if nout > 1 else [values])]
    return results if nout > 1 else results[0]
