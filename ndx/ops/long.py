"""Double-length arithmetic, for formulas with too many steps to round after each one."""

from __future__ import annotations

from ndx.ops.floats import any_sum, exact_product, exact_sum
from ndx.ops.value import Value, fma, primitive, select


class Long:
    """The finite number `head + tail`, where `tail` is about a rounding error of `head`."""

    def __init__(self, head: Value, tail: Value) -> None:
        self.head, self.tail = head, tail

    @staticmethod
    def sum(x: Value, y: Value) -> Long:
        return Long(*any_sum(x, y))

    @staticmethod
    def product(x: Value, y: Value) -> Long:
        return Long(*exact_product(x, y))

    @staticmethod
    def exactly(x: Value) -> Long:
        return Long(x, x.like(0))

    def rounded(self) -> Value:
        return select(self.tail == 0, self.head, self.head + self.tail)  # a zero keeps its sign

    def where(self, condition: Value, otherwise: Long) -> Long:
        head = select(condition, self.head, otherwise.head)
        return Long(head, select(condition, self.tail, otherwise.tail))

    def scaled(self, power_of_two: Value | float) -> Long:
        return Long(self.head * power_of_two, self.tail * power_of_two)

    def __add__(self, other: Long) -> Long:
        head, error = any_sum(self.head, other.head)
        return Long(*exact_sum(head, error + (self.tail + other.tail)))

    def __sub__(self, other: Long) -> Long:
        return self + other.scaled(-1)

    def __mul__(self, other: Long) -> Long:
        head, error = exact_product(self.head, other.head)
        return Long(head, fma(self.head, other.tail, fma(self.tail, other.head, error)))

    def __truediv__(self, other: Long) -> Long:
        head = self.head / other.head
        residual = fma(-head, other.tail, fma(-head, other.head, self.head) + self.tail)
        return Long(head, residual / other.head)

    def sqrt(self) -> Long:
        head = primitive("sqrt", self.head)
        residual = fma(-head, head, self.head) + self.tail
        return Long(head, select(head == 0, 0, residual / (head + head)))
