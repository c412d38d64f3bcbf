"""Indexing, and the functions whose result's size depends on values."""

import operator
from typing import Any

import numpy as np

from ndx.shapes.rules import indexing as rules
from ndx.shapes.rules.elementwise import given_shape, stretch
from ndx.shapes.solver import ShapeVar
from ndx.shapes.symbolic import Symbol

from ..errors import CannotInfer
from ..trace import Step, handles, is_array, is_traced
from ..tracer import Tracer
from ..unknowns import UnknownNumber
from .elementwise import choose
from .manipulation import flattened


def _some_of(step: Step, x: Tracer) -> ShapeVar:
    """The shape of a selection from `x` that depends on values."""
    count = ShapeVar(step.solver, (Symbol(step.solver),))
    step.require(rules.selected, count, x.shape_var)
    return count


def _true_count(step: Step, mask: Tracer) -> ShapeVar:
    """The same for each use of a mask, until something is written to any array."""
    counts = step.trace.true_counts
    if id(mask) not in counts:
        counts[id(mask)] = _some_of(step, mask)
    return counts[id(mask)]


def _index_item(step: Step, item: Any) -> Any:
    if item is None or item is ... or type(item) is int:
        return item
    if type(item) is slice:
        bounds = item.start, item.stop, item.step
        return rules.Slice(*(None if bound is None else step.size(bound) for bound in bounds))
    if type(item) is UnknownNumber or isinstance(item, np.integer):
        return step.size(item)
    traced = is_traced(item)
    if not traced and not is_array(item):
        item = np.asarray(item, np.intp if np.size(item) == 0 else None)
    array = step.array(item)
    dtype = array.dtype_var.value
    if dtype is None:
        raise CannotInfer(
            f"the index {array.label} could be a mask or integers: give its dtype in a Spec"
        )
    if dtype.kind == "b":
        count = _true_count(step, array).shape[0] if traced else int(np.count_nonzero(item))
        return rules.Mask(array.shape_var, count)
    if dtype.kind not in "iu":
        raise IndexError(f"an index must hold integers or booleans, not {dtype}")
    return array.shape_var


def _select(step: Step, x: Tracer, index: Any) -> Tracer:
    items = [_index_item(step, item) for item in (index if type(index) is tuple else (index,))]
    return step.apply(rules.getitem, x.dtype_var, x.shape_var, items)


@handles(operator.getitem)
def getitem(step: Step, x: Any, index: Any) -> Tracer:
    return _select(step, step.array(x), index)


@handles(operator.setitem, np.ufunc.at)
def setitem(step: Step, x: Any, index: Any, value: Any = 0) -> None:
    x = step.array(x)
    step.require(stretch, _select(step, x, index).shape_var, step.operand(value).shape_var, True)
    step.results.append(step.written(x))


@handles(np.take, np.take_along_axis)
def take(
    step: Step, a: Any, indices: Any, axis: Any = ..., out: Any = None, mode: str = "raise"
) -> Tracer:
    x, indices = step.array(a), step.array(indices)
    rule, default = (rules.take, None) if step.function is np.take else (rules.take_along_axis, -1)
    axis = default if axis is ... else axis
    if axis is None:
        x, axis = flattened(step, x), 0
    return step.store(step.apply(rule, x.dtype_var, x.shape_var, indices.shape_var, axis), out)


@handles(np.where)
def where(step: Step, condition: Any, *choices: Any) -> Any:
    if len(choices) == 1:
        raise ValueError("either both or neither of x and y should be given")
    return choose(step, condition, *choices) if choices else nonzero(step, condition)


@handles(np.nonzero)
def nonzero(step: Step, a: Any) -> tuple[Tracer, ...]:
    x = step.array(a)
    if x.ndim == 0:
        raise ValueError("a scalar has no positions: use atleast_1d first")
    return tuple(step.result(step.dtype(np.intp), _true_count(step, x)) for _ in range(x.ndim))


@handles(np.flatnonzero)
def flatnonzero(step: Step, a: Any) -> Tracer:
    return step.result(step.dtype(np.intp), _true_count(step, step.array(a)))


@handles(np.argwhere)
def argwhere(step: Step, a: Any) -> Tracer:
    x = step.array(a)
    [count] = _true_count(step, x).shape
    return step.apply(rules.argwhere, step.dtype(np.intp), x.shape_var, count)


@handles(np.compress, np.extract)
def compress(step: Step, condition: Any, a: Any, axis: Any = None, out: Any = None) -> Tracer:
    [count], x = _true_count(step, step.array(condition)).shape, step.array(a)
    if axis is None:
        x, axis = flattened(step, x), 0
    options = step.operation, axis, count
    return step.store(step.apply(rules.resized_axis, x.dtype_var, x.shape_var, *options), out)


@handles(np.unique, np.unique_values)
def unique(
    step: Step,
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    **options: Any,
) -> Any:
    x, positions = step.array(ar), step.dtype(np.intp)
    if axis is None:
        count, inverse = _some_of(step, x), x.shape_var
        values = step.result(x.dtype_var, count)
    else:
        length = step.size(x.shape[axis])
        inverse = step.apply(given_shape, positions, (length,)).shape_var
        count = _some_of(step, step.result(positions, inverse))
        values = step.apply(
            rules.resized_axis, x.dtype_var, x.shape_var, "unique", axis, *count.shape
        )
    wanted = (return_index, count), (return_inverse, inverse), (return_counts, count)
    extras = [step.result(positions, shape) for asked, shape in wanted if asked]
    return (values, *extras) if extras else values


@handles(np.searchsorted)
def searchsorted(step: Step, a: Any, v: Any, *args: Any, **options: Any) -> Tracer:
    step.require(ShapeVar.set_ndim, step.array(a).shape_var, 1, "the sorted array")
    return step.result(step.dtype(np.intp), step.array(v).shape_var)


@handles(np.bincount)
def bincount(step: Step, x: Any, weights: Any = None, minlength: Any = 0) -> Tracer:
    step.require(ShapeVar.set_ndim, step.array(x).shape_var, 1, "x")
    return step.apply(given_shape, step.dtype(np.intp if weights is None else float), (None,))
