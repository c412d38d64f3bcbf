"""The language in which scalar functions are written, once for every device.

A scalar function is plain Python over `Value`s. Calling it emits instructions, so a Python `if`
chooses by dtype while the kernel is generated, and `select` chooses by value when it runs. The
same call yields a SIMD vector on the CPU and one thread's element on a GPU.

The arithmetic is NumPy's, not Numba's: nothing widens, integers wrap, a Python literal takes the
dtype of the other operand, and floats are IEEE as written.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, final

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Operand: TypeAlias = "Value | bool | int | float"
V = TypeVar("V", bound="Value | tuple[Value, ...]")
BOOL = np.dtype(bool)
INDEX = np.dtype(np.int64)


class Emitter(Protocol):
    """What a back end supplies. Operands of one call share a dtype."""

    def constant(self, number: Any, dtype: np.dtype) -> Value: ...
    def binary(self, name: str, x: Value, y: Value) -> Value: ...
    def compare(self, symbol: str, x: Value, y: Value) -> Value: ...
    def select(self, condition: Value, x: Value, y: Value) -> Value: ...
    def convert(self, x: Value, dtype: np.dtype) -> Value: ...
    def bitcast(self, x: Value, dtype: np.dtype) -> Value: ...
    def primitive(self, name: str, *operands: Value) -> Value: ...
    def libm(self, name: str, *operands: Value) -> Value: ...
    def rarely(self, condition: Value, rare: Callable[[], V], usual: V) -> V: ...
    def either(self, condition: Value, yes: Callable[[], V], no: Callable[[], V]) -> V: ...
    def repeat(
        self, going: Callable[..., Value], step: Callable[..., tuple[Value, ...]], *state: Value
    ) -> tuple[Value, ...]: ...


def _binary(name: str, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def method(self: Value, other: Operand) -> Value:
        x, y = self, self.like(other)
        return self.emitter.binary(name, y, x) if reflected else self.emitter.binary(name, x, y)

    return method


def _compare(symbol: str) -> Callable[[Value, Any], Any]:
    return lambda self, other: self.emitter.compare(symbol, self, self.like(other))


@final
class Value:
    """A bool, an integer or a float inside a kernel.

    `/` and `%` on integers truncate as in C, and the caller keeps zero and `MIN / -1` away from
    them. Shift counts must be below the width. A float16 can only be cast, bitcast or selected.
    """

    __slots__ = ("dtype", "emitter", "ir")
    __array_ufunc__ = None  # a NumPy scalar on the left is a literal too

    def __init__(self, emitter: Emitter, dtype: np.dtype, ir: Any) -> None:
        self.emitter, self.dtype, self.ir = emitter, dtype, ir

    def like(self, other: Operand) -> Value:
        """Return `other` as a value of this dtype. Only literals convert."""
        if not isinstance(other, Value):
            return self.emitter.constant(other, self.dtype)
        if other.dtype != self.dtype:
            raise TypeError(f"{self.dtype} and {other.dtype} do not mix: cast one of them")
        return other

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", True)
    __mod__, __rmod__ = _binary("rem"), _binary("rem", True)
    __and__, __rand__ = _binary("and"), _binary("and", True)
    __or__, __ror__ = _binary("or"), _binary("or", True)
    __xor__, __rxor__ = _binary("xor"), _binary("xor", True)
    __lshift__, __rlshift__ = _binary("shl"), _binary("shl", True)
    __rshift__, __rrshift__ = _binary("shr"), _binary("shr", True)
    __lt__, __le__, __gt__, __ge__ = _compare("<"), _compare("<="), _compare(">"), _compare(">=")
    __eq__, __ne__ = _compare("=="), _compare("!=")

    def __neg__(self) -> Value:
        return self.emitter.primitive("neg", self) if self.dtype.kind == "f" else 0 - self

    def __abs__(self) -> Value:
        if self.dtype.kind == "f":
            return self.emitter.primitive("fabs", self)
        return select(self < 0, -self, self) if self.dtype.kind == "i" else self

    def __invert__(self) -> Value:
        return self ^ (True if self.dtype == BOOL else -1)

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known while it is generated: use select")


@final
class Complex:
    """A complex number inside a kernel."""

    def __init__(self, real: Value, imag: Value) -> None:
        self.real, self.imag = real, imag

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(f"c{2 * self.real.dtype.itemsize}")


Number: TypeAlias = Value | Complex
N = TypeVar("N", Value, Complex)


def part_dtype(dtype: np.dtype) -> np.dtype:
    """The dtype of a number's real part."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def select(condition: Value, x: Any, y: Any) -> Any:
    """`x if condition else y`, with both computed. One of the two may be a literal."""
    if isinstance(x, Complex) or isinstance(y, Complex):
        return Complex(select(condition, x.real, y.real), select(condition, x.imag, y.imag))
    typed = x if isinstance(x, Value) else y
    return condition.emitter.select(condition, typed.like(x), typed.like(y))


def cast(x: Number, dtype: DTypeLike) -> Any:
    """`x.astype(dtype)`."""
    to = np.dtype(dtype)
    if x.dtype == to:
        return x
    if to.kind == "c":
        real = cast(x.real if isinstance(x, Complex) else x, part_dtype(to))
        return Complex(real, cast(x.imag, real.dtype) if isinstance(x, Complex) else real.like(0))
    if isinstance(x, Complex):
        return (x.real != 0) | (x.imag != 0) if to == BOOL else cast(x.real, to)
    return x.emitter.convert(x, to)


def bitcast(x: Value, dtype: DTypeLike) -> Value:
    """`x.view(dtype)`."""
    return x.emitter.bitcast(x, np.dtype(dtype))


def primitive(name: str, *operands: Operand) -> Value:
    """An exactly rounded instruction: fma, sqrt, floor, ceil, trunc, rint, copysign or ctpop."""
    typed = next(x for x in operands if isinstance(x, Value))
    return typed.emitter.primitive(name, *map(typed.like, operands))


def fma(x: Operand, y: Operand, z: Operand) -> Value:
    """`x * y + z`, rounded once."""
    return primitive("fma", x, y, z)


def libm(name: str, *operands: Value) -> Value:
    """Call the device's C math library, one element at a time. Slow: keep it behind `rarely`."""
    return operands[0].emitter.libm(name, *operands)


def rarely(condition: Value, rare: Callable[[], V], usual: V) -> V:
    """`select(condition, rare(), usual)`, with `rare` skipped where no lane needs it."""
    return condition.emitter.rarely(condition, rare, usual)


def either(condition: Value, yes: Callable[[], V], no: Callable[[], V]) -> V:
    """`select(condition, yes(), no())`, with each side skipped where no lane needs it."""
    return condition.emitter.either(condition, yes, no)


def repeat(
    going: Callable[..., Value], step: Callable[..., tuple[Value, ...]], *state: Value
) -> tuple[Value, ...]:
    """`while going(*state): state = step(*state)`, in each lane."""
    return state[0].emitter.repeat(going, step, *state)
