"""Expressions on large arrays, in NumPy's style. `xp` is the array module that runs them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Workload(NamedTuple):
    family: str
    name: str
    inputs: str  # "dtype:form" for each argument of `run` after `xp`
    run: Callable[..., Any]
    numexpr: str | None = None  # on a, b and c, where numexpr can say it
    reducer: tuple[str, dict[str, Any]] | None = None  # the same for Bottleneck and numbagg


def make_input(spec: str, n: int, rng: np.random.Generator) -> np.ndarray:
    """An operand for a workload of about `n` elements."""
    dtype, form = spec.split(":")
    side = math.isqrt(n)
    if form == "places":
        return rng.integers(n, size=n // 2, dtype=dtype)
    shape = {
        "flat": (n,),
        "square": (side, side),
        "gappy": (side, side),
        "row": (side,),
        "column": (side, 1),
        "triples": (n // 3, 3),
        "table": (n // 40, 40),
        "cloud": (math.isqrt(n // 2), 2),
    }[form]
    if np.dtype(dtype).kind in "iu":
        return rng.integers(1, 120, shape, dtype)
    values = (0.25 + 2 * rng.random(shape)).astype(dtype)
    if form == "gappy":
        values[values > 2.1] = np.nan
    return values


def gelu(xp, x):
    return 0.5 * x * (1 + xp.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


def box_muller(xp, u, v):
    radius, angle = xp.sqrt(-2 * xp.log(u / 3)), 2 * math.pi * v
    return radius * xp.cos(angle), radius * xp.sin(angle)


def huber(xp, x, y):
    error = xp.abs(x - y)
    return xp.where(error < 0.5, error * error, error - 0.25)


def momentum(xp, weights, gradient, velocity):
    velocity = 0.9 * velocity - 0.01 * (gradient + 1e-4 * weights)
    return weights + velocity, velocity


def log_softmax(xp, x):
    shifted = x - x.max(axis=1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=1, keepdims=True))


def unit_rows(xp, x):
    return x / xp.sqrt((x * x).sum(axis=1, keepdims=True))


def rescale_columns(xp, x):
    low, high = x.min(axis=0), x.max(axis=0)
    return (x - low) / (high - low)


def kernel_density(xp, points):
    squared = ((points[:, None] - points) ** 2).sum(axis=2)
    return xp.exp(-squared / 0.1).mean(axis=1)


def laplacian(xp, u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def threshold_in_place(xp, x):
    y = x - 1
    y[y < 0] = 0
    y *= x
    return y


W = Workload
WORKLOADS = [
    W("single", "multiply", "f8:flat f8:flat", lambda xp, a, b: a * b, "a * b"),
    W("single", "subtract_column", "f4:square f4:column", lambda xp, a, b: a - b, "a - b"),
    W("single", "symmetrise", "f8:square", lambda xp, a: a + a.T),
    W("single", "floor_divide", "i4:flat", lambda xp, a: a // 10),
    W("single", "log", "f8:flat", lambda xp, a: xp.log(a), "log(a)"),
    W("single", "cos", "f8:flat", lambda xp, a: xp.cos(a), "cos(a)"),
    W("single", "tanh_f32", "f4:flat", lambda xp, a: xp.tanh(a), "tanh(a)"),
    W("single", "hypot", "f8:flat f8:flat", lambda xp, a, b: xp.hypot(a, b)),
    W("comparison", "less", "f8:flat f8:flat", lambda xp, a, b: a < b, "a < b"),
    W("comparison", "not_equal_row", "i4:square i4:row", lambda xp, a, b: a != b, "a != b"),
    W("comparison", "inside_circle", "f8:flat f8:flat", lambda xp, a, b: a * a + b * b <= 4,
      "a * a + b * b <= 4"),
    W("fused", "blend", "f8:flat f8:flat f8:flat", lambda xp, a, b, c: a * c + b * (1 - c),
      "a * c + b * (1 - c)"),
    W("fused", "gaussian", "f8:flat", lambda xp, a: xp.exp(-0.5 * (a - 1) ** 2) / 2.5066,
      "exp(-0.5 * (a - 1) ** 2) / 2.5066"),
    W("fused", "gelu_f32", "f4:square", gelu),
    W("fused", "box_muller", "f8:flat f8:flat", box_muller),
    W("fused", "huber", "f8:flat f8:flat", huber,
      "where(abs(a - b) < 0.5, abs(a - b) * abs(a - b), abs(a - b) - 0.25)"),
    W("fused", "momentum_f32", "f4:flat f4:flat f4:flat", momentum),
    W("fused", "laplacian", "f8:square", laplacian),
    W("reduce", "max", "f8:flat", lambda xp, a: a.max(), None, ("nanmax", {})),
    W("reduce", "mean_rows_f32", "f4:square", lambda xp, a: a.mean(axis=1), None,
      ("nanmean", {"axis": 1})),
    W("reduce", "variance_columns", "f8:table", lambda xp, a: a.var(axis=0), None,
      ("nanvar", {"axis": 0})),
    W("reduce", "argmin_rows", "f8:table", lambda xp, a: a.argmin(axis=1), None,
      ("nanargmin", {"axis": 1})),
    W("reduce", "centroid", "f8:triples", lambda xp, a: a.mean(axis=0), None,
      ("nanmean", {"axis": 0})),
    W("reduce", "nansum_rows", "f8:gappy", lambda xp, a: xp.nansum(a, axis=1), None,
      ("nansum", {"axis": 1})),
    W("reduce", "count_above", "f4:flat", lambda xp, a: (xp.exp(-a) + 1 > 1.3).sum()),
    W("reduce", "absolute_error", "f8:flat f8:flat", lambda xp, a, b: xp.abs(a - b).mean()),
    W("pipeline", "log_softmax_f32", "f4:square", log_softmax),
    W("pipeline", "unit_rows", "f8:triples", unit_rows),
    W("pipeline", "rescale_columns", "f8:table", rescale_columns),
    W("pipeline", "kernel_density", "f8:cloud", kernel_density),
    W("pipeline", "threshold_in_place", "f8:flat", threshold_in_place),
    W("pipeline", "select_by_mask", "f8:flat", lambda xp, a: a[a > 1]),
    W("pipeline", "look_up", "f4:flat i8:places", lambda xp, a, b: xp.sqrt(a[b])),
]  # fmt: skip
