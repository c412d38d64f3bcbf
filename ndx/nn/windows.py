"""Convolution and pooling. `x` is (batch, channels, ...) with 1 to 3 spatial axes.

Each option is one integer for all spatial axes, or one for each.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import ndx as nd
from ndx.inference.trace import Step
from ndx.shapes.rules import networks as rules
from ndx.shapes.rules.networks import PerAxis, per_axis

from .layer import Array, layer, widened

# A convolution copies each input element once for each tap. It takes so many samples at a time
# that the copies stay below this size.
PATCH_BYTES = 64 << 20


def _options(name: str, **options: Any) -> list[PerAxis]:
    checked: list[PerAxis] = []
    for option, value in options.items():
        several, least = np.iterable(value), 0 if option == "padding" else 1
        values = tuple(value) if several else (value,)
        if not all(hasattr(each, "__index__") for each in values):
            raise TypeError(f"{name}: {option} must be an integer or one for each axis: {value!r}")
        values = tuple(map(operator.index, values))
        if any(each < least for each in values):
            raise ValueError(f"{name}: {option} must be at least {least}, not {value}")
        checked.append(values if several else values[0])
    return checked


def _padded(x: Array, padding: PerAxis, fill: Any) -> Array:
    margins = list(zip(x.shape[2:], per_axis(padding, x.ndim - 2), strict=True))
    if not any(margin for _, margin in margins):
        return x
    shape = (*x.shape[:2], *(size + 2 * margin for size, margin in margins))
    padded = nd.full(shape, fill, x.dtype, device=x.device)
    padded[:, :, *(slice(margin, margin + size) for size, margin in margins)] = x
    return padded


def _taps(x: Array, kernel: PerAxis, stride: PerAxis, dilation: PerAxis) -> list[list[slice]]:
    """For each spatial axis and each tap, the slice that holds that tap of every window."""
    options = (per_axis(option, x.ndim - 2) for option in (kernel, stride, dilation))
    return [
        [slice(tap * gap, size - (taps - 1 - tap) * gap, step) for tap in range(taps)]
        for size, taps, step, gap in zip(x.shape[2:], *options, strict=True)
    ]


def conv(
    x: Array,
    w: Array,
    bias: Array | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlate `x` with `w`, as (filters, channels / groups, *kernel), and add `bias`."""
    steps, margins, gaps = _options("conv", stride=stride, padding=padding, dilation=dilation)
    if operator.index(groups) < 1:
        raise ValueError(f"conv: groups must be at least 1, not {groups}")

    def compute(x: Array, w: Array, bias: Array | None) -> Array:
        x = _padded(x, margins, 0)
        windows = list(itertools.product(*_taps(x, w.shape[2:], steps, gaps)))
        sizes = x[(..., *windows[0])].shape[2:]
        depth, positions = math.prod(w.shape[1:]), math.prod(sizes)
        filters = w.reshape(groups, len(w) // groups, depth)

        def correlate(samples: Array) -> Array:
            patches = nd.stack([samples[(..., *window)] for window in windows], axis=2)
            return filters @ patches.reshape(len(samples), groups, depth, positions)

        chunk = max(PATCH_BYTES // max(groups * depth * positions * x.itemsize, 1), 1)
        parts = [correlate(x[start : start + chunk]) for start in range(0, len(x) or 1, chunk)]
        y = (nd.concatenate(parts) if parts[1:] else parts[0]).reshape(len(x), len(w), *sizes)
        return y if bias is None else y + bias[(...,) + (None,) * len(sizes)]

    options = steps, margins, gaps, operator.index(groups)
    return layer("conv", rules.conv, compute, (x, w, bias), *options, dtype=Step.common)


def _pool(x: Array, combine: Callable[..., Array], fill: Any, options: Sequence[PerAxis]) -> Array:
    """Combine each window one axis at a time: k + k operations, not k * k."""
    kernel, stride, padding, dilation = options
    x = _padded(x, padding, fill)
    for axis, taps in enumerate(_taps(x, kernel, stride, dilation), start=2):
        x = functools.reduce(combine, [x[(slice(None),) * axis + (tap,)] for tap in taps])
    return x


def _lowest(dtype: np.dtype) -> Any:
    return np.iinfo(dtype).min if dtype.kind in "iu" else False if dtype.kind == "b" else -np.inf


def max_pool(
    x: Array,
    kernel: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
) -> Array:
    """The largest value in each window. `stride` defaults to `kernel`; padding never wins."""
    stride = kernel if stride is None else stride
    options = _options("max_pool", kernel=kernel, stride=stride, padding=padding, dilation=dilation)

    def compute(x: Array) -> Array:
        pooled = _pool(x, nd.maximum, _lowest(x.dtype), options)
        return pooled.copy() if set(per_axis(options[0], 1)) == {1} else pooled  # never a view

    return layer("max_pool", rules.pool, compute, (x,), *options, dtype=Step.common)


def avg_pool(
    x: Array,
    kernel: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
) -> Array:
    """The mean of each window. `stride` defaults to `kernel`; padding counts as zeros."""
    stride = kernel if stride is None else stride
    options = _options("avg_pool", kernel=kernel, stride=stride, padding=padding, dilation=1)

    def compute(x: Array) -> Array:
        [x] = widened(x)
        return _pool(x, nd.add, 0, options) / math.prod(per_axis(options[0], x.ndim - 2))

    return layer("avg_pool", rules.pool, compute, (x,), *options)
