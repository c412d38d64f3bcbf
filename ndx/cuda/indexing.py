"""How a thread turns a flat index into each operand's byte offset.

A kernel is compiled for the *form* of its axes, which says of every stride only whether it is zero,
one element or something else. The numbers themselves are parameters of the launch.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ndx.engine.program import Axis
from ndx.ops.value import Value, bitcast, cast

if TYPE_CHECKING:
    from ndx.cuda.emitter import CUDAEmitter

ZERO, UNIT, OTHER = "0", "1", "n"
Form: TypeAlias = tuple[str, ...]  # from the innermost axis outwards, a letter for each operand


def describe(axes: Sequence[Axis], itemsizes: Sequence[int], bits: int) -> tuple[Form, list[int]]:
    """The form of `axes`, and the parameters that `Indexer` reads."""
    form, words = [], []
    for number, (size, strides) in reversed(list(enumerate(axes))):
        pairs = list(zip(strides, itemsizes, strict=True))
        form.append("".join({0: ZERO, unit: UNIT}.get(stride, OTHER) for stride, unit in pairs))
        words += [stride for stride, unit in pairs if stride not in (0, unit)]
        if number:
            words += [size, *reciprocal(size, bits)]
    return tuple(form), words


def reciprocal(divisor: int, bits: int) -> tuple[int, int]:
    """Granlund and Montgomery's multiplier, as a signed word, and shift. GPUs have no divider."""
    shift = (divisor - 1).bit_length()
    multiplier = (((1 << shift) - divisor) << bits) // divisor + 1
    return multiplier - (multiplier >> 63 << 64), shift


class Indexer:
    """The axes of one form, inside a kernel that counts in `dtype`."""

    def __init__(
        self,
        emitter: CUDAEmitter,
        form: Form,
        itemsizes: Sequence[int],
        dtype: np.dtype,
        words: Iterator[Value],
    ) -> None:
        def stride(letter: str, itemsize: int) -> Value:
            if letter == OTHER:
                return cast(next(words), dtype)
            return emitter.constant(itemsize if letter == UNIT else 0, dtype)

        self.emitter, self.dtype, self.operands = emitter, dtype, len(itemsizes)
        self.strides: list[list[Value]] = []
        self.divisors: list[list[Value]] = []  # of all axes but the outermost
        for number, letters in enumerate(form, 1):
            self.strides.append(list(map(stride, letters, itemsizes)))
            if number < len(form):
                self.divisors.append([cast(next(words), f"u{dtype.itemsize}") for _ in range(3)])

    def offsets(self, index: Value) -> list[Value]:
        """Each operand's distance in bytes from its first element to element `index`."""
        rest, places = cast(index, f"u{self.dtype.itemsize}"), []
        for size, multiplier, shift in self.divisors:
            quotient = (self.emitter.high_product(rest, multiplier) + rest) >> shift
            places.append(rest - quotient * size)
            rest = quotient
        offsets = [self.emitter.constant(0, self.dtype)] * self.operands
        for place, strides in zip([*places, rest], self.strides, strict=False):
            place = bitcast(place, self.dtype)
            offsets = [at + place * stride for at, stride in zip(offsets, strides, strict=True)]
        return offsets
