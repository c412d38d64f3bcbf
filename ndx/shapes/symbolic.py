"""Integers that are not known yet: symbols, and polynomials in them.

Arithmetic on these gives a plain int whenever it can, so a rule is written once, with ordinary
operators, for known and unknown sizes alike.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from .partial import UNKNOWN, Size

if TYPE_CHECKING:
    from .solver import Constraint, Solver

Monomial = tuple["Expression", ...]  # a product of Symbols and Calls; () is the constant term
Terms = dict[Monomial, int]


class Expression:
    """An integer that depends on at least one symbol."""

    __slots__ = ()

    @property
    def terms(self) -> Terms:
        return {(self,): 1}

    def substitute(self, value_of: Callable[[Symbol], Size]) -> Size:
        raise NotImplementedError

    def symbols(self) -> Iterator[Symbol]:
        raise NotImplementedError

    def resolved(self) -> Size:
        """This, with all that has been found out about its symbols."""
        return self.substitute(Symbol.resolved)

    def __add__(self, other: Size) -> Size:
        return total((self, other))

    def __mul__(self, other: Size) -> Size:
        if type(other) is int and other:
            return self if other == 1 else collect((m, k * other) for m, k in self.terms.items())
        pairs = itertools.product(self.terms.items(), terms_of(other).items())
        return collect((tuple(sorted(a + b, key=hash)), j * k) for (a, j), (b, k) in pairs)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        if isinstance(other, int) and all(k % other == 0 for m, k in self.terms.items() if m):
            return collect((monomial, k // other) for monomial, k in self.terms.items())
        return call(operator.floordiv, self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return call(operator.floordiv, other, self)


class Symbol(Expression):
    """An unknown size, never negative. Symbols found equal form a union-find tree."""

    __slots__ = ("binding", "definition", "name", "serial", "solver", "watchers")
    _serials = itertools.count()

    def __init__(self, solver: Solver, name: str | None = None) -> None:
        self.solver = solver
        self.name = name
        self.serial = next(self._serials)
        self.binding: int | Symbol | None = None
        self.definition: Expression | None = None  # its value in older symbols, such as b*t
        self.watchers: dict[Constraint, None] = {}

    def resolved(self) -> Size:
        if self.binding is None:
            return self
        root: Size = self.binding
        while type(root) is Symbol and root.binding is not None:
            root = root.binding
        self.binding = root
        return root

    def substitute(self, value_of: Callable[[Symbol], Size]) -> Size:
        return value_of(self)

    def symbols(self) -> Iterator[Symbol]:
        yield self

    def __repr__(self) -> str:
        """As it is written in a partial shape."""
        return repr(self.name or UNKNOWN)

    def __str__(self) -> str:
        return self.name or "?"


class Call(Expression):
    """A function that is no polynomial, waiting for its arguments."""

    __slots__ = ("args", "function", "rising")

    def __init__(self, function: Callable[..., int], args: tuple[Any, ...], rising: bool) -> None:
        self.function = function
        self.args = args
        self.rising = rising  # it never falls as its first argument grows, so it can be inverted

    def substitute(self, value_of: Callable[[Symbol], Size]) -> Size:
        args = (a.substitute(value_of) if isinstance(a, Expression) else a for a in self.args)
        return call(self.function, *args, rising=self.rising)

    def symbols(self) -> Iterator[Symbol]:
        for arg in self.args:
            if isinstance(arg, Expression):
                yield from arg.symbols()

    def __eq__(self, other: object) -> bool:
        return type(other) is Call and (self.function, self.args) == (other.function, other.args)

    def __hash__(self) -> int:
        return hash((self.function, self.args))

    def __repr__(self) -> str:
        return f"{self.function.__name__.lstrip('_')}({', '.join(map(str, self.args))})"


class Polynomial(Expression):
    __slots__ = ("_terms",)

    def __init__(self, terms: Terms) -> None:
        self._terms = terms

    @property
    def terms(self) -> Terms:
        return self._terms

    def substitute(self, value_of: Callable[[Symbol], Size]) -> Size:
        if all(value_of(symbol) is symbol for symbol in self.symbols()):
            return self
        return total(
            product([k, *(factor.substitute(value_of) for factor in monomial)])
            for monomial, k in self._terms.items()
        )

    def symbols(self) -> Iterator[Symbol]:
        for monomial in self._terms:
            for factor in monomial:
                yield from factor.symbols()

    def __eq__(self, other: object) -> bool:
        return type(other) is Polynomial and self._terms == other._terms

    def __hash__(self) -> int:
        return hash(frozenset(self._terms.items()))

    def __repr__(self) -> str:
        products = (
            "*".join([str(k)] * (k != 1 or not monomial) + sorted(map(str, monomial)))
            for monomial, k in sorted(self._terms.items(), key=lambda term: not term[0])
        )
        return " + ".join(products).replace("+ -", "- ")


def terms_of(value: Size) -> Terms:
    return value.terms if isinstance(value, Expression) else {(): value}


def collect(terms: Iterable[tuple[Monomial, int]]) -> Size:
    """The sum of the terms in its simplest form: an int, a Symbol, a Call or a Polynomial."""
    sums: Terms = {}
    for monomial, coefficient in terms:
        sums[monomial] = sums.get(monomial, 0) + coefficient
    if 0 in sums.values():
        sums = {monomial: k for monomial, k in sums.items() if k}
    if len(sums) > 1:
        return Polynomial(sums)
    for monomial, coefficient in sums.items():
        if not monomial:
            return coefficient
        return monomial[0] if coefficient == 1 == len(monomial) else Polynomial(sums)
    return 0


def total(values: Iterable[Size]) -> Size:
    """`sum`, in time linear in the number of symbols."""
    return collect(term for value in values for term in terms_of(value).items())


def product(values: Iterable[Size]) -> Size:
    """`math.prod`, with the plain numbers multiplied first."""
    return math.prod(sorted(values, key=lambda value: isinstance(value, Expression)))


def call(function: Callable[..., int], *args: Any, rising: bool = False) -> Size:
    """`function(*args)`, now if the arguments are known and otherwise when they are."""
    if any(isinstance(arg, Expression) for arg in args):
        return Call(function, args, rising)
    return function(*args)


def resolve(value: Any) -> Any:
    return value.resolved() if isinstance(value, Expression) else value


def expand(value: Size) -> Size:
    """A resolved value with each symbol replaced by its definition, one level deep."""
    if not isinstance(value, Expression):
        return value
    return value.substitute(lambda s: s if s.definition is None else s.definition.resolved())


def never_negative(value: Size) -> bool:
    """Whether the form of a resolved value proves that it is at least 0."""
    return any(
        all(k >= 0 and all(type(f) is Symbol for f in m) for m, k in terms_of(form).items())
        for form in (value, expand(value))
    )
