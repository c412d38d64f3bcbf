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
    numbers,
    polynomial,
    rounded_product,
    scale,
    scale_normal,
)
from ndx.ops.operation import elementwise
from ndx.ops.value import Value, fma, primitive, select


def _reduce(x: Value) -> tuple[Value, Value]:
    """`exp(r)` and `n`."""
    n, _ = rounded_product(x, 1 / math.log(2))
    high, low = numbers(LN_2, x)
    r = fma(n, -low, fma(n, -high, x))
    return 1 + fma(r * r, polynomial(EXP, r), r), n


def exp_of_sum(exact: Value, rest: Value) -> Pair:
    """`exp(r)` to a few more bits than a float has, for `r = exact + rest`."""
    r = exact + rest
    head = 1 + r
    return head, fma(r * r, polynomial(EXP, r), ((1 - head) + exact) + rest)


def long_exp(x: Value) -> tuple[Value, Value, Value]:
    """`head`, `tail` and `n` such that `exp(x) = (head + tail) * 2**n`."""
    n, _ = rounded_product(x, 1 / math.log(2))
    high, low = numbers(LN_2, x)
    return *exp_of_sum(fma(n, -high, x), n * -low), n


@elementwise(np.exp, cost=20, inexact="f")
def exp(x: Value) -> Value:
    return scale(*_reduce(x))


@elementwise(np.exp2, cost=18, inexact="f")
def exp2(x: Value) -> Value:
    n = primitive("rint", x)
    r = x - n
    return scale(fma(r, polynomial(EXP2, r, careful=1), 1), n)


@elementwise(np.expm1, cost=28, inexact="f")
def expm1(x: Value) -> Value:
    negligible = fraction_bits(x)  # beyond this argument, one of the two terms is
    head, tail, n = long_exp(at_least(x, -negligible))
    power = scale_normal(x.like(1), n)
    result = copysign(fma(power, tail, fma(power, head, -1)), x)
    return select(x < negligible, result, scale(head + tail, n))


def _half_exp(x: Value) -> Value:
    """`exp(x) / 2`, which overflows later than `exp(x)` does."""
    head, tail, n = long_exp(x)
    return scale(head + tail, n - 1)


@elementwise(np.cosh, cost=28, inexact="f")
def cosh(x: Value) -> Value:
    half = _half_exp(abs(x))
    return half + 0.25 / half


@elementwise(np.sinh, cost=38, inexact="f")
def sinh(x: Value) -> Value:
    a, z = abs(x), x * x
    half = _half_exp(a)
    return copysign(select(a < 1, fma(a * z, polynomial(SINH, z), a), half - 0.25 / half), x)


@elementwise(np.tanh, cost=36, inexact="f")
def tanh(x: Value) -> Value:
    a = at_most(abs(x), fraction_bits(x))  # where the result has long been 1
    z = a * a
    near_zero = fma(a * z, polynomial(TANH, z), a)
    return copysign(select(a > 0.625, 1 - 2 / (scale_normal(*_reduce(a + a)) + 1), near_zero), x)
