"""Lets a user's `@njit` function take NDArrays. It gets their memory, and may write to it."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, pythonapi
from numba.core.boxing import unbox_array
from numba.extending import NativeValue, lower_cast, models, register_model, typeof_impl

from ndx.arrays import NDArray

# Numba looks a value's type up by `__class__`, so NDArrays arrive here too.
_typeof_numpys = typeof_impl.dispatch(np.ndarray)


class NDArrayType(types.Array):
    """A type of its own, or Numba would reuse code that it compiled or cached without ndx."""

    def __init__(self, like: types.Array) -> None:
        super().__init__(like.dtype, like.ndim, like.layout, not like.mutable, f"ndx.{like.name}")


register_model(NDArrayType)(models.ArrayModel)


@lower_cast(NDArrayType, types.Array)
@lower_cast(types.Array, NDArrayType)
@lower_cast(NDArrayType, NDArrayType)
def _cast(context: Any, builder: Any, source: types.Array, target: types.Array, value: Any) -> Any:
    return value


@typeof_impl.register(np.ndarray)
def _typeof(value: Any, context: Any) -> types.Array:
    if type(value) is not NDArray:
        return _typeof_numpys(value, context)
    if not value.device.is_host:
        raise TypeError(f'@njit cannot take an array on {value.device}: use x.to_device("cpu")')
    return NDArrayType(_typeof_numpys(value, context))


def _unbox(kind: types.Array, array: Any, c: Any) -> NativeValue:
    """Try `to_numpy` on what Numba refuses. The code may be cached, so it does not mention ndx."""
    builder, python = c.builder, c.pyapi
    native = unbox_array(kind, array, c)
    value = cgutils.alloca_once_value(builder, native.value)
    failed = cgutils.alloca_once_value(builder, native.is_error)
    lent = cgutils.alloca_once_value(builder, python.get_null_object())
    with builder.if_then(native.is_error, likely=False):
        python.err_clear()
        builder.store(python.call_method(array, "to_numpy"), lent)
        is_missing = cgutils.is_null(builder, builder.load(lent))
        # Unboxing the object itself once more raises Numba's own error.
        again = unbox_array(kind, builder.select(is_missing, array, builder.load(lent)), c)
        builder.store(again.value, value)
        builder.store(again.is_error, failed)
    return NativeValue(
        builder.load(value), builder.load(failed), lambda: python.decref(builder.load(lent))
    )


# For all arrays: a function with an explicit signature takes an NDArray as a plain one.
pythonapi._unboxers.functions[types.Array] = _unbox
