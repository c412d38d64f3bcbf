"""Layers for classification."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import ndx as nd
from ndx.inference.trace import Step
from ndx.inference.tracer import Tracer
from ndx.shapes.rules import networks as rules
from ndx.shapes.solver import DtypeVar

from .layer import Array, floating, layer, widened

REDUCTIONS = ("mean", "sum", "none")


def _shifted(x: Array, axis: int) -> Array:
    """Scores whose largest is 0, so that `exp` cannot overflow."""
    [x] = widened(x)
    return x - x.max(axis, keepdims=True) if x.size else x


def softmax(x: Array, axis: int = -1) -> Array:
    """Turn scores into probabilities that sum to 1 along `axis`."""

    def compute(x: Array) -> Array:
        weights = nd.exp(_shifted(x, axis))
        return weights / weights.sum(axis, keepdims=True)

    return layer("softmax", rules.softmax, compute, (x,), axis)


def _integers(dtype: np.dtype) -> np.dtype:
    if dtype.kind not in "iu":
        raise TypeError(f"labels must be integers, not {dtype}")
    return dtype


def _is_label(name: str, labels: Array, classes: int, axis: int) -> Array:
    """A mask with a new axis of classes, true where the class is the label."""
    if labels.size and not 0 <= int(labels.min()) <= int(labels.max()) < classes:
        span = f"{int(labels.min())} to {int(labels.max())}"
        raise ValueError(f"{name}: labels run from {span}, but must be in range({classes})")
    positions = nd.arange(classes, device=labels.device)
    return nd.expand_dims(labels, axis) == positions[(...,) + (None,) * (labels.ndim - axis)]


def one_hot(labels: Array, depth: int, dtype: Any = np.float32) -> Array:
    """Add a last axis of size `depth` that is 1 at each label and 0 elsewhere."""
    if isinstance(labels, (list, tuple)) and not labels:
        labels = np.empty(0, np.intp)

    def result_dtype(step: Step, arrays: Sequence[Tracer]) -> DtypeVar:
        step.derived(_integers, arrays[0].dtype_var)
        return step.dtype(dtype)

    def compute(labels: Array) -> Array:
        return _is_label("one_hot", labels, depth, labels.ndim)

    return layer("one_hot", rules.one_hot, compute, (labels,), depth, dtype=result_dtype)


def cross_entropy(logits: Array, labels: Array, reduction: str = "mean") -> Array:
    """The negative log of the softmax of `logits`, at each integer label.

    `logits` is (batch, classes, ...) and `labels` is (batch, ...), or they are (classes,) and ().
    `reduction` is "mean", "sum" or "none".
    """
    if reduction not in REDUCTIONS:
        raise ValueError(f"cross_entropy: reduction must be one of {REDUCTIONS}, not {reduction!r}")

    def result_dtype(step: Step, arrays: Sequence[Tracer]) -> DtypeVar:
        step.derived(_integers, arrays[1].dtype_var)
        return floating(step, arrays[:1])

    def compute(logits: Array, labels: Array) -> Array:
        axis = min(logits.ndim - 1, 1)
        chosen = _is_label("cross_entropy", labels, logits.shape[axis], axis)
        scores = _shifted(logits, axis)
        losses = nd.log(nd.exp(scores).sum(axis)) - nd.where(chosen, scores, 0).sum(axis)
        return losses if reduction == "none" else getattr(losses, reduction)()

    arrays, reduced = (logits, labels), reduction != "none"
    return layer("cross_entropy", rules.cross_entropy, compute, arrays, reduced, dtype=result_dtype)
