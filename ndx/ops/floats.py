"""What the vector math is built from: a float's bits, exact sums and products, polynomials.

Everything here serves float32 and float64 alike. Whole numbers cross between floats and integers
by addition, not by conversion, because only AVX-512 converts vectors of 64-bit integers on x86.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ndx.ops.coefficients import Table
from ndx.ops.value import Operand, Value, bitcast, fma, primitive, rarely, select

Pair: TypeAlias = tuple[Value, Value]  # a head and a smaller tail, whose sum is not rounded


def fraction_bits(x: Value) -> int:
    return int(np.finfo(x.dtype).nmant)


def largest_exponent(x: Value) -> int:
    return int(np.finfo(x.dtype).maxexp) - 1


def numbers(table: Table, x: Value) -> tuple[float, ...]:
    """A table's entry for the precision of `x`."""
    return table[x.dtype.itemsize]


def unsigned(x: Value) -> Value:
    return bitcast(x, f"u{x.dtype.itemsize}")


def signed(x: Value) -> Value:
    return bitcast(x, f"i{x.dtype.itemsize}")


def copysign(x: Operand, sign: Value) -> Value:
    return primitive("copysign", x, sign)


def flip_sign(x: Value, by: Value) -> Value:
    """Negate `x` where the top bit of `by` is set."""
    top = 1 << (8 * x.dtype.itemsize - 1)
    return bitcast(unsigned(x) ^ (unsigned(by) & top), x.dtype)


def at_most(x: Value, limit: float) -> Value:
    """The minimum, which keeps a NaN."""
    return select(x > limit, limit, x)


def at_least(x: Value, limit: float) -> Value:
    return select(x < limit, limit, x)


def _shifter(x: Value) -> Value:
    """The number whose last place is 1. A sum with it has the addend, rounded, in its low bits."""
    return x.like(1.5 * 2.0 ** fraction_bits(x))


def rounded_product(x: Value, y: Operand) -> tuple[Value, Value]:
    """The whole number nearest to `x * y`, and an integer that has the same low bits."""
    shifted = fma(x, y, _shifter(x))
    return shifted - _shifter(x), unsigned(shifted)


def to_integer(n: Value) -> Value:
    """Round to a signed integer of the same size. `|n|` is below a quarter of `2**precision`."""
    return signed(n + _shifter(n)) - signed(_shifter(n))


def to_float(n: Value) -> Value:
    """The reverse of `to_integer`."""
    shifter = _shifter(bitcast(n, f"f{n.dtype.itemsize}"))
    return bitcast(signed(n) + signed(shifter), shifter.dtype) - shifter


def nearest_exponent(x: Value, y: Operand) -> tuple[Value, Value]:
    """The whole number `n` nearest to `x * y`, and `2**n` if that is a normal number."""
    shifter = _shifter(x) + largest_exponent(x)
    shifted = fma(x, y, shifter)
    return shifted - shifter, bitcast(unsigned(shifted) << fraction_bits(x), x.dtype)


def two_to(n: Value) -> Value:
    return nearest_exponent(n, 1)[1]


def scale(x: Value, n: Value, usual: Value) -> Value:
    """`x * 2**n` for `x` between 1/2 and 2. It is `usual` unless `2**n` is nearly out of range.

    If `n` is far out of range, `x` is ignored.
    """

    def in_two_steps() -> Value:
        limit = largest_exponent(x) + fraction_bits(x) + 2
        half, factor = nearest_exponent(n, 0.5)
        return select(n > limit, np.inf, select(n < -limit, 0, x * factor * two_to(n - half)))

    return rarely(abs(n) > largest_exponent(x) - 2, in_two_steps, usual)


def is_irregular(x: Value) -> Value:
    """Whether `x` is anything but a positive normal number."""
    least, beyond = (unsigned(x.like(end)) for end in (np.finfo(x.dtype).tiny, np.inf))
    return unsigned(x) - least >= beyond - least


def split(x: Value, start: float = 0.5**0.5) -> tuple[Value, Value]:
    """`m` from `start` up to `2 * start` and `k`, such that `|x| = m * 2**k`, if it has them."""
    places, bias = fraction_bits(x), largest_exponent(x)

    def of_normal(x: Value) -> tuple[Value, Value]:
        first = unsigned(x.like(start))
        bits = unsigned(x) + (unsigned(x.like(1)) - first)
        m = bitcast((bits & ((1 << places) - 1)) + first, x.dtype)
        return m, bitcast((bits >> places) | unsigned(_shifter(x)), x.dtype) - (_shifter(x) + bias)

    def of_any() -> tuple[Value, Value]:
        subnormal = abs(x) < np.finfo(x.dtype).tiny
        m, k = of_normal(abs(select(subnormal, x * 2.0**places, x)))
        return m, select(subnormal, k - places, k)

    return rarely(is_irregular(x), of_any, of_normal(x))


def exact_sum(large: Value, small: Value) -> Pair:
    """Dekker's sum. `large` is zero or has at least the exponent of `small`."""
    head = large + small
    return head, (large - head) + small


def any_sum(x: Value, y: Value) -> Pair:
    """Knuth's sum: exact whichever is larger."""
    head = x + y
    taken = head - x
    return head, (x - (head - taken)) + (y - taken)


def exact_product(x: Value, y: Operand) -> Pair:
    head = x * y
    return head, fma(x, y, -head)


def polynomial(table: Table, x: Value, careful: int = 0) -> Value:
    """Estrin's scheme, whose steps overlap; then Horner's, for the `careful` lowest terms."""
    coefficients = [x.like(c) for c in numbers(table, x)]
    result = _estrin(coefficients[careful:], x)
    for c in reversed(coefficients[:careful]):
        result = fma(result, x, c)
    return result


def _estrin(terms: Sequence[Value], x: Value) -> Value:
    if len(terms) <= 3:  # as few steps in a row, and no square
        return terms[0] if len(terms) == 1 else fma(_estrin(terms[1:], x), x, terms[0])
    return _estrin([_estrin(terms[i : i + 2], x) for i in range(0, len(terms), 2)], x * x)
