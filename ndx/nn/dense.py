"""Layers that treat every position alike."""

from typing import Any

import numpy as np

import ndx as nd
from ndx.inference.trace import Step
from ndx.shapes import normalize_axes
from ndx.shapes.rules import networks as rules
from ndx.shapes.rules.elementwise import same_shape

from .layer import Array, layer, widened


def linear(x: Array, w: Array, bias: Array | None = None) -> Array:
    """`x @ w.T + bias`, with `x` as (..., in), `w` as (out, in) and `bias` as (out,)."""

    def compute(x: Array, w: Array, bias: Array | None) -> Array:
        return x @ w.T if bias is None else x @ w.T + bias

    return layer("linear", rules.linear, compute, (x, w, bias), dtype=Step.common)


def _along(axes: tuple[int, ...], x: Array, parameter: Array | None) -> Array | None:
    """A parameter for some of `x`'s axes, shaped to broadcast with it."""
    shape = [size if axis in axes else 1 for axis, size in enumerate(x.shape)]
    return None if parameter is None else parameter.reshape(shape)


def _normalize(x: Array, mean: Array, var: Array, weight: Array, bias: Array, eps: float) -> Array:
    scale = 1 / nd.sqrt(var + eps)
    scaled = (x - mean) * (scale if weight is None else scale * weight)
    return scaled if bias is None else scaled + bias


def _moments(x: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    if x.size == 0:  # nothing will be normalized, and the mean of nothing would warn
        return x, x
    return x.mean(axes, keepdims=True), x.var(axes, keepdims=True)


def batch_norm(
    x: Array,
    mean: Array | None = None,
    var: Array | None = None,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
) -> Array:
    """Normalize each channel of `x`, as (batch, channels, ...). Each parameter is (channels,).

    Without `mean` and `var`, the batch's own are used.
    """
    if (mean is None) != (var is None):
        raise ValueError("batch_norm: give both mean and var, or neither")

    def compute(*arrays: Array) -> Array:
        x, *parameters = widened(*arrays)
        mean, var, weight, bias = (_along((1,), x, each) for each in parameters)
        if mean is None:
            mean, var = _moments(x, (0, *range(2, x.ndim)))
        return _normalize(x, mean, var, weight, bias, eps)

    return layer("batch_norm", rules.batch_norm, compute, (x, mean, var, weight, bias))


def layer_norm(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    axis: int | tuple[int, ...] = -1,
    eps: float = 1e-5,
) -> Array:
    """Normalize over one or more axes, whose sizes are the shape of `weight` and `bias`."""
    given = tuple(axis) if isinstance(axis, (tuple, list)) else (axis,)

    def compute(*arrays: Array) -> Array:
        x, weight, bias = widened(*arrays)
        axes = normalize_axes("layer_norm", given, x.ndim)
        mean, var = _moments(x, axes)
        return _normalize(x, mean, var, _along(axes, x, weight), _along(axes, x, bias), eps)

    return layer("layer_norm", rules.layer_norm, compute, (x, weight, bias), given)


def dropout(x: Array, p: float = 0.5, training: bool = True, rng: Any = None) -> Array:
    """Zero each element with probability `p`, and scale the rest to keep the mean.

    `rng` is a Generator or a seed. Without one, the state that `ndx.random.seed` sets is used.
    """
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p is a probability, from 0 to 1, not {p}")

    def compute(x: Array) -> Array:
        if not training or p == 0:
            return x
        source = np.random if rng is None else rng
        if not hasattr(source, "random"):
            source = np.random.default_rng(rng)
        kept = nd.asarray(source.random(x.shape) >= p, device=x.device)
        return nd.where(kept, x * (1 / (1 - p) if p < 1 else 1.0), 0)

    return layer("dropout", same_shape, compute, (x,))
