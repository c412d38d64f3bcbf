"""Arrays made from other objects. `array` copies, and `asarray` shares memory where it can."""

from collections.abc import Callable
from sys import getrefcount
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge
from ndx.arrays.devices import DEFAULT, resolve
from ndx.arrays.dispatch import SCALARS
from ndx.arrays.imports import is_on_a_gpu, share
from ndx.arrays.ndarray import NDArray, new, untracked
from ndx.arrays.ufuncs import ORDERS
from ndx.kernels.device import CPU
from ndx.numpy_internals import NO_VALUE
from ndx.ops import KERNEL_DTYPES
from ndx.routines.composing import composes
from ndx.shapes.interception import active_trace

ndarray = np.ndarray
_NEVER_FOREIGN = frozenset({NDArray, ndarray, list, tuple, *SCALARS})
_SIMPLE = bridge.PLAIN | {ndarray}


def _converting(function: Any, copies: bool | None) -> Callable[..., Any]:
    def convert(object: Any = NO_VALUE, dtype: Any = None, *args: Any, **options: Any) -> Any:
        if args or options or object is NO_VALUE:
            return _convert(function, copies, object, dtype, args, options)
        first = object
        if type(first) is NDArray:
            if dtype is None and not copies:
                return object
            if object._node is not None:
                return _convert(function, copies, object, dtype, args, options)
            data = function(object._buffer, dtype)
            return object if data is object._buffer else bridge.adopt_if_plain(data, CPU)
        # A list that starts with a number seldom holds arrays, and NumPy can take those too.
        if (type(first) is list or type(first) is tuple) and first:
            first = first[0]
            if (type(first) is list or type(first) is tuple) and first:
                first = first[0]
        if DEFAULT.get() != "cpu" or active_trace.get():
            return _convert(function, copies, object, dtype, args, options)
        if type(first) not in _SIMPLE:
            if type(first) is NDArray and first._node is None:  # a list of small arrays
                return bridge.call(function, (object, dtype), options)
            return _convert(function, copies, object, dtype, args, options)
        data = function(object, dtype)
        if data.size >= settings.small and data.base is None and getrefcount(data) == 2:
            return bridge.adopt_if_plain(data, CPU)
        result = new(NDArray)
        result._buffer = data
        result._node = result._base = None
        return result

    return bridge.implements(function)(convert)


def _convert(
    function: Any,
    copies: bool | None,
    source: Any,
    dtype: Any,
    args: tuple[Any, ...],
    options: dict[str, Any],
) -> Any:
    if source is NO_VALUE:  # `asarray` calls it `a`
        if "a" not in options or copies:
            return function(**options)
        source = options.pop("a")
    device = options.pop("device", None)
    if type(like := options.get("like")) is NDArray:
        device = like.device if device is None else device
        del options["like"]
    if type(source) not in _NEVER_FOREIGN and is_on_a_gpu(source):
        source = share(source)
    copy = options.get("copy", copies)
    order: Any = options.get("order") or "K"
    if type(source) is NDArray and not args and options.keys() <= {"copy", "order"}:
        moved = source if device is None else _moved(source, device, copy)
        usual = (copy is None or copy is True) and order in ORDERS
        if usual and (dtype is None or moved.dtype in KERNEL_DTYPES):
            to = moved.dtype if dtype is None else dtype
            return moved.astype(to, order, copy=bool(copy) and moved is source)
    result = bridge.call(function, (source, dtype, *args), options)
    if type(result) is not NDArray:
        return result
    stays = type(source) is NDArray or result.dtype not in KERNEL_DTYPES or result.device != CPU
    return result if device is None and stays else _moved(result, device, copy)


def _moved(array: NDArray, device: Any, copy: Any) -> NDArray:
    if copy is False and resolve(device) is not array.device:
        raise ValueError(f"Unable to avoid copy: the array is on {array.device}")
    return array.to_device(device)


array, asarray = _converting(np.array, True), _converting(np.asarray, None)
asanyarray = _converting(np.asanyarray, None)


@bridge.implements(np.from_dlpack)
def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Any:
    if type(x) is not NDArray:
        x = share(x) if is_on_a_gpu(x) else untracked(np.from_dlpack(x))
    return asarray(x, device=device, copy=copy)


def _ordering(function: Any, order: str) -> None:
    @composes(function)
    def ordered(a: Any, dtype: Any = None, *, like: Any = None) -> Any:
        return asarray(a, dtype, order=order) if type(a) is NDArray and a.ndim else None


_ordering(np.ascontiguousarray, "C")
_ordering(np.asfortranarray, "F")
