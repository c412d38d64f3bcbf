"""A user's scalar function as typed statements over ndx's own operations, with no branch left.

Values are numbered and constants are numbers, so nothing that the user named is part of it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from ndx.arrays.dispatch import BOOL, SCALARS
from ndx.engine.emitter import lanes_of
from ndx.ops import UFUNCS, Operation
from ndx.ops.reducers import parts, whole
from ndx.ops.structural import CAST, WHERE
from ndx.ops.value import Number, Value, part_dtype
from ndx.shapes import common_dtype, loop_dtypes

MAX_STATEMENTS = 4000  # LLVM would take minutes over more
USUAL_ROUNDS = 32  # of a loop, for the estimate of its cost
PYTHON_TYPES = {"b": bool, "i": int, "f": float, "c": complex}
_COMPARISONS = {np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal}


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """A number that is known only when the kernel runs."""

    serial: int
    dtype: np.dtype
    weak: bool = False  # it would be one of Python's numbers, which yield their dtype (NEP 50)

    def __repr__(self) -> str:
        return f"v{self.serial}:{self.dtype}"


Known = dict[Term, Number]


def is_number(value: Any) -> bool:
    return type(value) is Term or type(value) in SCALARS


def is_weak(value: Any) -> bool:
    return value.weak if type(value) is Term else type(value) in PYTHON_TYPES.values()


def dtype_of(value: Any) -> np.dtype:
    if not is_number(value):
        raise TypeError(f"it needs a number, but has {described(value)}")
    return value.dtype if type(value) is Term else np.dtype(type(value))


def described(value: Any) -> str:
    if value is None:
        return "None"
    if isinstance(value, tuple):
        return f"a sequence of {len(value)}"
    return "a number" if is_number(value) else f"an object of type {type(value).__name__}"


def _operand_type(value: Any) -> Any:
    dtype = dtype_of(value)
    return PYTHON_TYPES[dtype.kind] if is_weak(value) and dtype != BOOL else dtype


def joined(x: Any, y: Any) -> tuple[np.dtype, bool]:
    """The dtype that holds both numbers, and whether it is weak."""
    return common_dtype(_operand_type(x), _operand_type(y)), is_weak(x) and is_weak(y)


class Constant(NamedTuple):
    result: Term
    number: bool | int | float | complex

    def emit(self, emitter: Any, known: Known) -> None:
        dtype, number = self.result.dtype, self.number
        pieces = (number.real, number.imag) if dtype.kind == "c" else (number,)
        known[self.result] = whole(tuple(emitter.constant(x, part_dtype(dtype)) for x in pieces))


class Apply(NamedTuple):
    result: Term
    operation: Operation
    args: tuple[Term, ...]

    def emit(self, emitter: Any, known: Known) -> None:
        operands = [known[arg] for arg in self.args]
        known[self.result] = self.operation.emit(operands, self.result.dtype)


class Loop(NamedTuple):
    """`state = first`, and `while state[0]: body; state = then`."""

    state: tuple[Term, ...]
    first: tuple[Term, ...]
    body: list[Statement]
    then: tuple[Term, ...]

    def emit(self, emitter: Any, known: Known) -> None:
        def assign(values: Sequence[Value]) -> None:
            rest = iter(values)
            for term in self.state:
                known[term] = whole(tuple(islice(rest, 1 + (term.dtype.kind == "c"))))

        def step(*values: Value) -> tuple[Value, ...]:
            assign(values)
            for statement in self.body:
                statement.emit(emitter, known)
            return _flat(known, self.then)

        lanes = lanes_of(*_flat(known, list(known)))
        going, *others = (emitter.spread(value, lanes) for value in _flat(known, self.first))
        if lanes and emitter.lanes_in_use:  # for what the others hold, the loop may never end
            going &= emitter.lanes_in_use()
        assign(emitter.repeat(lambda going, *_: going, step, going, *others))


Statement = Constant | Apply | Loop


def _flat(known: Known, terms: Sequence[Term]) -> tuple[Value, ...]:
    return tuple(part for term in terms for part in parts(known[term]))


def cost_of(statements: Sequence[Statement]) -> int:
    return sum(
        USUAL_ROUNDS * cost_of(each.body) if isinstance(each, Loop) else each.operation.cost
        for each in statements
        if not isinstance(each, Constant)
    )


class Code:
    """Collects statements. An operand is a Term, or any number that is known already."""

    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self._serials = count()

    def term(self, dtype: np.dtype, weak: bool = False) -> Term:
        return Term(next(self._serials), dtype, weak)

    def add(self, statement: Statement) -> None:
        if len(self.statements) >= MAX_STATEMENTS:
            raise TypeError(f"it is longer than {MAX_STATEMENTS} operations")
        self.statements.append(statement)

    @contextmanager
    def apart(self) -> Iterator[list[Statement]]:
        """Collect into a list of their own the statements that the `with` block makes."""
        outer, self.statements = self.statements, []
        yield self.statements
        self.statements = outer

    def apply(self, operation: Operation, args: Sequence[Term], dtype: Any, weak: bool) -> Term:
        result = self.term(dtype, weak)
        self.add(Apply(result, operation, tuple(args)))
        return result

    def cast(self, value: Any, dtype: Any, weak: bool = False) -> Term:
        source, dtype = dtype_of(value), np.dtype(dtype)
        if type(value) is not Term:
            result = self.term(dtype, weak)
            self.add(Constant(result, np.array(value, dtype).item()))
            return result
        if (source, value.weak) == (dtype, weak):
            return value
        return self.apply(CAST, [value], dtype, weak)

    def ufunc(self, function: np.ufunc, *args: Any, weak: bool = False) -> Any:
        if function not in UFUNCS or len(args) != function.nin:
            raise TypeError(f"{function.__name__} has no kernel for {len(args)} arguments")
        types = [_operand_type(arg) for arg in args]
        if function in _COMPARISONS and all(dtype_of(arg).kind in "iu" for arg in args):
            # Exact, as in NumPy, for a Python integer that the other's dtype cannot hold.
            types = [arg.dtype if type(arg) is Term else np.min_scalar_type(arg) for arg in args]
        elif all(map(is_weak, args)):
            types = list(map(dtype_of, args))
        loop = loop_dtypes(function, types)
        operands = list(map(self.cast, args, loop))
        results = tuple(
            self.apply(operation, operands, dtype, weak)
            for operation, dtype in zip(UFUNCS[function], loop[len(args) :], strict=True)
        )
        return results[0] if function.nout == 1 else results

    def where(self, condition: Any, x: Any, y: Any) -> Any:
        if type(condition) is not Term:
            return x if condition else y
        dtype, weak = joined(x, y)
        operands = self.cast(condition, BOOL), self.cast(x, dtype), self.cast(y, dtype)
        return self.apply(WHERE, operands, dtype, weak)

    def both(self, x: Any, y: Any) -> Any:
        return y if x is True else x if y is True else self.ufunc(np.logical_and, x, y)
