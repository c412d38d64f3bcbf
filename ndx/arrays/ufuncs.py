"""Ufunc objects, and NumPy's protocols for handing its calls to ndx."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge, reductions
from ndx.arrays.bridge import IMPLEMENTATIONS, is_duck_array
from ndx.arrays.dispatch import SCALARS, apply, repeat_call, weight_of
from ndx.arrays.ndarray import NDArray, as_operand, method, new, untracked
from ndx.arrays.writes import apply_into, assign_where, broadcasts_to
from ndx.engine.graph import REMEMBERED
from ndx.engine.profiling import OPEN
from ndx.kernels.device import CPU
from ndx.ops import KERNEL_DTYPES, UFUNCS
from ndx.ops.structural import WHERE

ndarray = np.ndarray
ORDERS = ("K", "C", "F")  # those that a kernel's result can have
_POWERS = {-1: np.reciprocal, 0.5: np.sqrt, 1: np.positive, 2: np.square}  # as NumPy's own loop
POWERS_BY_MULTIPLYING = 100  # from this exponent on, NumPy takes a complex number's logarithm
_HAND_OVER = frozenset({ndarray, *SCALARS})  # their operators reach `__array_ufunc__`
_BINARY_WEIGHTS = {each: weight_of(each) for each in UFUNCS if (each.nin, each.nout) == (2, 1)}
_KNOWN = bridge.PLAIN | {NDArray, ndarray, list, tuple}  # none of these takes a ufunc over


class Ufunc:
    """One of NumPy's ufuncs, run as a fused kernel on large arrays. It equals NumPy's."""

    def __init__(self, function: np.ufunc) -> None:
        self._function = function
        self._weight = weight_of(function)
        self._arity = function.nin if function.nout == 1 and function.signature is None else 0
        self.__name__ = self.__qualname__ = function.__name__
        self.__doc__ = function.__doc__

    __class__ = property(lambda self: np.ufunc)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_function"), name)

    def __dir__(self) -> list[str]:
        return dir(self._function)

    def __repr__(self) -> str:
        return repr(self._function)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._function

    def __hash__(self) -> int:
        return hash(self._function)

    def __reduce__(self) -> tuple[Any, ...]:
        return ufunc_for, (self._function,)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function = self._function
        if kwargs or len(args) != self._arity:
            return call(function, args, kwargs)
        if len(args) == 1:
            x = args[0]
            if type(x) is NDArray:
                data = x._buffer
                if data is not None and data.size * self._weight < settings.small and data.ndim:
                    result = new(NDArray)
                    result._buffer = function(data)
                    result._node = result._base = None
                    return result
            elif type(x) in SCALARS:
                return function(x)
        elif len(args) == 2:
            return binary(function, self._weight, args[0], args[1])
        return elementwise(function, args)

    def reduce(self, array: Any, *args: Any, **options: Any) -> Any:
        """Reduce along an axis, as `numpy.ufunc.reduce`."""
        return call_method(self._function, "reduce", (array, *args), options)

    def accumulate(self, array: Any, *args: Any, **options: Any) -> Any:
        """Keep each partial result of `reduce`, as `numpy.ufunc.accumulate`."""
        return call_method(self._function, "accumulate", (array, *args), options)

    def reduceat(self, array: Any, *args: Any, **options: Any) -> Any:
        """Reduce slices of an axis, as `numpy.ufunc.reduceat`."""
        return call_method(self._function, "reduceat", (array, *args), options)

    def outer(self, *args: Any, **options: Any) -> Any:
        """Apply to every pair of elements, as `numpy.ufunc.outer`."""
        return call_method(self._function, "outer", args, options)

    def at(self, *args: Any, **options: Any) -> Any:
        """Apply in place, once for each time an index occurs, as `numpy.ufunc.at`."""
        return call_method(self._function, "at", args, options)


@cache
def ufunc_for(function: np.ufunc) -> Ufunc:
    return Ufunc(function)


@lru_cache(REMEMBERED)
def joint_size(a: tuple[int, ...], b: tuple[int, ...]) -> int:
    """At least the size that two shapes broadcast to, if they do."""
    return math.prod(map(max, zip_longest(a[::-1], b[::-1], fillvalue=1)))


def binary(function: np.ufunc, weight: int, x: Any, y: Any) -> Any:
    """`function(x, y)`, with a short way for small arrays and scalars."""
    a = x._buffer if type(x) is NDArray else x
    b = y._buffer if type(y) is NDArray else y
    if type(a) is ndarray:
        if type(b) is ndarray:
            size = a.size * b.size
            if size * weight >= settings.small:
                size = joint_size(a.shape, b.shape)
        else:
            size = a.size if type(b) in SCALARS else settings.small
    elif type(a) not in SCALARS:
        size = settings.small
    elif type(b) in SCALARS:
        return function(a, b)
    else:
        size = b.size if type(b) is ndarray else settings.small
    if size * weight < settings.small:
        try:
            result = function(a, b)
        except ValueError:
            pass  # the long way explains it
        else:
            if type(result) is not ndarray:
                return zero_d(result) if NDArray in (type(x), type(y)) else result
            array = new(NDArray)
            array._buffer = result
            array._node = array._base = None
            return array
    return elementwise(function, (x, y))


def elementwise(function: np.ufunc, operands: Sequence[Any]) -> Any:
    """`function(*operands)`, the long way."""
    result = repeat_call(function, *operands) if len(operands) <= 2 else None
    if result is None:
        result = _power(operands) if function is np.power else apply(function, operands)
    return in_numpy(function, "__call__", operands, {}) if result is None else result


def matmul(x: Any, y: Any) -> Any:
    if (
        type(x) is type(y) is NDArray
        and x._buffer is not None
        and y._buffer is not None
        and not OPEN
    ):
        data = x._buffer @ y._buffer
        return bridge.adopt_if_plain(data, CPU) if type(data) is ndarray else data
    return in_numpy(np.matmul, "__call__", (x, y), {})


def _power(operands: Sequence[Any]) -> Any:
    base, exponent = operands
    if type(exponent) in (NDArray, ndarray) and _is_one_number(exponent, base):
        exponent = exponent[(0,) * exponent.ndim]
    if type(base) in (NDArray, ndarray) and type(exponent) in SCALARS and exponent in _POWERS:
        dtype = _dtype_of_shortcut(base.dtype, exponent)
        if dtype is not None:
            return apply(_POWERS[exponent], (base,), dtype)
    result = apply(np.power, operands)
    return None if result is None or _needs_numpy(np.power, operands, result) else result


def _is_one_number(exponent: Any, base: Any) -> bool:
    """Whether NumPy's loop meets the exponent as a scalar, and the result has the base's shape."""
    if exponent.size != 1 or exponent.dtype not in KERNEL_DTYPES or exponent.device != CPU:
        return False
    on_host = type(base) in (NDArray, ndarray) and base.device == CPU
    return not exponent.ndim or (on_host and exponent.ndim <= base.ndim and base.size > 1)


@lru_cache(REMEMBERED, typed=True)
def _dtype_of_shortcut(base: np.dtype, exponent: Any) -> np.dtype | None:
    """The dtype in which `_POWERS` gives NumPy's `power`, if there is one."""
    if base not in KERNEL_DTYPES:
        return None
    dtype = np.result_type(base, exponent)
    if dtype.kind == "f":  # not every loop of every NumPy takes the root, which keeps -0.0
        takes_it = exponent != 0.5 or np.signbit(np.power(np.full(2, -0.0, dtype), 0.5)).all()
        return dtype if takes_it else None
    return dtype if dtype.kind in "iu" and exponent > 0 else None


def _needs_numpy(function: np.ufunc, operands: Sequence[Any], result: NDArray) -> bool:
    """Whether a power's exponents make NumPy raise, or magnify the last bit of a logarithm."""
    if function is not np.power:
        return False
    if result.dtype.kind == "i":
        return bool(reductions.any(binary(np.less, 1, operands[1], 0)))
    if result.dtype.kind != "c" or not result.device.is_host:
        return False
    exponent, limit = operands[1], POWERS_BY_MULTIPLYING
    within = binary(np.less, 1, exponent, limit) & binary(np.greater, 1, exponent, -limit)
    return not reductions.all(within)


@bridge.implements(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    operands = condition, *choices
    result = apply(WHERE, operands) if len(choices) == 2 and not are_small(operands) else None
    return bridge.delegate(np.where, operands, {}) if result is None else result


def are_small(operands: Sequence[Any]) -> bool:
    """A quick test that the operands are stored, and that what they broadcast to is small."""
    shape, size = None, 1
    for operand in operands:
        if type(operand) is NDArray:
            data = operand._buffer
            if data is None:
                return False
            if data.shape != shape:
                shape, size = data.shape, size * data.size
        elif type(operand) not in SCALARS:
            return False
    return size * settings.COSTLIEST < settings.small


def call(function: np.ufunc, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """A ufunc's call with any of its arguments."""
    result, count = None, function.nin
    if function in UFUNCS and count <= len(args) <= function.nargs:
        operands, rest = args[:count], dict(options)
        if len(args) == count or "out" not in rest:
            out = args[count:] or rest.pop("out", None)
            if type(out) is tuple and len(out) == function.nout == 1:
                (out,) = out
            if not rest and type(out) is NDArray and _wrote_small(function, operands, out):
                return out
            result = _with_options(function, operands, out, **rest)
    elif function is np.matmul and len(args) == 2 and not options:
        return matmul(*args)
    return in_numpy(function, "__call__", args, options) if result is None else result


def _wrote_small(function: np.ufunc, operands: Sequence[Any], out: NDArray) -> bool:
    """The short way for `out=`, if it is small and untracked."""
    if out._node is not None or out._buffer.size * settings.COSTLIEST >= settings.small:
        return False
    values = []
    for operand in operands:
        value = operand._buffer if type(operand) is NDArray else operand
        if type(value) is not ndarray and type(value) not in SCALARS:
            return False
        values.append(value)
    try:
        function(*values, out=out._buffer)
    except ValueError:
        return False  # the long way explains it
    return True


def is_dtype_class(dtype: Any) -> bool:
    """Whether it is one such as `np.dtypes.Float32DType`, which `np.dtype` takes for an object."""
    return isinstance(dtype, type) and issubclass(dtype, np.dtype)


def _with_options(
    function: np.ufunc,
    operands: Sequence[Any],
    out: Any,
    /,
    where: Any = True,
    dtype: Any = None,
    casting: Any = "same_kind",
    order: Any = "K",
    subok: Any = True,
    **others: Any,
) -> Any:
    known = order in ORDERS and type(casting) is str and type(subok) is bool
    if others or not known or is_dtype_class(dtype):
        return None
    dtype = None if dtype is None else np.dtype(dtype)
    if out is None and where is True:
        if function is np.power and (dtype, casting, order) == (None, "same_kind", "K"):
            return _power(operands)
        result = apply(function, operands, dtype, casting, order)
        refused = type(result) is NDArray and _needs_numpy(function, operands, result)
        return None if refused else result
    if type(out) not in (NDArray, ndarray) or function.nout > 1:
        return None
    target = as_operand(out)
    if where is True and function is not np.power:
        return out if apply_into(target, function, operands, dtype, casting) else None
    if where is not True and not (type(where) in (NDArray, ndarray) and where.dtype == bool):
        return None
    result = _with_options(function, operands, None, dtype=dtype, casting=casting)
    if result is None or not np.can_cast(result.dtype, out.dtype, casting):
        return None
    if out.dtype not in KERNEL_DTYPES or not broadcasts_to(result.shape, out.shape):
        return None
    if result.dtype != out.dtype:
        result = result.astype(out.dtype)
    return out if assign_where(target, where, result) else None


def call_method(function: np.ufunc, name: str, args: Sequence[Any], options: dict[str, Any]) -> Any:
    if name == "__call__":
        if options or len(args) != function.nin:
            return call(function, args, options)
        return ufunc_for(function)(*args) if function in UFUNCS else call(function, args, {})
    result = None
    if name in ("reduce", "accumulate") and reductions.is_large(args[0]):
        result = reductions.with_ufunc(function, name, args, options)
    elif name == "outer" and function in UFUNCS and function.nin == len(args) == 2:
        x, y = args
        if (
            {type(x), type(y)} <= {NDArray, ndarray}
            and x.ndim
            and x.size * y.size >= settings.small
        ):
            return call(function, (x[(...,) + (None,) * y.ndim], y), options)
    return in_numpy(function, name, args, options) if result is None else result


def in_numpy(function: np.ufunc, name: str, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """Make the call in NumPy or CuPy, unless another library's array takes it over."""
    callee = function if name == "__call__" else getattr(function, name)
    everything = _participants(args, options)
    if _ducks_among(everything):
        return callee(*args, **options)
    result = bridge.call(callee, args, options)
    elementwise = name == "__call__" and not function.signature
    if type(result) is tuple and function.nout > 1:
        return tuple(_as_returned(each, everything, elementwise) for each in result)
    return _as_returned(result, everything, elementwise)


def _participants(args: Sequence[Any], options: dict[str, Any]) -> Sequence[Any]:
    """The arguments that NumPy would ask for an `__array_ufunc__`."""
    if not options:
        return args
    out = options.get("out")
    return (*args, *(out if type(out) is tuple else (out,)), options.get("where"))


def _ducks_among(values: Sequence[Any]) -> list[Any]:
    if _KNOWN.issuperset(map(type, values)):
        return []
    return [value for value in values if is_duck_array(value, "__array_ufunc__")]


def _as_returned(result: Any, given: Sequence[Any], elementwise: bool) -> Any:
    if type(result) is not NDArray:
        return zero_d(result) if elementwise and NDArray in map(type, given) else result
    for value in given:
        if value is result._buffer is not None:
            return value  # a NumPy array that was given as `out`
    return result


def zero_d(result: Any) -> Any:
    """An elementwise result of 0-d NDArrays is one too, as the array API standard has it."""
    return untracked(np.asarray(result)) if isinstance(result, np.generic) else result


@method
def __array_ufunc__(
    self: NDArray, function: np.ufunc, name: str, /, *args: Any, **options: Any
) -> Any:
    weight = _BINARY_WEIGHTS.get(function)
    if weight and name == "__call__" and not options and type(args[0]) in _HAND_OVER:
        return binary(function, weight, args[0], self)  # as in `x[0] * x`
    ducks = _ducks_among(_participants(args, options))
    if not ducks:
        return call_method(function, name, args, options)
    for duck in ducks:
        result = type(duck).__array_ufunc__(duck, function, name, *args, **options)
        if result is not NotImplemented:
            return result
    return bridge.call(getattr(function, name), args, options)  # they may know NumPy's arrays


@method
def __array_function__(
    self: NDArray, function: Any, types: Sequence[type], args: Sequence[Any], kwargs: dict[str, Any]
) -> Any:
    if any(kind is not NDArray and not issubclass(kind, ndarray) for kind in types):
        return NotImplemented
    if implementation := IMPLEMENTATIONS.get(function):
        return implementation(*args, **kwargs)
    return bridge.call(function, args, kwargs)
