"""Decides an elementwise call's shapes and dtypes, then records it or leaves it to NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import ref

import numpy as np

from ndx import settings
from ndx.arrays.devices import mixed_devices, resolve
from ndx.arrays.ndarray import NDArray, new, node_of, owner_of, snapshot
from ndx.engine.device import Device
from ndx.engine.evaluation import record
from ndx.engine.graph import REMEMBERED, Layout, Node, Step, dense_layout, layout_of, stored
from ndx.kernels.device import CPU
from ndx.numpy_internals import errstate_token
from ndx.ops import KERNEL_DTYPES, UFUNCS, Operation
from ndx.ops.structural import CAST, WHERE
from ndx.shapes import axis_order, broadcast_shapes, broadcast_strides, common_dtype, loop_dtypes
from ndx.shapes.layout import named_order

ndarray = np.ndarray
BOOL = np.dtype(bool)
# What a scalar of each type counts as: Python's numbers are weak (NEP 50), all others have a dtype.
SCALARS: dict[type, Any] = {int: int, float: float, complex: complex, bool: BOOL}
SCALARS |= {
    kind: np.dtype(kind) for kind in np.sctypeDict.values() if np.dtype(kind) in KERNEL_DTYPES
}
COSTLY = 12  # the cost from which a kernel beats NumPy on arrays that are otherwise small
_QUICK_IN_NUMPY = {np.exp, np.exp2, np.log, np.log2, np.log10, np.tanh}


class Plan(NamedTuple):
    steps: tuple[Step, ...]  # one for each result
    converters: tuple[Callable[[Any], Any] | None, ...]  # for the operands that are scalars
    work: int  # the elements, weighted by their cost
    inexact: bool


def weight_of(function: Any) -> int:
    """How many times each element counts against `settings.small`."""
    if function is WHERE or (function in UFUNCS and UFUNCS[function][0].cost >= COSTLY):
        return settings.COSTLIEST // 2 if function in _QUICK_IN_NUMPY else settings.COSTLIEST
    return 1


@lru_cache(REMEMBERED)
def plan(
    function: Any,
    kinds: tuple[Any, ...],
    dtype: np.dtype | None = None,
    casting: str = "same_kind",
    order: str = "K",
) -> Plan | None:
    """How a ufunc, `WHERE` or `CAST` runs on layouts and scalar types. None if only NumPy can."""
    name = function.name if isinstance(function, Operation) else function.__name__
    layouts = [kind for kind in kinds if type(kind) is Layout]
    operations = (function,) if isinstance(function, Operation) else UFUNCS.get(function)
    if not layouts or operations is None:
        return None
    device = layouts[0].device
    for layout in layouts:
        if layout.device is not device:
            raise mixed_devices(name, device, layout.device)
    types = [kind.dtype if type(kind) is Layout else SCALARS[kind] for kind in kinds]
    loop, shape = _loop(function, dtype, casting, *types), layouts[0].shape
    if loop is not None and any(layout.shape != shape for layout in layouts):
        shape = broadcast_shapes(name, *(kind.shape if kind in layouts else () for kind in kinds))
    if loop is None or 0 in shape:
        return None
    if not KERNEL_DTYPES.issuperset([*loop, *(layout.dtype for layout in layouts)]):
        return None
    if device.is_host and _is_ill_conditioned(function, loop, types):
        return None
    inputs, axes = loop[: len(kinds)], result_order(order, shape, layouts)
    if function is CAST and order == "K":  # a copy, unlike a ufunc, puts a repeated axis innermost
        axes = tuple(sorted(range(len(shape)), key=lambda axis: -abs(layouts[0].strides[axis])))
    steps = tuple(
        Step(operation, inputs, result, dense_layout(shape, result, axes, device))
        for operation, result in zip(operations, loop[len(kinds) :], strict=True)
    )
    converters = tuple(
        None if type(kind) is Layout else converter(kind, to)
        for kind, to in zip(kinds, inputs, strict=True)
    )
    inexact = any(each.kind in operations[0].inexact for each in inputs)
    has_choice = device.is_host and not operations[0].loop
    work = steps[0].layout.size * weight_of(function) if has_choice else 1 << 62
    return Plan(steps, converters, work, inexact)


def _is_ill_conditioned(function: Any, loop: tuple[np.dtype, ...], types: list[Any]) -> bool:
    """A complex power magnifies its logarithm's last bit, so only NumPy comes within ULPs of it."""
    if function is np.power:  # whose caller looks at the size of an integer exponent
        return loop[0].kind == "c" and np.dtype(types[1]).kind not in "biu"
    return function is np.float_power and loop[0].kind == "c"


@lru_cache(REMEMBERED, typed=True)  # since float equals float64
def _loop(function: Any, dtype: Any, casting: str, *types: Any) -> tuple[np.dtype, ...] | None:
    try:
        if function is CAST:
            return dtype, dtype
        if function is WHERE:
            return BOOL, *[common_dtype(*types[1:])] * 3
        if isinstance(function, Operation):
            return function.loop
        return loop_dtypes(function, types, dtype, casting)
    except TypeError:  # NumPy will raise it again, unless it knows better: `1 == "a"` is False
        return None


def result_order(order: str, shape: tuple[int, ...], layouts: Sequence[Layout]) -> tuple[int, ...]:
    if order == "K" and len(shape) > 1:
        strides = (broadcast_strides(each.shape, each.strides, shape) for each in layouts)
        return axis_order(shape, *strides)
    return named_order(order, len(shape))


@lru_cache(REMEMBERED)
def converter(kind: type, to: np.dtype) -> Callable[[Any], Any]:
    """Turns a scalar into the Python number for a loop. OverflowError leaves the call to NumPy."""
    if kind in (int, float, complex, bool) or SCALARS[kind] == to:
        if to.kind in "iu" and kind is int:
            return partial(_within, range(np.iinfo(to).min, np.iinfo(to).max + 1))
        if to.kind == "b" and kind is int:  # NumPy makes it an int64 first
            return lambda number: bool(_within(range(-(2**63), 2**63), number))
        if to.kind == "b" or np.can_cast(kind, to, "same_kind"):
            return {"b": bool, "f": float, "c": complex}.get(to.kind, int)
    return lambda scalar: (
        np.array(scalar, None if isinstance(scalar, np.generic) else to).astype(to).item()
    )


def _within(valid: range, number: int) -> int:
    if number not in valid:
        raise OverflowError
    return number


_errstate: tuple[object, bool] = None, False


def errors_are_watched() -> bool:
    """Whether `np.errstate` asks for more than a warning, which only NumPy's own loops give."""
    global _errstate
    token, watched = _errstate
    if errstate_token(None) is not token:
        watched = not {"ignore", "warn"}.issuperset(np.geterr().values())
        _errstate = errstate_token(None), watched
    return watched


def prepare(
    function: Any, operands: Sequence[Any], *options: Any
) -> tuple[Plan, tuple[Any, ...]] | None:
    """The plan and the graph's operands for a call, or None if NumPy should make it."""
    kinds, args, waiting = [], [], False
    for operand in operands:
        kind = type(operand)
        if kind is NDArray:
            node, data = operand._node, operand._buffer
            if node is not None and (data is None or (node.buffer is data and data.ndim)):
                kinds.append(node.layout)
                args.append(node)
                if node.args is not None:
                    waiting = True
                continue
        elif kind in SCALARS:
            kinds.append(kind)
            args.append(operand)
            continue
        elif kind is ndarray:
            data = operand
        elif kind is list or kind is tuple:
            operand = data = np.array(operand)
            if data.dtype in KERNEL_DTYPES and not (device := _device_of(operands)).is_host:
                args.append(node := stored(device.from_host(data), device))
                kinds.append(node.layout)
                continue
        else:
            return None
        if data.ndim:
            kinds.append(layout_of(data.shape, data.dtype, data.strides, CPU))
            args.append(operand)
        elif data.dtype in KERNEL_DTYPES:
            kinds.append(data.dtype.type)
            args.append(data[()])
        else:
            return None
    found = plan(function, tuple(kinds), *options)
    if found is None:
        return None
    if found.work < settings.small and (found.inexact or not waiting):
        return None  # a small result has NumPy's own bits
    if errors_are_watched() and found.steps[0].layout.device.is_host:
        return None
    for place, convert in enumerate(found.converters):
        arg = args[place]
        if convert is not None:
            try:
                args[place] = convert(arg)
            except OverflowError:
                return None
        elif type(arg) is not Node:
            args[place] = node_of(arg) if type(arg) is NDArray else snapshot(arg)
    return found, tuple(args)


def _device_of(operands: Sequence[Any]) -> Device:
    """Where a list among the operands belongs."""
    arrays = (each for each in operands if type(each) in (NDArray, ndarray))
    return resolve(next((each.device for each in arrays if each.ndim or each.device != CPU), None))


def apply(function: Any, operands: Sequence[Any], *options: Any) -> Any:
    """The pending results of a call, or None if NumPy should make it."""
    prepared = prepare(function, operands, *options)
    if prepared is None:
        return None
    found, args = prepared
    if len(found.steps) == 1:
        return owner_of(record(found.steps[0], args))
    return tuple(owner_of(record(step, args)) for step in found.steps)


def repeat_call(function: np.ufunc, x: Any, y: Any = None) -> NDArray | None:
    """`apply` in half the time, for one or two tracked arrays and scalars; or else None."""
    first: Any
    second: Any
    if type(x) is not NDArray:
        first = type(x)
    elif (node := x._node) is None:
        return None
    else:
        x = node if x._buffer is None or x._buffer is node.buffer else node_of(x)
        first = x.layout
    if type(y) is not NDArray:
        second = type(y)
    elif (node := y._node) is None:
        return None
    else:
        y = node if y._buffer is None or y._buffer is node.buffer else node_of(y)
        second = y.layout
    step, work, exact, convert_x, convert_y = _plan_of_pair(function, first, second)
    if work < settings.small and not (
        exact and ((type(x) is Node and x.args) or (type(y) is Node and y.args))
    ):
        return None
    if errstate_token(None) is not _errstate[0] or _errstate[1]:
        return None
    try:
        x, y = convert_x(x) if convert_x else x, convert_y(y) if convert_y else y
    except OverflowError:
        return None
    result = new(NDArray)
    result._buffer = result._base = None
    result._node = node = record(step, (x,) if y is None else (x, y))
    node.storage.owner = ref(result)
    return result


@lru_cache(REMEMBERED)
def _plan_of_pair(function: np.ufunc, *kinds: Any) -> tuple[Any, ...]:
    kinds = kinds[: function.nin]
    devices = {kind.device for kind in kinds if type(kind) is Layout}
    simple = len(devices) == 1 and all(type(kind) is Layout or kind in SCALARS for kind in kinds)
    found = simple and function.nout == 1 and function is not np.power and plan(function, kinds)
    if not found:
        return None, -1, False, None, None
    return found.steps[0], found.work, not found.inexact, *(*found.converters, None)[:2]


def constant(
    value: Any, shape: tuple[int, ...], dtype: np.dtype, order: tuple[int, ...], device: Device
) -> NDArray:
    """An array full of one Python number that `dtype` holds. It takes no memory until it must."""
    return owner_of(record(copying(dense_layout(shape, dtype, order, device)), (value,)))


@lru_cache(REMEMBERED)
def copying(layout: Layout) -> Step:
    """The step that casts and broadcasts its one operand to `layout`."""
    return Step(CAST, (layout.dtype,), layout.dtype, layout)
