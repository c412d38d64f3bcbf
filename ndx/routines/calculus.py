"""Differences, integrals, averages and products of vectors."""

from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge
from ndx.arrays.devices import resolve
from ndx.arrays.ndarray import NDArray, as_operand, untracked
from ndx.arrays.reductions import cumprod, cumsum, deliver, pending
from ndx.arrays.statistics import squared_magnitude
from ndx.numpy_internals import NO_VALUE
from ndx.routines.composing import (
    ARRAYS,
    REALS,
    Routine,
    allocate,
    along,
    composes,
    expands,
    fuses,
    is_numeric,
    order_of,
    unheld,
)
from ndx.routines.joining import concatenate
from ndx.shapes import normalize_axes

LATER, EARLIER = slice(1, None), slice(None, -1)
_reduced: Routine = pending  # which gives no None for operands that fuse


def _is_axis(axis: Any, a: Any) -> bool:
    return type(axis) is int and -a.ndim <= axis < a.ndim


@composes(np.diff)
def diff(
    a: Any, n: Any = 1, axis: Any = -1, prepend: Any = NO_VALUE, append: Any = NO_VALUE
) -> Any:
    if not (fuses(a) and type(n) is int and n > 0 and _is_axis(axis, a)):
        return None
    axis %= a.ndim
    if prepend is not NO_VALUE or append is not NO_VALUE:
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        parts = [part for part in (prepend, a, append) if part is not NO_VALUE]
        if not all(map(is_numeric, parts)):
            return None
        a = concatenate([part if np.ndim(part) else np.full(edge, part) for part in parts], axis)
        if a is None:
            return None
    difference = np.not_equal if a.dtype == bool else np.subtract
    for _ in range(n):
        a = difference(a[along(axis, LATER)], a[along(axis, EARLIER)])
    return a


@composes(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    plain = fuses(ary) and ary.dtype != bool and to_end is to_begin is None
    return diff(ary.ravel()) if plain else None


@composes(np.gradient)
def gradient(f: Any, *spacing: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    if not (fuses(f) and f.dtype != bool and 0 not in f.strides and edge_order in (1, 2)):
        return None
    if not (axis is None or _is_axis(axis, f)) or any(type(s) not in REALS for s in spacing):
        return None
    axes = range(f.ndim) if axis is None else [axis % f.ndim]
    steps = (spacing or (1.0,)) * len(axes) if len(spacing) < 2 else spacing
    if len(steps) != len(axes) or any(f.shape[each] < 3 for each in axes):
        return None
    slopes = tuple(_slope(f, *each, edge_order) for each in zip(axes, steps, strict=True))
    return slopes if len(slopes) > 1 else slopes[0]


def _slope(f: NDArray, axis: int, step: float, edge_order: int) -> NDArray:
    dtype = f.dtype if f.dtype.kind in "fc" else np.dtype(float)
    slope = allocate(f.shape, dtype, f.device, order_of(f))
    after, before = f[along(axis, slice(2, None))], f[along(axis, slice(-2))]
    slope[along(axis, slice(1, -1))] = np.subtract(after, before, dtype=dtype) / (2.0 * step)
    for end, strip in (slice(1), slice(3)), (slice(-1, None), slice(-3, None)):
        options = {"axis": axis, "edge_order": edge_order}
        edge = bridge.call(np.gradient, (f[along(axis, strip)], step), options)
        slope[along(axis, end)] = edge[along(axis, end)]
    return slope


@composes(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    if not (fuses(y) and _is_axis(axis, y)):
        return None
    axis %= y.ndim
    if x is None:
        if type(dx) not in REALS:
            return None
    elif type(x) not in ARRAYS or not is_numeric(x):
        return None
    elif x.shape == y.shape:
        dx = np.diff(x, axis=axis)
    elif x.shape == (y.shape[axis],):
        dx = np.diff(x).reshape(-1, *[1] * (y.ndim - axis - 1))
    else:
        return None
    return (unheld(dx) * (y[along(axis, LATER)] + y[along(axis, EARLIER)]) / 2.0).sum(axis)


@composes(np.average)
def average(
    a: Any,
    axis: Any = None,
    weights: Any = None,
    returned: Any = False,
    *,
    keepdims: Any = NO_VALUE,
) -> Any:
    if not fuses(a) or returned or not (axis is None or _is_axis(axis, a)):
        return None
    if weights is None:
        return a.mean(axis, keepdims=keepdims)
    if type(weights) in (list, tuple):
        weights = untracked(np.array(weights)).to_device(a.device)
    if type(weights) not in ARRAYS or not is_numeric(weights):
        return None
    if weights.shape != a.shape:
        if axis is None or weights.shape != (a.shape[axis],):
            return None
        weights = weights.reshape([-1 if each == axis % a.ndim else 1 for each in range(a.ndim)])
    dtype = np.result_type(a.dtype, weights.dtype, *["f8"] * (a.dtype.kind in "biu"))
    options = {} if keepdims is NO_VALUE else {"keepdims": keepdims}
    total = weights.sum(axis, dtype, **options)
    if (total == 0).any():
        return None
    return np.multiply(unheld(a), weights, dtype=dtype).sum(axis, **options) / total


@composes(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = NO_VALUE) -> Any:
    if not (fuses(a) and a.dtype != bool and out is None):
        return None
    a = unheld(a)
    return deliver(_reduced("max", a, axis, keepdims) - _reduced("min", a, axis, keepdims))


def _running(function: Any, scan: Any) -> None:
    @composes(function)
    def cumulative(x: Any, /, *, axis: Any = None, dtype: Any = None, **others: Any) -> Any:
        plain = fuses(x) and not others and (axis is not None or x.ndim == 1)
        return scan(x, axis, dtype) if plain else None


_running(np.cumulative_sum, cumsum)
_running(np.cumulative_prod, cumprod)


@expands(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    if type(a) not in ARRAYS or type(b) not in ARRAYS or a.size * b.size < settings.small:
        return None
    if out is not None or not (is_numeric(a) and is_numeric(b)):
        return None
    column = as_operand(a).ravel()[:, None]
    return column * b.ravel()


@composes(np.cross)
def cross(a: Any, b: Any, *axes: Any, **named_axes: Any) -> Any:
    if axes or named_axes or type(a) not in ARRAYS or type(b) not in ARRAYS or not fuses(a, b):
        return None
    dtype = np.promote_types(a.dtype, b.dtype)
    if not a.shape[-1:] == b.shape[-1:] == (3,) or dtype.kind == "b" or a.device != b.device:
        return None
    result = allocate(np.broadcast_shapes(a.shape, b.shape), dtype, resolve(a.device))
    for i, j, k in (0, 1, 2), (1, 2, 0), (2, 0, 1):
        result[..., i] = a[..., j] * b[..., k] - a[..., k] * b[..., j]
    return result


@composes(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    if not (fuses(x) and (axis is None or _is_axis(axis, x) or type(axis) is tuple)):
        return None
    axes = normalize_axes("norm", axis, x.ndim)
    if (ord is None and (axis is None or len(axes) == 2)) or (ord == "fro" and len(axes) == 2):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    order = 2 if ord is None else ord
    return vector_norm(x, axis=axes, keepdims=keepdims, ord=order) if len(axes) == 1 else None


@composes(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Any:
    if not (fuses(x) and x.dtype != np.float16 and type(ord) in (int, float)):
        return None
    total = deliver(_before_the_root(unheld(x), ord, axis, keepdims))
    if ord in (0, 1, np.inf, -np.inf):
        return total
    return np.sqrt(total) if ord == 2 else total ** np.reciprocal(ord, dtype=total.dtype)


def _before_the_root(x: Any, ord: float, axis: Any, keepdims: Any) -> Any:
    x = x if x.dtype.kind in "fc" else x.astype(float)
    if ord in (np.inf, -np.inf):
        return pending("max" if ord > 0 else "min", abs(x), axis, keepdims)
    if ord == 0:
        return pending("sum", x != 0, axis, keepdims, np.finfo(x.dtype).dtype)
    if ord == 2:
        return pending("sum", squared_magnitude(x), axis, keepdims)
    return pending("sum", abs(x) ** ord, axis, keepdims)
