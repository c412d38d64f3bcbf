"""Reductions, each in four parts: start a state, fold an element in, merge two states, finish.

A state is a tuple of real `Value`s, so a back end can keep one per lane, thread or block without
knowing what it means.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ndx.ops import arithmetic, comparison
from ndx.ops.value import INDEX, Complex, Emitter, Number, Value, cast, fma, part_dtype, select

State: TypeAlias = tuple[Value, ...]


def parts(x: Number) -> State:
    return (x.real, x.imag) if isinstance(x, Complex) else (x,)


def whole(state: State) -> Any:
    return Complex(*state) if len(state) == 2 else state[0]


def _constant(emitter: Emitter, number: Any, dtype: np.dtype) -> State:
    numbers = (number.real, number.imag) if dtype.kind == "c" else (number,)
    return tuple(emitter.constant(n, part_dtype(dtype)) for n in numbers)


def _working(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.float32) if dtype == np.float16 else dtype


def _extreme(sign: int) -> Callable[[np.dtype], Any]:
    def of(dtype: np.dtype) -> Any:
        if dtype.kind in "iu":
            return np.iinfo(dtype).max if sign > 0 else np.iinfo(dtype).min
        infinity = sign * np.inf
        return {"b": sign > 0, "f": infinity, "c": complex(infinity, infinity)}[dtype.kind]

    return of


@dataclass(frozen=True, eq=False, repr=False)
class Reducer:
    """Folds elements together with one scalar function."""

    name: str
    combine: Callable[[Any, Any], Any]
    identity: Callable[[np.dtype], Any]
    reference: Callable[..., Any]  # NumPy's form: (array, axis, keepdims=...)
    inexact: str = ""  # the kinds of operand whose bits depend on how the work is divided
    sequential: str = ""  # the kinds that match NumPy only if folded one by one, in order
    running: bool = False  # a scan: the result is the state after each element
    cost: int = 1

    def __repr__(self) -> str:
        return self.name

    def start(self, emitter: Emitter, dtype: np.dtype) -> State:
        return _constant(emitter, self.identity(_working(dtype)), _working(dtype))

    def fold(self, state: State, x: Number, index: Value) -> State:
        """Take in `x`, which is element number `index` of those reduced together."""
        return self.merge(state, parts(cast(x, _working(x.dtype))))

    def merge(self, earlier: State, later: State) -> State:
        return parts(self.combine(whole(earlier), whole(later)))

    def finish(self, state: State, count: Value, dtype: np.dtype) -> Number:
        """The result, as `dtype`, of a state that has taken in `count` elements."""
        return cast(whole(state), dtype)


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Reducer):
    """Rounds after every element and starts from the first, as `ufunc.accumulate` does."""

    def fold(self, state: State, x: Number, index: Value) -> State:
        wide = cast(x, _working(x.dtype))
        rounded = cast(cast(self.combine(whole(state), wide), x.dtype), wide.dtype)
        return parts(select(index == 0, wide, rounded))


@dataclass(frozen=True, eq=False, repr=False)
class Sum(Reducer):
    """A sum or a mean.

    Where NumPy sums pairwise, an `accurate` sum does better: single precision adds up in double,
    and double keeps each addition's rounding error beside the total (Knuth's TwoSum).
    """

    accurate: bool = False
    divides: bool = False

    def start(self, emitter: Emitter, dtype: np.dtype) -> State:
        if not self.accurate:
            return super().start(emitter, dtype)
        zeros = _constant(emitter, 0, np.promote_types(dtype, np.float64))
        return zeros * 2 if part_dtype(dtype) == np.float64 else zeros

    def fold(self, state: State, x: Number, index: Value) -> State:
        terms = tuple(cast(part, state[0].dtype) for part in parts(x))
        if len(state) == len(terms):
            return parts(self.combine(whole(state), whole(terms)))
        totals, errors = zip(*map(_two_sum, state, terms, state[len(terms) :]), strict=True)
        return totals + errors

    def merge(self, earlier: State, later: State) -> State:
        return tuple(map(self.combine, earlier, later))

    def finish(self, state: State, count: Value, dtype: np.dtype) -> Number:
        if self.divides:
            state = tuple(cast(part, np.float64) / cast(count, np.float64) for part in state)
        return cast(whole(state), dtype)


@dataclass(frozen=True, eq=False, repr=False)
class CompensatedSum(Sum):
    """An accurate sum of doubles: the state is the totals, then their errors."""

    def merge(self, earlier: State, later: State) -> State:
        n = len(earlier) // 2
        carried = map(self.combine, earlier[n:], later[n:])
        totals, errors = zip(*map(_two_sum, earlier, later, carried), strict=True)
        return totals + errors

    def finish(self, state: State, count: Value, dtype: np.dtype) -> Number:
        n = len(state) // 2
        results = []
        for total, error in zip(state[:n], state[n:], strict=True):
            if self.divides:  # rounded once, which makes it the best centre for a variance
                divisor = cast(count, np.float64)
                quotient = total / divisor
                total, error = quotient, (fma(-quotient, divisor, total) + error) / divisor
            # The error of a total that overflowed is NaN.
            results.append(select(error == error, total + error, total))
        return cast(whole(tuple(results)), dtype)


def _two_sum(total: Value, term: Value, error: Value) -> tuple[Value, Value]:
    new = total + term
    taken = new - total
    return new, error + ((total - (new - taken)) + (term - taken))


@dataclass(frozen=True, eq=False, repr=False)
class FloatExtreme(Reducer):
    """Keeps any NaN apart from the best number, so that a fold waits on just one instruction."""

    def start(self, emitter: Emitter, dtype: np.dtype) -> State:
        return super().start(emitter, dtype) * 2

    def fold(self, state: State, x: Number, index: Value) -> State:
        return self.merge(state, parts(cast(x, _working(x.dtype))) * 2)

    def merge(self, earlier: State, later: State) -> State:
        (best, nan), (x, other) = earlier, later
        return select(self.combine(x, best), x, best), select(other != other, other, nan)

    def finish(self, state: State, count: Value, dtype: np.dtype) -> Number:
        best, nan = state
        return cast(select(nan != nan, nan, best), dtype)


@dataclass(frozen=True, eq=False, repr=False)
class Position(Reducer):
    """Finds the first element that `combine` prefers to all others, or the first NaN."""

    def start(self, emitter: Emitter, dtype: np.dtype) -> State:
        return (*super().start(emitter, dtype), emitter.constant(0, INDEX))

    def _beats(self, x: Number, best: Number) -> Value:
        isnan = comparison.isnan
        return self.combine(x, best) | (isnan(x) & ~isnan(best))

    def fold(self, state: State, x: Number, index: Value) -> State:
        x = cast(x, _working(x.dtype))
        wins = self._beats(x, whole(state[:-1]))
        return tuple(select(wins, *pair) for pair in zip((*parts(x), index), state, strict=True))

    def merge(self, earlier: State, later: State) -> State:
        x, y = whole(earlier[:-1]), whole(later[:-1])
        wins = self._beats(y, x) | (~self._beats(x, y) & (later[-1] < earlier[-1]))
        return tuple(select(wins, *pair) for pair in zip(later, earlier, strict=True))

    def finish(self, state: State, count: Value, dtype: np.dtype) -> Number:
        return cast(state[-1], dtype)


def _sums(name: str, divides: bool) -> tuple[Sum, Sum, Sum]:
    common: dict[str, Any] = {
        "combine": arithmetic.add, "identity": lambda dtype: 0, "reference": np.add.reduce,
        "inexact": "fc", "divides": divides,
    }  # fmt: skip
    return (
        Sum(name, **common),
        Sum(f"wide_{name}", accurate=True, **common),
        CompensatedSum(f"compensated_{name}", accurate=True, **common),
    )


_SUMS = {"sum": _sums("sum", divides=False), "mean": _sums("mean", divides=True)}


def summation(name: str, dtype: np.dtype, pairwise: bool) -> Sum:
    """The reducer for a "sum" or "mean" that NumPy would, or would not, add up pairwise."""
    plain, wide, compensated = _SUMS[name]
    if dtype.kind not in "fc" or not pairwise:
        return plain
    return compensated if part_dtype(dtype) == np.float64 else wide


def _nan_or(otherwise: Callable[[np.dtype], Any]) -> Callable[[np.dtype], Any]:
    nans = {"f": np.nan, "c": complex(np.nan, np.nan)}
    return lambda dtype: nans[dtype.kind] if dtype.kind in nans else otherwise(dtype)


_lowest, _highest = _extreme(-1), _extreme(1)

# A float extreme is inexact in one bit only: the sign of a zero that ties with the other zero.
# A complex one is the first of the NaNs, which differ in their other part.
REDUCERS = {
    reducer.name: reducer
    for reducer in (
        Reducer("prod", arithmetic.multiply, lambda _: 1, np.multiply.reduce, "fc", "fc"),
        Reducer("max", comparison.maximum, _lowest, np.maximum.reduce, "fc", "c"),
        Reducer("min", comparison.minimum, _highest, np.minimum.reduce, "fc", "c"),
        Reducer("nanmax", comparison.fmax, _nan_or(_lowest), np.fmax.reduce, "fc", "c"),
        Reducer("nanmin", comparison.fmin, _nan_or(_highest), np.fmin.reduce, "fc", "c"),
        Reducer("any", operator.or_, lambda _: False, np.logical_or.reduce),
        Reducer("all", operator.and_, lambda _: True, np.logical_and.reduce),
        Position("argmax", comparison.greater, _lowest, np.argmax),
        Position("argmin", comparison.less, _highest, np.argmin),
        Scan("cumsum", arithmetic.add, lambda _: 0, np.add.accumulate, "", "biufc", True),
        Scan(
            "cumprod", arithmetic.multiply, lambda _: 1, np.multiply.accumulate, "c", "biufc", True
        ),
    )
}
FLOAT_REDUCERS = REDUCERS | {
    "max": FloatExtreme("float_max", operator.gt, _lowest, np.maximum.reduce, "f"),
    "min": FloatExtreme("float_min", operator.lt, _highest, np.minimum.reduce, "f"),
}
