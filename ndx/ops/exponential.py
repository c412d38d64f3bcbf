"""Exponentials and hyperbolic functions, from `exp(x) = 2**n * exp(r)` with `|r| <= ln(2) / 2`."""

import math

import numpy as np

from ndx.ops.coefficients import EXP, EXP2, LN_2, SINH, TANH
from ndx.ops.floats import (
    Pair,
    at_least,
    at_most,
    copysign,
    fraction_bits,
    nearest_exponent,
    numbers,
    polynomial,
    scale,
    two_to,
)
from ndx.ops.operation import elementwise
from ndx.ops.value import Value, fma, select


def exp_of_sum(exact: Value, rest: Value) -> Pair:
    """`exp(r)` to a few more bits than a float has, for `r = exact + rest`."""
    r = exact + rest
    head = 1 + r
    return head, fma(r * r, polynomial(EXP, r), ((1 - head) + exact) + rest)


def long_exp(x: Value) -> tuple[Value, Value, Value]:
    """`head`, `tail` and `n` such that `exp(x) = (head + tail) * 2**n`."""
    n, _ = nearest_exponent(x, 1 / math.log(2))
    high, low = numbers(LN_2, x)
    return *exp_of_sum(fma(n, -high, x), n * -low), n


@elementwise(np.exp, cost=19, inexact="f")
def exp(x: Value) -> Value:
    n, power = nearest_exponent(x, 1 / math.log(2))
    high, low = numbers(LN_2, x)
    r = fma(n, -low, fma(n, -high, x))
    p = fma(r * r, polynomial(EXP, r), r)
    return scale(1 + p, n, fma(power, p, power))


@elementwise(np.exp2, cost=13, inexact="f")
def exp2(x: Value) -> Value:
    n, power = nearest_exponent(x, 1)
    r = x - n
    rest = fma(r, polynomial(EXP2, r, careful=1), 1)
    return scale(rest, n, rest * power)


@elementwise(np.expm1, cost=22, inexact="f")
def expm1(x: Value) -> Value:
    head, tail, n = long_exp(at_least(x, -fraction_bits(x)))  # where the result has long been -1
    power = two_to(n)
    return scale(head + tail, n, copysign(fma(power, tail, fma(power, head, -1)), x))


def _half_exp(x: Value) -> Value:
    """`exp(x) / 2`, which overflows later than `exp(x)` does."""
    head, tail, n = long_exp(x)
    return scale(head + tail, n - 1, (head + tail) * two_to(n - 1))


@elementwise(np.cosh, cost=24, inexact="f")
def cosh(x: Value) -> Value:
    half = _half_exp(abs(x))
    return half + 0.25 / half


@elementwise(np.sinh, cost=34, inexact="f")
def sinh(x: Value) -> Value:
    a, z = abs(x), x * x
    half = _half_exp(a)
    return copysign(select(a < 1, fma(a * z, polynomial(SINH, z), a), half - 0.25 / half), x)


@elementwise(np.tanh, cost=26, inexact="f")
def tanh(x: Value) -> Value:
    """The addition formula for `n * ln(2) / 2 + r`, as a small correction to `1 - 2**-n`."""
    a = at_most(abs(x), fraction_bits(x))  # where the result has long been 1
    minus_n, u = nearest_exponent(fma(a, -2 / math.log(2), 0.499), 1)  # r >= 0 cancels nothing
    r = fma(minus_n, math.log(2) / 2, a)
    z = r * r
    t = fma(r * z, polynomial(TANH, z), r)
    base = 1 - u
    return copysign(fma(u, fma(t, 3 - u, -base) / fma(t, base, 1 + u), base), x)
