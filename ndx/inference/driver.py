"""Run a function on stand-ins for its arrays."""

import inspect
import numbers
from collections.abc import Callable, Sequence
from typing import Any

from ndx.shapes.interception import active_trace

from . import handlers  # noqa: F401  (they register themselves)
from .report import Inference
from .spec import Spec, make_spec, ordinary_shape
from .trace import Step, Trace, is_array
from .tracer import Tracer
from .trees import map_leaves, matching_leaves, named_leaves, with_leaves
from .unknowns import UnknownNumber


def infer(fn: Callable[..., Any], *specs: Any, out: Any = None) -> Inference:
    """Find the shapes and dtypes of `fn`'s arguments, steps and results, with no data.

    Each argument is a Spec, a real array (only its shape and dtype are read), or tuples, lists
    and dicts of those. Anything else reaches `fn` as it is. `out` says what is known of the
    result, in the result's own structure. Facts flow forward and backward; a conflict raises
    ValueError with the operation, its input shapes and the line.
    """
    if not callable(fn):
        raise TypeError(f"infer: the first argument must be a function, not {type(fn).__name__}")
    trace = Trace()
    named = [
        pair
        for name, argument in zip(_parameter_names(fn, len(specs)), specs, strict=True)
        for pair in named_leaves(argument, name)
    ]
    arguments = with_leaves(specs, [_stand_in(trace, leaf, name) for name, leaf in named])
    token = active_trace.set(trace)
    try:
        result = fn(*map_leaves(lambda leaf: leaf, arguments))  # it may change its containers
        step = trace.step("return")
        result = map_leaves(lambda leaf: _as_output(step, leaf), result)
        if out is not None:
            trace.run(trace.step("out="), _constrain, result, out)
    finally:
        active_trace.reset(token)
        trace.finished = True
    return Inference(arguments, result, trace.steps)


def _parameter_names(fn: Callable[..., Any], count: int) -> Sequence[str]:
    try:
        parameters = list(inspect.signature(fn).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [each.name for each in parameters if each.kind < each.VAR_POSITIONAL][:count]
    return names + [f"arg{position}" for position in range(len(names), count)]


def _as_spec(value: Any) -> Any:
    if type(value) is Tracer:
        return value.spec()
    return make_spec(tuple(value.shape), value.dtype) if is_array(value) else value


def _stand_in(trace: Trace, value: Any, name: str) -> Any:
    spec = _as_spec(value)
    if not isinstance(spec, Spec):
        return value
    array = trace.declare(spec, name)
    array.is_array = not isinstance(value, numbers.Number)
    return array


def _as_output(step: Step, leaf: Any) -> Any:
    if isinstance(leaf, (Tracer, UnknownNumber, numbers.Number)) or is_array(leaf):
        return step.array(leaf)
    return leaf


def _constrain(step: Step, result: Any, out: Any) -> None:
    if type(result) is Tracer and isinstance(out, (tuple, list)) and len(out) == 1:
        [out] = out
    for _, leaf in named_leaves(out):
        if not isinstance(_as_spec(leaf), Spec):
            raise TypeError(f"infer: out must be made of Specs, as in Spec((2, 3)), not {out!r}")
    specs = matching_leaves(result, out, "the function returns {}, but out describes {}")
    makers = {id(array): each for each in reversed(step.trace.steps) for array in each.results}
    for (name, array), spec in zip(named_leaves(result, "the result"), specs, strict=True):
        if type(array) is not Tracer:
            raise ValueError(f"{name} is {array!r}, and no array")
        maker = makers.get(id(array), step)
        maker.require(_match, array, _as_spec(spec), name)


def _match(array: Tracer, spec: Spec, name: str) -> bool:
    if (shape := ordinary_shape(spec)) is not None:
        array.shape_var.refine(array.owner.solver.sizes(shape), name)
    if spec.dtype is not None:
        array.dtype_var.refine(spec.dtype, name)
    return True
