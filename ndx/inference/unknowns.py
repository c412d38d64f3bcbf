"""What a traced function gets for a size, a shape or a dtype that is not known yet.

Each can be passed on to ndx's functions. None of them answers a question by guessing.
"""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ndx.shapes.partial import Size
from ndx.shapes.rules.indexing import size_of_axis
from ndx.shapes.solver import DtypeVar
from ndx.shapes.symbolic import Expression, Symbol, call, expand, never_negative, resolve

from .errors import CannotInfer

if TYPE_CHECKING:
    from .trace import Trace
    from .tracer import Tracer

POLYNOMIAL = (operator.add, operator.sub, operator.mul, operator.floordiv)


def number(trace: Trace, value: Size, kind: type = int) -> Any:
    """A plain number if the value is known by now, and otherwise an UnknownNumber."""
    value = resolve(value)
    return UnknownNumber(trace, value, kind) if isinstance(value, Expression) else kind(value)


def _arithmetic(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: UnknownNumber, *others: Any) -> Any:
        if not all(isinstance(other, (UnknownNumber, numbers.Number)) for other in others):
            return NotImplemented
        operands = (*others, self) if reflected else (self, *others)
        kind = type(function(*map(sample_of, operands)))
        values = [each.value if type(each) is UnknownNumber else each for each in operands]
        if function in POLYNOMIAL and issubclass(kind, numbers.Integral):
            sizes = (resolve(v) if isinstance(v, Expression) else int(v) for v in values)
            return number(self.trace, function(*sizes), kind)
        return number(self.trace, call(function, *values), kind)

    return method


def _comparison(function: Callable[[Any, Any], bool]) -> Callable[..., Any]:
    def method(self: UnknownNumber, other: Any) -> Any:
        if not isinstance(other, (UnknownNumber, numbers.Real)):
            return NotImplemented
        difference = operator.sub(self, other)
        if type(difference) is not UnknownNumber:
            return function(difference, 0)
        if type(value := expand(difference.value)) is int:
            return function(value, 0)
        for sign in 1, -1:  # a bound settles it if all beyond the bound get the same answer
            if never_negative(sign * value - 1):
                return function(sign, 0)
            if never_negative(sign * value) and function(sign, 0) == function(0, 0):
                return function(0, 0)
        return self.known(f"comparing it with {other}")

    return method


def sample_of(value: Any) -> Any:
    """A number of the same type, to ask Python or NumPy what type a result has."""
    return value.kind(1) if type(value) is UnknownNumber else value


class UnknownNumber:
    """An unknown size, or arithmetic on some. Beside an array it acts as a Python number."""

    __slots__ = ("kind", "trace", "value")

    def __init__(self, trace: Trace, value: Expression, kind: type) -> None:
        self.trace = trace
        self.value = value
        self.kind = kind

    def known(self, use: str) -> Any:
        value = resolve(self.value)
        if isinstance(value, Expression):
            raise CannotInfer(
                f"the size {self} is not known here, and {use} needs its value. Give it in a "
                "Spec, or use it only in arithmetic and as an argument of ndx's functions."
            )
        return value

    def __index__(self) -> int:
        return operator.index(self.known("a Python integer"))

    def __float__(self) -> float:
        return float(self.known("a Python float"))

    def __bool__(self) -> bool:
        return bool(self.known("a branch"))

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return str(resolve(self.value))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        return self.trace.call_ufunc(ufunc, method, args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self.trace.call(function, args, kwargs)

    def __neg__(self) -> Any:
        return operator.mul(self, -1)


for _name in "add", "sub", "mul", "floordiv", "truediv", "mod", "pow":
    setattr(UnknownNumber, f"__{_name}__", _arithmetic(getattr(operator, _name)))
    setattr(UnknownNumber, f"__r{_name}__", _arithmetic(getattr(operator, _name), reflected=True))
for _name in "eq", "ne", "lt", "le", "gt", "ge":
    setattr(UnknownNumber, f"__{_name}__", _comparison(getattr(operator, _name)))


class UnknownShape:
    """The shape of an array of unknown rank. It gives single sizes, and serves as a `shape=`."""

    __slots__ = ("array",)

    def __init__(self, array: Tracer) -> None:
        self.array = array

    def __getitem__(self, axis: Any) -> Any:
        if isinstance(axis, slice):
            self._refuse()
        step = self.array.owner.step(f"shape[{axis}]")
        size = Symbol(step.solver)
        step.require(size_of_axis, step.array(self.array).shape_var, operator.index(axis), size)
        return number(step.trace, size)

    def _refuse(self, *_: Any) -> NoReturn:
        raise unknown_rank(self.array)

    __iter__ = __len__ = __eq__ = __add__ = __radd__ = _refuse

    def __repr__(self) -> str:
        return "None"


def unknown_rank(array: Tracer) -> CannotInfer:
    return CannotInfer(
        f"the number of axes of {array.label} is not known here. "
        "Give it in a Spec, with -1 for each size that is unknown."
    )


class UnknownDtype:
    """A dtype that serves as a `dtype=`, and tells nothing else."""

    __slots__ = ("var",)

    def __init__(self, var: DtypeVar) -> None:
        self.var = var

    def _refuse(self, *_: Any) -> NoReturn:
        raise CannotInfer("a dtype is not known here: give the inputs' dtypes in their Specs")

    __eq__ = _refuse
    dtype = kind = type = itemsize = name = char = property(_refuse)

    def __repr__(self) -> str:
        return "None"
