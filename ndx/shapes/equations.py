"""Equations between sizes.

`equate` draws the conclusions that are certain and keeps nothing for later: the rule that stated
the equation runs again when more is known.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable

from .partial import Size
from .symbolic import Call, Expression, Monomial, Symbol, collect, expand, resolve, terms_of

# Definitions are substituted into later equations, so long ones would make solving quadratic.
MAX_DEFINITION_SYMBOLS = 8
ALL_SIZES = range(2**62)


def equate(
    left: Size, right: Size, problem: str, nonzero: Callable[[Expression], bool] | None = None
) -> None:
    """Make two sizes equal, or raise ValueError with `problem.format(left, right)`.

    A factor of both sides is cancelled if `nonzero` accepts it.
    """
    left, right = resolve(left), resolve(right)
    if left == right:
        return
    if type(left) in (int, Symbol) and type(right) in (int, Symbol):
        possible = _unify(left, right)
    else:
        possible = _solve(_difference(left, right, nonzero))
        sides = resolve(left), resolve(right)
        expanded = expand(sides[0]), expand(sides[1])
        if possible and expanded != sides:
            possible = _solve(_difference(*expanded, nonzero))
    if not possible:
        raise ValueError(problem.format(left, right))


def _unify(left: Size, right: Size) -> bool:
    if type(left) is not Symbol:
        left, right = right, left
    if type(left) is not Symbol or left is right:
        return left == right
    if type(right) is Symbol:
        right, left = sorted((left, right), key=_precedence)
        if right.definition is None:
            right.definition = left.definition
    elif right < 0:
        return False
    left.binding = right
    left.solver.wake(left)
    return True


def _precedence(symbol: Symbol) -> tuple[int, ...]:
    """Which of two equal symbols remains: the first name, or the one with more rules to rerun."""
    return (0, symbol.serial) if symbol.name else (1, -len(symbol.watchers), symbol.serial)


def _difference(left: Size, right: Size, nonzero: Callable[[Expression], bool] | None) -> Size:
    terms = [*terms_of(left).items(), *((m, -k) for m, k in terms_of(right).items())]
    for factor in filter(nonzero, terms[0][0]) if nonzero else ():
        if all(factor in monomial for monomial, _ in terms):
            terms = [(m[: m.index(factor)] + m[m.index(factor) + 1 :], k) for m, k in terms]
    return collect(terms)


def _solve(zero: Size) -> bool:
    """Conclude what follows from `zero == 0`, and say whether that is possible at all."""
    if not isinstance(zero, Expression):
        return zero == 0
    terms = dict(zero.terms)
    constant = terms.pop((), 0)
    divisor = math.gcd(*terms.values())
    if constant % divisor:
        return False
    if len(terms) == 1:
        [(monomial, coefficient)] = terms.items()
        return _solve_product(monomial, -constant // coefficient)
    signs = {coefficient > 0 for coefficient in terms.values()}
    if len(signs) == 1 and all(type(factor) is Symbol for m in terms for factor in m):
        # Sizes are never negative, so terms of one sign cannot offset each other.
        if constant:
            return (constant > 0) not in signs
        return all(_solve_product(monomial, 0) for monomial in terms)
    lone = [m[0] for m, k in terms.items() if len(m) == 1 and abs(k) == divisor]
    newest = max((s for s in lone if type(s) is Symbol), key=lambda s: s.serial, default=None)
    if newest is None:
        return True
    scale = -terms[newest,]
    return _define(
        newest, collect((m, k // scale) for m, k in zero.terms.items() if m != (newest,))
    )


def _solve_product(factors: Monomial, value: int) -> bool:
    first = factors[0]
    if type(first) is Call and len(factors) == 1:
        return _invert(first, value)
    if any(type(factor) is not Symbol for factor in factors):
        return True
    if value < 0:
        return False
    if value == 1:
        return all(_unify(factor.resolved(), 1) for factor in factors)
    if len(set(factors)) > 1:
        return True
    root = value if len(factors) == 1 else round(value ** (1 / len(factors)))
    return root ** len(factors) == value and _unify(first.resolved(), root)


def _invert(pending: Call, value: int) -> bool:
    """Find the first argument of a rising function, if only one gives `value`."""
    size, *others = pending.args
    if not pending.rising or list(pending.symbols()) != [size]:
        return True
    first, end = (
        search(ALL_SIZES, value, key=lambda n: pending.function(n, *others))
        for search in (bisect_left, bisect_right)
    )
    return _unify(size, first) if end - first == 1 else end > first


def _define(symbol: Symbol, value: Expression) -> bool:
    """Note that `symbol == value`, so that another symbol with that value is found equal."""
    if type(value) is Symbol:
        return _unify(symbol, value)
    if symbol.definition is None:
        parts = list(value.symbols())
        if len(parts) <= MAX_DEFINITION_SYMBOLS and symbol not in parts:
            symbol.definition = _flattened(value, symbol)
    return _unify(symbol, symbol.solver.defined.setdefault(value, symbol).resolved())


def _flattened(value: Expression, symbol: Symbol) -> Expression | None:
    """A polynomial in the oldest symbols that keep it short. Calls would nest without end."""
    for form in expand(value), value:
        factors = [factor for monomial in terms_of(form) for factor in monomial]
        plain = all(type(factor) is Symbol and factor is not symbol for factor in factors)
        if plain and 0 < len(factors) <= MAX_DEFINITION_SYMBOLS:
            return form
    return None
