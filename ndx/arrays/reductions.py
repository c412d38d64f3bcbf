"""Reductions and scans, with whatever produces their operand fused in."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import index
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge
from ndx.arrays.dispatch import apply, errors_are_watched
from ndx.arrays.ndarray import NDArray, as_operand, method, node_of, owner_of, untracked
from ndx.arrays.writes import assign, broadcasts_to
from ndx.engine.evaluation import evaluate_all, evaluate_sparing, record
from ndx.engine.graph import REMEMBERED, Layout, Node, Step, dense_layout
from ndx.numpy_internals import NO_VALUE
from ndx.ops import KERNEL_DTYPES
from ndx.ops.reducers import FLOAT_REDUCERS, REDUCERS, summation
from ndx.ops.structural import WHERE
from ndx.shapes import normalize_axes, reduced_shape, reduction_dtype

ndarray = np.ndarray
SHORT_ROW = 32
PAIRWISE_FROM = 8  # NumPy adds fewer elements one by one
MANY_LINES = 2048  # a warp's worth for half of a large GPU's processors
UFUNC_OF: dict[str, Any] = {
    "sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum, "nanmax": np.fmax,
    "nanmin": np.fmin, "any": np.logical_or, "all": np.logical_and,
}  # fmt: skip
_NAME_OF = {(function, "reduce"): name for name, function in UFUNC_OF.items()}
_NAME_OF |= {(np.add, "accumulate"): "cumsum", (np.multiply, "accumulate"): "cumprod"}


@lru_cache(REMEMBERED)
def _step(name: str, layout: Layout, axis: Any, keepdims: bool, dtype: Any) -> Step | None:
    axes = normalize_axes(name, axis, len(layout.shape))
    if not layout.size or layout.dtype not in KERNEL_DTYPES:
        return None
    if dtype is not None and (dtype not in KERNEL_DTYPES or layout.dtype.kind == "c" != dtype.kind):
        return None
    result = reduction_dtype(name, layout.dtype, dtype)
    positions = name.startswith("arg")
    order = tuple(range(len(layout.shape))) if positions and len(axes) > 1 else layout.order
    if name in ("sum", "mean"):
        if name == "mean" and result.kind not in "fc":
            return None
        moving = [axis for axis in order if layout.shape[axis] > 1]
        count = math.prod(layout.shape[axis] for axis in axes)
        reducer: Any = summation(name, result, count >= PAIRWISE_FROM and moving[-1] in axes)
    else:
        reducer = (FLOAT_REDUCERS if layout.dtype.kind == "f" else REDUCERS)[name]
    shape = layout.shape if reducer.running else reduced_shape(layout.shape, axes, keepdims)
    kept = list(order) if len(shape) == len(order) else [a for a in order if a not in axes]
    inner_last = tuple(range(len(kept))) if positions else tuple(map(sorted(kept).index, kept))
    stored = dense_layout(shape, result, inner_last, layout.device)
    return Step(reducer, (layout.dtype if positions else result,), result, stored, axes, order)


def is_small(a: Any, axis: Any) -> bool:
    """Whether NumPy reduces `a` sooner than a kernel. Over short rows its loops crawl."""
    if a.size * settings.COSTLIEST < settings.small:
        return True
    return a.size < settings.small and (axis is None or len(a.shape) < 2 or a.shape[-1] > SHORT_ROW)


def is_large(a: Any, axis: Any = None) -> bool:
    """Whether reducing `a` is work for a kernel."""
    if type(a) is NDArray:
        if a._buffer is None and not a._node.layout.device.is_host:
            return True
        a = a._node.layout if a._buffer is None else a._buffer
    elif type(a) is not ndarray:
        return False
    plain = a.dtype in KERNEL_DTYPES and a.shape != ()
    return plain and not is_small(a, axis) and not errors_are_watched()


def pending(
    name: str, a: Any, axis: Any, keepdims: Any = False, dtype: Any = None
) -> NDArray | None:
    """A reduction of a large array that has not run yet, or None if only NumPy can do it."""
    operand = node_of(as_operand(a))
    if axis is not None and type(axis) is not int:  # the cache would take True or 1.0 for 1
        axis = normalize_axes(name, axis, len(operand.layout.shape))
    keep = keepdims is not NO_VALUE and bool(keepdims if "arg" in name else index(keepdims))
    step = _step(name, operand.layout, axis, keep, None if dtype is None else np.dtype(dtype))
    return None if step is None else owner_of(record(step, (operand,)))


def deliver(result: NDArray, out: Any = None) -> Any:
    """The result as NumPy gives it: in `out`, or on the CPU as a scalar if it has no axes."""
    if out is not None:
        if not (type(out) is NDArray and assign(out, result)):
            out[...] = result
        return out
    node: Node = result._node
    if node is None:
        return result if result._buffer.ndim else result._buffer[()]
    if node.layout.shape or not node.layout.device.is_host:
        return result
    evaluate_sparing(node)
    return node.buffer[()]  # type: ignore[index]


def fits(result: NDArray | None, out: Any) -> bool:
    """Whether there is a result, and `out` takes it as it is. Its dtype would change the loop's."""
    if result is None or out is None:
        return result is not None
    is_array = type(out) in (NDArray, ndarray)
    return is_array and out.shape == result.shape and out.dtype == result.dtype


def is_mask_for(a: Any, where: Any) -> bool:
    return (
        type(where) in (NDArray, ndarray)
        and where.dtype == bool
        and broadcasts_to(where.shape, a.shape)
    )


def _fold(
    name: str, a: Any, axis: Any, dtype: Any, keepdims: Any, initial: Any, where: Any
) -> NDArray | None:
    """`ufunc.reduce` of a large array, with all its options but `out`."""
    function = UFUNC_OF[name]
    if initial is not NO_VALUE:
        if name == "prod" or not isinstance(initial, int | float | np.number):
            return None  # a product is exact only if it starts from `initial`
        if name == "sum" and initial == 0 and np.signbit(np.real(initial)):
            return None  # a kernel's sum starts from +0.0
        initial = function.reduce(np.empty(0, a.dtype), dtype=dtype, initial=initial)
    if where is not True and where is not NO_VALUE:
        neutral = function.identity
        if neutral is None and initial is not NO_VALUE and initial.dtype == a.dtype:
            neutral = initial
        if neutral is None or not is_mask_for(a, where):
            return None
        a = apply(WHERE, (where, a, a.dtype.type(neutral)))
    result = None if a is None else pending(name, a, axis, keepdims, dtype)
    if result is None or initial is NO_VALUE:
        return result
    combined = function(result, initial)
    return combined if type(combined) is NDArray else None


def _folding(name: str) -> Callable[..., Any]:
    function, takes_dtype = getattr(np, name), name in ("sum", "prod")
    reduce: Any = UFUNC_OF[name].reduce
    fixed = np.dtype(bool) if name in ("any", "all") else None

    def fold(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: Any = NO_VALUE,
        initial: Any = NO_VALUE,
        where: Any = NO_VALUE,
    ) -> Any:
        data = a._buffer if type(a) is NDArray else None
        plain = out is None and initial is where is NO_VALUE
        # NumPy's search of stored bools stops at the first that decides it.
        if (
            plain
            and data is not None
            and (is_small(data, axis) or (data.dtype is fixed and axis is None))
        ):
            result = reduce(data, axis, fixed or dtype, None, keepdims is not NO_VALUE and keepdims)
            return untracked(result) if type(result) is ndarray else result
        if is_large(a, axis):
            result = _fold(name, a, axis, dtype, keepdims, initial, where)
            if result is not None and fits(result, out):
                return deliver(result, out)
        given = {"keepdims": keepdims, "initial": initial, "where": where}
        given = {key: value for key, value in given.items() if value is not NO_VALUE}
        if takes_dtype:
            given["dtype"] = dtype
        return bridge.delegate(function, (a,), {"axis": axis, "out": out, **given})

    def extreme(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: Any = NO_VALUE,
        initial: Any = NO_VALUE,
        where: Any = NO_VALUE,
    ) -> Any:
        return fold(a, axis, None, out, keepdims, initial, where)

    def logical(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: Any = NO_VALUE,
        *,
        where: Any = NO_VALUE,
    ) -> Any:
        return fold(a, axis, None, out, keepdims, NO_VALUE, where)

    return bridge.implements(function)(fold if takes_dtype else logical if fixed else extreme)


def _is_quick_search(data: np.ndarray, axis: Any) -> bool:
    """NumPy searches one gapless run so well that threads win only on many wide elements."""
    is_run = (axis is None or data.ndim == 1) and data.flags.c_contiguous
    return is_run and data.dtype.kind != "c" and data.nbytes < 256 * settings.small


def _positioning(name: str) -> Callable[..., Any]:
    function, on_buffer = getattr(np, name), getattr(ndarray, name)

    def position(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = NO_VALUE) -> Any:
        data = a._buffer if type(a) is NDArray and out is None and keepdims is NO_VALUE else None
        if data is not None and (data.size < settings.small or _is_quick_search(data, axis)):
            result = on_buffer(data, axis)
            return untracked(result) if type(result) is ndarray else result
        if is_large(a) and type(axis) is not tuple:
            result = pending(name, a, axis, keepdims)
            if result is not None and fits(result, out):
                return deliver(result, out)
        given = {} if keepdims is NO_VALUE else {"keepdims": keepdims}
        return bridge.delegate(function, (a,), {"axis": axis, "out": out, **given})

    return bridge.implements(function)(position)


def _has_scan_kernel(a: Any, axis: Any) -> bool:
    """A GPU's kernel gives each line one thread, so CuPy scans lines that are few."""
    if a.device == "cpu":
        return True
    along = normalize_axes("accumulate", axis, a.ndim)
    return math.prod(n for k, n in enumerate(a.shape) if k not in along) >= MANY_LINES


def _scanning(name: str) -> Callable[..., Any]:
    function, on_buffer = getattr(np, name), getattr(ndarray, name)

    def scan(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        data = a._buffer if type(a) is NDArray else None
        if data is not None and data.size < settings.small and out is None:
            return untracked(on_buffer(data, axis, dtype))
        if is_large(a) and type(axis) is not tuple and a.ndim and _has_scan_kernel(a, axis):
            flat = a.ravel() if axis is None and a.ndim > 1 else a
            result = pending(name, flat, axis, False, dtype)
            if result is not None and fits(result, out):
                return deliver(result, out)
        return bridge.delegate(function, (a,), {"axis": axis, "dtype": dtype, "out": out})

    return bridge.implements(function)(scan)


sum, prod, max, min, any, all = (
    method(_folding(name)) for name in ("sum", "prod", "max", "min", "any", "all")
)
argmax, argmin = (method(_positioning(name)) for name in ("argmax", "argmin"))
cumsum, cumprod = (method(_scanning(name)) for name in ("cumsum", "cumprod"))
bridge.IMPLEMENTATIONS |= {np.amax: max, np.amin: min}


def with_ufunc(function: np.ufunc, kind: str, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """`function.reduce` or `function.accumulate` as a kernel, or None."""
    name, a = _NAME_OF.get((function, kind)), args[0]
    parameters: tuple[str, ...] = ("axis", "dtype", "out")
    if kind == "reduce":
        parameters += ("keepdims", "initial", "where")
    given = dict(zip(parameters, args[1:], strict=False)) | options
    valid = len(given) == len(args) - 1 + len(options) and given.keys() <= set(parameters)
    if name is None or not valid or not is_large(a, given.get("axis", 0)):
        return None
    axis, dtype, out = given.get("axis", 0), given.get("dtype"), given.get("out")
    out = out[0] if type(out) is tuple and len(out) == 1 else out
    if dtype is not None and function not in (np.add, np.multiply):
        return None
    if kind == "reduce":
        rest = (given.get(key, NO_VALUE) for key in parameters[3:])
        result = _fold(name, a, axis, dtype, *rest)
    elif type(axis) is int and _has_scan_kernel(a, axis):
        result = pending(name, a, axis, False, dtype)
    else:
        return None
    return deliver(result, out) if result is not None and fits(result, out) else None


def extremes(a: NDArray) -> list[int]:
    """The least and the greatest of a large array of integers, from one pass."""
    found: list[Any] = [pending(name, a, None) for name in ("min", "max")]
    evaluate_all([each._node for each in found])
    return [int(each) for each in found]
