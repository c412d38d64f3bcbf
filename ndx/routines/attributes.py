"""Functions that are an array's method or attribute, and so need not compute a pending array."""

from typing import Any

import numpy as np

from ndx.arrays import bridge
from ndx.arrays.ndarray import NDArray
from ndx.numpy_internals import NO_VALUE
from ndx.routines.composing import composes


def _attribute(function: Any) -> None:
    name = function.__name__

    def get(*args: Any, **options: Any) -> Any:
        if len(args) == 1 and not options and type(args[0]) is NDArray:
            return getattr(args[0], name)
        if len(args) == 1 and not options and type(args[0]) in bridge.PLAIN:
            return function(args[0])
        return bridge.delegate(function, args, options)

    bridge.implements(function)(get)


def _of_dtypes(function: Any) -> None:
    @composes(function)
    def ask(*args: Any, **options: Any) -> Any:
        stand_ins = [np.empty(0, a.dtype) if type(a) is NDArray else a for a in args]
        return bridge.delegate(function, stand_ins, options)


def _method(function: Any) -> None:
    """For a method that takes the function's further arguments, as long as they are positional."""
    name = function.__name__

    @composes(function)
    def call(*args: Any, **options: Any) -> Any:
        if not args or type(args[0]) is not NDArray or len(args) > _POSITIONAL[function]:
            return None
        if options and function is not np.ravel and function is not np.squeeze:
            return None
        return getattr(args[0], name)(*args[1:], **options)


def _at_least(function: Any, rank: int) -> None:
    @composes(function)
    def lift(*arys: Any) -> Any:
        enough = len(arys) == 1 and type(arys[0]) is NDArray and arys[0].ndim >= rank
        return arys[0] if enough else None


_POSITIONAL = {np.reshape: 2, np.ravel: 2, np.transpose: 2, np.swapaxes: 3, np.squeeze: 2}
_function: Any
for _function in np.shape, np.ndim, np.size, np.real, np.imag:
    _attribute(_function)
for _function in np.result_type, np.can_cast, np.common_type, np.iscomplexobj, np.isrealobj:
    _of_dtypes(_function)
for _function in _POSITIONAL:
    _method(_function)
for _rank, _function in enumerate((np.atleast_1d, np.atleast_2d, np.atleast_3d), 1):
    _at_least(_function, _rank)


@composes(np.copy)
def copy(a: Any, order: Any = "K", subok: Any = False) -> Any:
    return a.copy(order) if type(a) is NDArray and order is not None else None


@bridge.implements(np.astype)
def astype(x: Any, dtype: Any, /, *, copy: Any = True, device: Any = None) -> Any:
    if type(x) is not NDArray:
        result = bridge.delegate(np.astype, (x, dtype), {"copy": copy})
    else:
        result = x.astype(dtype, copy=copy)
    return result if device is None else result.to_device(device)


@composes(np.clip)
def clip(
    a: Any, a_min: Any = NO_VALUE, a_max: Any = NO_VALUE, out: Any = None, **options: Any
) -> Any:
    bounds = [bound for bound in (a_min, a_max) if bound is not NO_VALUE]
    named = options.keys() & {"min", "max"}
    if type(a) is not NDArray or len(bounds) == 1 or (bounds and named):
        return None
    if any(bridge.is_duck_array(x, "__array_function__") for x in (*bounds, *options.values())):
        return None
    return a.clip(*bounds, out=out, **options)
