"""What the routines share that are built from ndx's own operations, so that they fuse.

Such a routine takes NumPy's arguments and returns None for any call that it leaves to NumPy: one
on small or unusual operands, with a rare option, or with a mistake that NumPy should name.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndx.arrays import bridge
from ndx.arrays.dispatch import SCALARS, copying
from ndx.arrays.ndarray import NDArray, adopt, as_operand, node_of, owner_of
from ndx.arrays.reductions import is_large
from ndx.engine.device import Device
from ndx.engine.evaluation import record
from ndx.engine.graph import dense_layout, unclaimed
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES
from ndx.shapes import axis_order

Routine = Callable[..., Any]
ROUTINES: dict[Any, Routine] = {}  # by NumPy's function, for docs/coverage.md
ARRAYS = NDArray, np.ndarray
REALS = int, float, np.float64  # the types that a scalar parameter usually has


def _trying(routine: Routine) -> bridge.Way:
    def long_way(function: Any, args: Sequence[Any], kwargs: dict[str, Any], device: Any) -> Any:
        result = routine(*args, **kwargs)
        return bridge.offer(function, args, kwargs, device) if result is None else result

    return long_way


def composes(*functions: Any) -> Callable[[Routine], Routine]:
    """Declare a routine for NumPy's functions. Untracked operands never reach it."""

    def declare(routine: Routine) -> Routine:
        for function in functions:
            ROUTINES[function] = routine
            bridge.implements(function)(bridge.bridged(function, _trying(routine)))
        return routine

    return declare


def expands(*functions: Any) -> Callable[[Routine], Routine]:
    """As `composes`, but the routine sees every call: small operands give it large results."""

    def declare(routine: Routine) -> Routine:
        for function in functions:
            ROUTINES[function] = routine
            bridge.implements(function)(_asking_first(function, routine))
        return routine

    return declare


def _asking_first(function: Any, routine: Routine) -> Routine:
    in_numpy = bridge.bridged(function)

    def expand(*args: Any, **kwargs: Any) -> Any:
        result = routine(*args, **kwargs)
        return in_numpy(*args, **kwargs) if result is None else result

    return expand


def is_numeric(value: Any) -> bool:
    return value.dtype in KERNEL_DTYPES if type(value) in ARRAYS else type(value) in SCALARS


def fuses(*operands: Any) -> bool:
    """Whether kernels can take all the operands, and one is a large array of ndx's own."""
    return all(map(is_numeric, operands)) and any(
        type(each) is NDArray
        and each._node is not None
        and each.ndim
        and each.size
        and is_large(each)
        for each in operands
    )


def in_c_order(a: Any) -> bool:
    """Whether the later axes are the inner ones, with or without gaps."""
    strides = [abs(stride) for size, stride in zip(a.shape, a.strides, strict=True) if size > 1]
    return strides == sorted(strides, reverse=True)


def order_of(a: Any) -> tuple[int, ...]:
    return axis_order(a.shape, a.strides)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The index that applies to one axis, which is not negative."""
    return (slice(None),) * axis + (index,)


def allocate(
    shape: tuple[int, ...], dtype: np.dtype, device: Device = CPU, order: Any = None
) -> NDArray:
    """An uninitialised array from the device's pool, in C order unless axes are given."""
    layout = dense_layout(shape, dtype, order or tuple(range(len(shape))), device)
    return adopt(device.allocate(layout)[0], device)


def spread(a: Any, shape: tuple[int, ...]) -> NDArray:
    """A pending copy of `a`, broadcast to `shape`. A kernel that reads it loads only `a`."""
    node = node_of(as_operand(a))
    layout = dense_layout(shape, a.dtype, tuple(range(len(shape))), node.layout.device)
    return owner_of(record(copying(layout), (node,)))


def unheld(a: Any) -> Any:
    """`a`, for a reduction that runs before the call returns, and should not store its argument.

    As with a reduction's own operand, an array that is needed a second time is stored.
    """
    node = a._node if type(a) is NDArray else None
    if node is None or (step := node.step) is None or (args := node.args) is None or node.spared:
        return a
    node.spared = True
    twin = owner_of(record(step, args))
    twin._node.storage.owner = unclaimed
    return a if node.args is None else twin  # another thread may have stored it, and written since
