"""Python's operators, each with a short way for small arrays."""

import operator as python
from collections.abc import Callable
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge
from ndx.arrays.dispatch import SCALARS, repeat_call, weight_of
from ndx.arrays.ndarray import NDArray, new
from ndx.arrays.ufuncs import call, elementwise, joint_size, matmul, ufunc_for, zero_d
from ndx.ops import KERNEL_DTYPES

ndarray = np.ndarray
ARITHMETIC: dict[str, np.ufunc] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide,
    "floordiv": np.floor_divide, "mod": np.remainder, "pow": np.power, "lshift": np.left_shift,
    "rshift": np.right_shift, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
}  # fmt: skip
COMPARISONS: dict[str, np.ufunc] = {
    "lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal,
    "eq": np.equal, "ne": np.not_equal,
}  # fmt: skip
UNARY = {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}
_SHORTCUTS = {(int, -1): np.reciprocal, (float, 0.5): np.sqrt, (int, 2): np.square}

# These operators have exact small powers, and compare what their ufuncs refuse.
_NOT_THEIR_UFUNCS: dict[np.ufunc, Any] = {
    np.power: python.pow, np.equal: python.eq, np.not_equal: python.ne,
}  # fmt: skip

Operator = Callable[..., Any]


def _is_plain(value: Any) -> bool:
    kind = type(value)
    if kind is NDArray or kind is ndarray:
        return value.dtype in KERNEL_DTYPES
    return kind in SCALARS


def _long_way(name: str, function: np.ufunc, self: NDArray, other: Any, *args: Any) -> Any:
    """An operator on an operand that may not be numbers. `args` are those of the ufunc."""
    kind, device = type(other), self.device
    if bridge.is_duck_array(other, "__array_ufunc__"):
        return function(*args)
    if kind in (list, tuple) and _is_plain(self) and _is_plain(values := np.array(other)):
        return getattr(self, name)(bridge.adopt_if_plain(device.from_host(values), device))
    if kind is not NDArray and issubclass(kind, ndarray):
        # Python asks a subclass first: a matrix multiplies, and a masked array masks `x / 0`.
        python_operator = divmod if name == "__divmod__" else getattr(python, name, None)
        if python_operator is not None and device.is_host:
            return bridge.call(python_operator, (self, other), {})
    # NumPy's operator knows whom to yield to, and how strings and records compare.
    return bridge.call(getattr(ndarray, name), (self, other), {})


def _raise(name: str, self: NDArray, exponent: int | float, *out: NDArray) -> Any:
    """`**` and `**=`, which for some exponents are not `np.power`, down to the result's dtype."""
    if self.dtype.kind in "fc" and (shortcut := _SHORTCUTS.get((type(exponent), exponent))):
        return call(shortcut, (self, *out), {}) if out else ufunc_for(shortcut)(self)
    if self.dtype == bool and self.device.is_host:
        return bridge.call(getattr(ndarray, name), (self, exponent), {})
    if out:
        return call(np.power, (self, exponent, *out), {})
    return elementwise(np.power, (self, exponent))


def _as_in_numpy_2_2(name: str, usual: Operator) -> Operator:
    """There `**` has its shortcuts for an exponent of any type, and they keep the base's dtype."""

    def operator(self: NDArray, exponent: Any) -> Any:
        kind = type(exponent)
        is_number = kind in SCALARS or (
            _is_plain(exponent) and not exponent.ndim and exponent.device == "cpu"
        )
        if not (is_number and self.device.is_host and exponent in (-1, 0, 0.5, 1, 2)):
            return usual(self, exponent)
        if kind in (int, float) and (kind, exponent) in _SHORTCUTS:
            return usual(self, exponent)
        if kind is int and exponent == 1 and self.dtype.kind in "iufc":
            return call(np.positive, (self, self) if name == "__ipow__" else (self,), {})
        return bridge.call(getattr(ndarray, name), (self, exponent), {})

    return operator


def _operator(name: str, function: np.ufunc, reflected: bool) -> Operator:
    on_buffers, weight = _NOT_THEIR_UFUNCS.get(function, function), weight_of(function)
    compares, raises = function in (np.equal, np.not_equal), name == "__pow__"

    def operator(self: NDArray, other: Any) -> Any:
        a = self._buffer
        if a is not None and (size := a.size) * weight < settings.small:
            b = other._buffer if type(other) is NDArray else other
            if type(b) is ndarray:
                is_small = (
                    size * (count := b.size) * weight < settings.small
                    or (count == size and a.ndim == 1 == b.ndim)
                    or joint_size(a.shape, b.shape) * weight < settings.small
                )
            else:
                is_small = type(other) in SCALARS
            if is_small:
                try:
                    data = on_buffers(b, a) if reflected else on_buffers(a, b)
                except ValueError:
                    pass  # the long way explains it
                else:
                    if type(data) is not ndarray:
                        return zero_d(data)
                    result = new(NDArray)
                    result._buffer = data
                    result._node = result._base = None
                    return result
        if reflected:
            pending = repeat_call(function, other, self)
        else:
            pending = repeat_call(function, self, other)
        if pending is not None:
            return pending
        operands = (other, self) if reflected else (self, other)
        kind = type(other)
        if raises and (kind is int or kind is float):
            return _raise(name, self, other)
        known = kind is NDArray or kind in SCALARS or kind is ndarray
        if known and (not compares or (_is_plain(self) and _is_plain(other))):
            return elementwise(function, operands)
        return _long_way(name, function, self, other, *operands)

    return operator


def _in_place(name: str, function: np.ufunc) -> Operator:
    on_buffers, weight = getattr(python, name), weight_of(function)

    def operator(self: NDArray, other: Any) -> Any:
        a, kind = self._buffer, type(other)
        if a is not None and a.size * weight < settings.small:
            b = other._buffer if kind is NDArray else other
            if (type(b) is ndarray or kind in SCALARS) and (
                self._node is None or not self._node.storage.readers
            ):
                try:
                    on_buffers(a, b)
                except ValueError:
                    pass  # the long way explains it
                else:
                    return self
        if name == "__ipow__" and (kind is int or kind is float):
            return _raise(name, self, other, self)
        if kind is NDArray or kind in SCALARS or kind is ndarray:
            return call(function, (self, other, self), {})
        return _long_way(name, function, self, other, self, other, self)

    return operator


def _unary(function: np.ufunc) -> Operator:
    weight = weight_of(function)

    def operator(self: NDArray) -> Any:
        data = self._buffer
        if data is None or data.size * weight >= settings.small or not data.ndim:
            return elementwise(function, (self,))
        result = new(NDArray)
        result._buffer = function(data)
        result._node = result._base = None
        return result

    return operator


def _without_kernel(name: str, function: np.ufunc, *places: int) -> Operator:
    """`places` say which of (self, other) each argument of the ufunc is."""

    def operator(self: NDArray, other: Any) -> Any:
        args = [(self, other)[place] for place in places]
        if len(places) == 2 and _is_plain(other):
            return elementwise(function, args) if function is np.divmod else matmul(*args)
        return _long_way(name, function, self, other, *args)

    return operator


def _multiply_matrices(self: NDArray, other: Any) -> Any:
    if type(other) is NDArray or _is_plain(other):
        return matmul(self, other)
    return _long_way("__matmul__", np.matmul, self, other, self, other)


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
    if np.__version__.startswith("2.2."):
        table |= {name: _as_in_numpy_2_2(name, table[name]) for name in ("__pow__", "__ipow__")}
    table["__matmul__"] = _multiply_matrices  # common enough for a shorter way
    table["__imatmul__"] = _without_kernel("__imatmul__", np.matmul, 0, 1, 0)
    return table


for _name, _function in _operators().items():
    _function.__name__, _function.__qualname__ = _name, f"NDArray.{_name}"
    _function.__doc__ = getattr(ndarray, _name).__doc__
    setattr(NDArray, _name, _function)
