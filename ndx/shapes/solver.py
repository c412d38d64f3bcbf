"""Run rules until nothing changes.

A rule is a function that states what it can about its variables. It runs again only when one of
their unknowns is settled, so the work is linear in the program's length. A rule returns True once
it has nothing more to add.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .equations import equate
from .partial import MAX_NDIM, UNKNOWN, PartialShape, Shape, Size
from .promotion import OperandType
from .symbolic import Expression, Symbol, resolve

Rule = Callable[..., bool | None]


class ShapeVar:
    """One array's shape: None until its rank is found, then a tuple of ints and Symbols."""

    __slots__ = ("sizes", "solver", "watchers")

    def __init__(self, solver: Solver, sizes: PartialShape = None) -> None:
        self.solver = solver
        self.sizes = sizes
        self.watchers: dict[Constraint, None] = {}

    @property
    def ndim(self) -> int | None:
        return None if self.sizes is None else len(self.sizes)

    @property
    def shape(self) -> Shape:
        """The sizes as they are now known. The rank must be known."""
        assert self.sizes is not None
        return tuple([size if type(size) is int else size.resolved() for size in self.sizes])

    @property
    def partial(self) -> PartialShape:
        """The shape as users write it, with None, -1 and names."""
        return None if self.sizes is None else tuple(map(export_size, self.shape))

    def set_ndim(self, ndim: int, what: str = "the array") -> None:
        if self.sizes is None:
            self.refine((None,) * ndim)
        elif len(self.sizes) != ndim:
            raise ValueError(f"{what} must be {ndim}-dimensional, but has shape {self.partial}")

    def refine(self, sizes: Iterable[Size], what: str = "the result") -> None:
        """Add the fact that the shape is `sizes`, where None says nothing about an axis."""
        sizes = tuple(sizes)
        if self.sizes is None:
            if len(sizes) > MAX_NDIM:
                raise ValueError(f"{what} would have more than {MAX_NDIM} axes")
            self.sizes = tuple([self._own(size) for size in sizes])
            self.solver.wake(self)
        elif len(sizes) != len(self.sizes):
            self.set_ndim(len(sizes), what)
        if sizes == self.sizes:
            return
        for axis, (own, size) in enumerate(zip(self.sizes, sizes, strict=True)):
            if size is not None and size is not own:
                equate(own, size, f"axis {axis} of {what} has size {{}}, but must have size {{}}")

    def _own(self, size: Size) -> Size:
        if type(size) is Symbol or (type(size) is int and size >= 0):
            return size
        if type(size) is int:
            raise ValueError(f"negative dimensions are not allowed, and one would be {size}")
        return Symbol(self.solver)


class DtypeVar:
    """One array's dtype, None until it is found."""

    __slots__ = ("solver", "value", "watchers")

    def __init__(self, solver: Solver, value: OperandType | None = None) -> None:
        self.solver = solver
        self.value: Any = value
        self.watchers: dict[Constraint, None] = {}

    def refine(self, dtype: np.dtype, what: str = "the result") -> None:
        if self.value is None:
            self.value = dtype
            self.solver.wake(self)
        elif self.value != dtype:
            raise ValueError(f"{what} has dtype {self.value}, but must have dtype {dtype}")


Unknown = Symbol | ShapeVar | DtypeVar


class Constraint:
    """A rule with its arguments, and a function that says where its errors come from."""

    __slots__ = ("args", "blame", "idle", "rule")

    def __init__(
        self, rule: Rule, args: tuple[Any, ...], blame: Callable[[Exception], Exception]
    ) -> None:
        self.rule = rule
        self.args = args
        self.blame = blame
        self.idle = False  # waiting for news, rather than queued or finished


class Solver:
    def __init__(self) -> None:
        self.names: dict[str, Symbol] = {}
        self.defined: dict[Expression, Symbol] = {}
        self._queue: deque[Constraint] = deque()
        self._facts = 0

    def variable(self, shape: PartialShape) -> ShapeVar:
        return ShapeVar(self, None if shape is None else self.sizes(shape))

    def sizes(self, shape: Shape) -> Shape:
        """A partial shape's sizes, with a new symbol for each -1 and one for each name."""
        return tuple(map(self._size, shape))

    def _size(self, size: Size) -> Size:
        if isinstance(size, str):
            return self.names.setdefault(size, Symbol(self, size)).resolved()
        return Symbol(self) if size == UNKNOWN else size

    def wake(self, settled: Unknown) -> None:
        """Queue the rules that wait for something which has just been found."""
        self._facts += 1
        for constraint in settled.watchers:
            if constraint.idle:
                constraint.idle = False
                self._queue.append(constraint)
        settled.watchers.clear()

    def require(
        self, rule: Rule, args: tuple[Any, ...], blame: Callable[[Exception], Exception]
    ) -> None:
        """Add a rule, and follow its consequences through all earlier ones."""
        self._queue.append(Constraint(rule, args, blame))
        while self._queue:
            constraint = self._queue.popleft()
            try:
                self._run(constraint)
            except (ValueError, IndexError, TypeError) as error:
                raise constraint.blame(error) from error.__cause__

    def _run(self, constraint: Constraint) -> None:
        facts = None
        while facts != self._facts:  # a rule's last statement can give its first more to say
            facts = self._facts
            if constraint.rule(*constraint.args):
                return
        constraint.idle = True
        _watch(constraint.args, constraint)


def _watch(values: Iterable[Any], constraint: Constraint) -> None:
    for value in values:
        kind = type(value)
        if kind is ShapeVar and value.sizes is not None:
            _watch(value.sizes, constraint)
        elif kind is ShapeVar or (kind is DtypeVar and value.value is None):
            value.watchers[constraint] = None
        elif isinstance(value, (tuple, list)):
            _watch(value, constraint)
        elif isinstance(value, Expression) and type(value := value.resolved()) is not int:
            for symbol in value.symbols():
                symbol.watchers[constraint] = None


def export_size(size: Size) -> Size:
    """A size as users write it."""
    size = resolve(size)
    return (size.name or UNKNOWN) if type(size) is Symbol else size
