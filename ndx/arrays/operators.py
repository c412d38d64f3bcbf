"""Python's operators, each with a short way for small arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge
from ndx.arrays.dispatch import SCALARS, weight_of
from ndx.arrays.ndarray import NDArray, new
from ndx.arrays.ufuncs import binary, call, elementwise, in_numpy, ufunc_for
from ndx.ops import KERNEL_DTYPES

ndarray = np.ndarray
ARITHMETIC = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide,
    "floordiv": np.floor_divide, "mod": np.remainder, "pow": np.power, "lshift": np.left_shift,
    "rshift": np.right_shift, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
}  # fmt: skip
COMPARISONS = {
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "eq": np.equal, "ne": np.not_equal,
}  # fmt: skip
UNARY = {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}

Operator = Callable[..., Any]


def _is_plain(value: Any) -> bool:
    kind = type(value)
    if kind is NDArray or kind is ndarray:
        return value.dtype in KERNEL_DTYPES
    return kind in SCALARS


def _long_way(name: str, function: np.ufunc, self: NDArray, other: Any, *args: Any) -> Any:
    """An operator on an operand that may not be numbers. `args` are those of the ufunc."""
    if bridge.is_duck_array(other, "__array_ufunc__"):
        return function(*args)
    if type(other) in (list, tuple) and _is_plain(self) and _is_plain(values := np.array(other)):
        return getattr(self, name)(values if self.device.is_host else self.device.from_host(values))
    # NumPy's operator knows whom to yield to, and how strings and records compare.
    return bridge.call(getattr(ndarray, name), (self, other), {})


def _operator(name: str, function: np.ufunc, reflected: bool) -> Operator:
    # NumPy's operator, unlike its ufunc, yields to foreign operands and has exact small powers.
    on_buffers, weight = getattr(ndarray, name), weight_of(function)
    compares = function in (np.equal, np.not_equal)

    def operator(self: NDArray, other: Any) -> Any:
        a = self._data
        if a is not None and (size := a.size) * weight < settings.small:
            b = other
            if type(other) is NDArray:
                b = other._data
                fits = b is not None and (size * b.size < settings.small or a.shape == b.shape)
            else:
                fits = type(other) in SCALARS
            if fits:
                try:
                    data = on_buffers(a, b)
                except ValueError:
                    data = None  # the long way explains it
                if type(data) is ndarray:
                    result = new(NDArray)
                    result._data = data
                    result._node = result._base = None
                    return result
        operands = (other, self) if reflected else (self, other)
        kind = type(other)
        if kind is NDArray or kind in SCALARS or kind is ndarray:
            if not compares or (_is_plain(self) and _is_plain(other)):
                if kind is ndarray:
                    return binary(function, weight, *operands)
                return elementwise(function, operands)
        return _long_way(name, function, self, other, *operands)

    return operator


def _in_place(name: str, function: np.ufunc) -> Operator:
    on_buffers, weight = getattr(ndarray, name), weight_of(function)

    def operator(self: NDArray, other: Any) -> Any:
        a, kind = self._data, type(other)
        if a is not None and a.size * weight < settings.small:
            b = other._data if kind is NDArray else other
            if (type(b) is ndarray or kind in SCALARS) and (
                self._node is None or not self._node.storage.readers
            ):
                try:
                    on_buffers(a, b)
                except ValueError:
                    pass  # the long way explains it
                else:
                    return self
        if kind is NDArray or kind in SCALARS or kind is ndarray:
            return call(function, (self, other, self), {})
        return _long_way(name, function, self, other, self, other, self)

    return operator


def _unary(function: np.ufunc) -> Operator:
    call_ufunc = ufunc_for(function).__call__
    return lambda self: call_ufunc(self)


def _without_kernel(name: str, function: np.ufunc, *places: int) -> Operator:
    """`places` say which of (self, other) each argument of the ufunc is."""

    def operator(self: NDArray, other: Any) -> Any:
        args = [(self, other)[place] for place in places]
        if len(places) == 2 and _is_plain(other):
            return elementwise(function, args) if function is np.divmod else _matmul(*args)
        return _long_way(name, function, self, other, *args)

    return operator


def _matmul(x: Any, y: Any) -> Any:
    if type(x) is type(y) is NDArray and x._node is y._node is None:
        box = [x._data @ y._data]
        if type(box[0]) is not ndarray:
            return box[0]
        if box[0].size * settings.COSTLIEST < settings.small:
            result = new(NDArray)
            result._data = box[0]
            result._node = result._base = None
            return result
        return bridge.Crossing(x.device).wrap(box, 0)
    return in_numpy(np.matmul, "__call__", (x, y), {})


def _operators() -> dict[str, Operator]:
    table = {f"__{name}__": _unary(function) for name, function in UNARY.items()}
    for name, function in (ARITHMETIC | COMPARISONS).items():
        table[f"__{name}__"] = _operator(f"__{name}__", function, reflected=False)
    for name, function in ARITHMETIC.items():
        table[f"__r{name}__"] = _operator(f"__r{name}__", function, reflected=True)
        table[f"__i{name}__"] = _in_place(f"__i{name}__", function)
    for name, function in {"divmod": np.divmod, "matmul": np.matmul}.items():
        table[f"__{name}__"] = _without_kernel(f"__{name}__", function, 0, 1)
        table[f"__r{name}__"] = _without_kernel(f"__r{name}__", function, 1, 0)
    table["__imatmul__"] = _without_kernel("__imatmul__", np.matmul, 0, 1, 0)
    return table


for _name, _function in _operators().items():
    _function.__name__, _function.__qualname__ = _name, f"NDArray.{_name}"
    _function.__doc__ = getattr(ndarray, _name).__doc__
    setattr(NDArray, _name, _function)
