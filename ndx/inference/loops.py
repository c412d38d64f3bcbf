"""Inference for `nn.scan`: trace the loop's body, however many steps the loop has."""

from collections.abc import Callable, Sequence
from typing import Any

from ndx.shapes.rules.elementwise import same_shape
from ndx.shapes.rules.networks import first_axis
from ndx.shapes.symbolic import Symbol, call

from .trace import Step, Trace
from .tracer import Tracer
from .trees import leaves, matching_leaves, with_leaves
from .unknowns import number

Body = Callable[[Any, Any], tuple[Any, Any]]


def split_result(state: Any, result: Any) -> tuple[Any, Any]:
    """The new state, in the old one's structure, and the output."""
    if not isinstance(result, (tuple, list)) or len(result) != 2:
        raise TypeError(f"scan: fn must return the pair (state, y), not {type(result).__name__}")
    problem = "scan: the state is {}, but fn changes it to {}"
    return with_leaves(state, matching_leaves(state, result[0], problem)), result[1]


def infer_scan(trace: Trace, fn: Body, state: Any, xs: Any) -> tuple[Any, Any]:
    length = Symbol(trace.solver)
    item = with_leaves(xs, trace.run(trace.step("scan"), _items, leaves(xs), length))
    seen: list[list[str]] = []
    outputs = []
    # The first steps may promote the state, so the body is traced until its dtypes repeat.
    while True:
        step = trace.step("scan")
        before = [step.operand(leaf) for leaf in leaves(state)]
        dtypes = [str(array.dtype_var.value) for array in before]
        if dtypes in seen:
            break
        seen.append(dtypes)
        state, y = split_result(state, fn(with_leaves(state, map(_at_any_step, before)), item))
        step = trace.step("scan")
        for old, new in zip(before, leaves(state), strict=True):
            step.require(same_shape, step.operand(new).shape_var, old.shape_var, "the new state")
        outputs.append(leaves(y))
    stacked = trace.run(trace.step("scan"), _stacked, list(zip(*outputs, strict=True)), length)
    return with_leaves(state, map(_at_any_step, before)), with_leaves(y, stacked)


def _at_any_step(array: Tracer) -> Any:
    """A Python number in the state stays one, but its value changes from step to step."""
    kind = array.dtype_var.value
    if isinstance(kind, type):
        return number(array.owner, call(kind, Symbol(array.owner.solver)), kind)
    return array


def _items(step: Step, sequences: Sequence[Any], length: Symbol) -> list[Tracer]:
    return [step.rearrange(first_axis, sequence, length) for sequence in sequences]


def _stacked(step: Step, outputs: Sequence[Sequence[Any]], length: Symbol) -> list[Tracer]:
    results = []
    for passes in outputs:
        items = [step.array(item) for item in passes]
        results.append(step.result(step.common(items)))
        step.require(first_axis, items[-1].shape_var, results[-1].shape_var, length)
    return results
