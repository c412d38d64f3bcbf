"""Logarithms and inverse hyperbolic functions.

With `x = m * 2**k`, `f = m - 1` and `s = f / (m + 1)`, `log(m) = 2 atanh(s)`: a short series.
"""

import math
from typing import NamedTuple

import numpy as np

from ndx.ops.coefficients import LN_2, LOG, LOG2_E, LOG10_2, LOG10_E, Table
from ndx.ops.exponential import long_exp
from ndx.ops.floats import (
    copysign,
    exact_sum,
    fraction_bits,
    is_irregular,
    numbers,
    polynomial,
    scale,
    split,
    two_to,
)
from ndx.ops.long import Long
from ndx.ops.operation import elementwise
from ndx.ops.value import Value, fma, primitive, rarely, select


class Base(NamedTuple):
    log_of_e: Table
    log_of_2: Table | None  # None for 1


BINARY, DECIMAL = Base(LOG2_E, None), Base(LOG10_E, LOG10_2)


def _with_special_values(x: Value, result: Value) -> Value:
    def special() -> Value:
        positive = select(x < np.inf, result, x)
        return select(x > 0, positive, select(x == 0, x.like(-np.inf), np.nan))

    return rarely(is_irregular(x), special, result)


def log_plus(
    x: Value, growth: Value | None = None, doublings: Value | None = None, base: Base | None = None
) -> Value:
    """The logarithm of `x * (1 + growth) * 2**doublings`, for a `growth` of a rounding error."""
    m, k = split(x)
    k = k if doublings is None else k + doublings
    f = m - 1
    s = f / (m + 1)
    z = s * s
    t = fma(z, polynomial(LOG, z), -f)  # log(m) = f + s * t, of which the larger term is exact
    if base is None:
        high, low = numbers(LN_2, x)
        rest = k * low if growth is None else fma(k, low, growth)
        return _with_special_values(x, fma(k, high, f + fma(s, t, rest)))
    high, low = numbers(base.log_of_e, x)
    rest = fma(s * high, t, f * low if growth is None else fma(growth, high, f * low))
    if base.log_of_2:
        whole, fraction = numbers(base.log_of_2, x)
        k, rest = k * whole, fma(k, fraction, rest)
    return _with_special_values(x, k + fma(f, high, rest))


@elementwise(np.log, cost=19, inexact="f")
def log(x: Value) -> Value:
    return log_plus(x)


@elementwise(np.log2, cost=19, inexact="f")
def log2(x: Value) -> Value:
    return log_plus(x, base=BINARY)


@elementwise(np.log10, cost=22, inexact="f")
def log10(x: Value) -> Value:
    return log_plus(x, base=DECIMAL)


@elementwise(np.log1p, cost=25, inexact="f")
def log1p(x: Value) -> Value:
    u = 1 + x
    return select(u == 1, x, log_plus(u, (x - (u - 1)) / u))


def _log_of_sum(x: Value, y: Value, binary: bool) -> Value:
    """The larger operand plus the logarithm of 1 plus the ratio of the two powers."""
    larger = select(x > y, x, y)
    gap = Long.sum(select(x > y, y, x), -larger)
    if binary:
        gap *= Long.sum(*map(x.like, numbers(LN_2, x)))
    head, tail, n = long_exp(gap.head)
    head, tail = exact_sum(head, fma(gap.tail, head + tail, tail))
    ratio = scale(head, n, head * two_to(n))
    u, lost = exact_sum(x.like(1), ratio)
    excess = log_plus(u, fma(tail, two_to(n), lost) / u, base=BINARY if binary else None)
    log_of_e = math.log2(math.e) if binary else 1
    excess = select(u == 1, ratio * log_of_e, excess)
    return larger + select(x == y, math.log(2) * log_of_e, excess)


@elementwise(np.logaddexp, cost=91, inexact="f")
def logaddexp(x: Value, y: Value) -> Value:
    return _log_of_sum(x, y, binary=False)


@elementwise(np.logaddexp2, cost=92, inexact="f")
def logaddexp2(x: Value, y: Value) -> Value:
    return _log_of_sum(x, y, binary=True)


def _log_of_root_sum(a: Value, one: int) -> Value:
    """`log(a + sqrt(a * a + one))`, with the rounding errors of the root and the sum put back."""
    square = fma(a, a, one)
    root = primitive("sqrt", square)
    if one > 0:
        (u, error), residual = exact_sum(root, a), fma(a, a, fma(-root, root, 1))
    else:
        (u, error), residual = exact_sum(a, root), fma(-root, root, square)
    small = fma(residual, 0.5, error * root) / (root * u)
    huge = a > 2.0 ** (fraction_bits(a) // 2 + 2)  # the sum is 2 a, and the square may overflow
    return log_plus(select(huge, a, u), select(huge, 0, small), select(huge, a.like(1), 0))


def _is_its_own_series(a: Value) -> Value:
    """Whether the cubic term of an odd function is lost in rounding."""
    return a < 2.0 ** -(fraction_bits(a) // 2 + 1)


@elementwise(np.arcsinh, cost=52, inexact="f")
def arcsinh(x: Value) -> Value:
    a = abs(x)
    return copysign(select(_is_its_own_series(a), a, _log_of_root_sum(a, 1)), x)


@elementwise(np.arccosh, cost=52, inexact="f")
def arccosh(x: Value) -> Value:
    return select(x > 1, _log_of_root_sum(x, -1), select(x == 1, x.like(0), np.nan))


@elementwise(np.arctanh, cost=45, inexact="f")
def arctanh(x: Value) -> Value:
    a = abs(x)
    (above, above_error), (below, below_error) = exact_sum(a.like(1), a), exact_sum(a.like(1), -a)
    u = above / below
    residual = fma(-u, below_error, fma(-u, below, above) + above_error)
    return copysign(select(_is_its_own_series(a), a, 0.5 * log_plus(u, residual / above)), x)
