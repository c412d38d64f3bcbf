"""Matrix products, other contractions, and square matrices."""

import operator
from typing import Any

import numpy as np

from ndx.shapes.rules import products as rules
from ndx.shapes.rules.elementwise import outer as outer_rule
from ndx.shapes.solver import Rule

from ..trace import Step, handles
from ..tracer import Tracer
from .dtypes import probed
from .manipulation import flattened


def _contract(step: Step, rule: Rule, a: Tracer, b: Tracer, *options: Any) -> Tracer:
    return step.apply(rule, step.common((a, b)), a.shape_var, b.shape_var, *options)


@handles(np.linalg.matmul)
def matmul(step: Step, a: Any, b: Any) -> Tracer:
    return _contract(step, rules.matmul, step.array(a), step.array(b))


@handles(np.dot, np.inner)
def dot(step: Step, a: Any, b: Any, out: Any = None) -> Tracer:
    is_inner = step.function is np.inner
    return step.store(_contract(step, rules.dot, step.array(a), step.array(b), is_inner), out)


@handles(np.vdot, np.outer)
def flat_product(step: Step, a: Any, b: Any, out: Any = None) -> Tracer:
    vectors = flattened(step, step.array(a)), flattened(step, step.array(b))
    rule = rules.dot if step.function is np.vdot else outer_rule
    return step.store(_contract(step, rule, *vectors), out)


@handles(np.tensordot, np.linalg.tensordot)
def tensordot(step: Step, a: Any, b: Any, axes: Any = 2) -> Tracer:
    pairs = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    a_axes, b_axes = (tuple(side) if np.iterable(side) else (side,) for side in pairs)
    return _contract(step, rules.tensordot, step.array(a), step.array(b), a_axes, b_axes)


@handles(np.einsum)
def einsum(step: Step, *args: Any, out: Any = None, dtype: Any = None, **options: Any) -> Tracer:
    if isinstance(args[0], str):
        arrays, (terms, result) = args[1:], rules.parse_subscripts(args[0])
    else:  # each operand is followed by its labels, and the result's may come last
        arrays, terms = args[:-1:2], [_labels(term) for term in args[1::2]]
        result = _labels(args[-1]) if len(args) % 2 else None
    operands = [step.array(array) for array in arrays]
    dtype = step.common(operands) if dtype is None else step.dtype(dtype)
    shapes = [operand.shape_var for operand in operands]
    return step.store(step.apply(rules.einsum, dtype, shapes, terms, result), out)


def _labels(term: Any) -> rules.Labels:
    return tuple(label if label is ... else operator.index(label) for label in term)


@handles(np.linalg.inv, np.linalg.cholesky, np.linalg.det)
def square_matrix(step: Step, a: Any, **options: Any) -> Tracer:
    a, kept = step.array(a), 0 if step.function is np.linalg.det else 2
    return step.apply(rules.square, probed(step, step.function, a, ndim=2), a.shape_var, kept)


@handles(np.linalg.solve)
def solve(step: Step, a: Any, b: Any) -> Tracer:
    a, b = step.array(a), step.array(b)
    dtype = probed(step, np.linalg.solve, a, b, ndim=2)
    inverse = step.apply(rules.square, dtype, a.shape_var, 2)
    return step.apply(rules.matmul, dtype, inverse.shape_var, b.shape_var)
