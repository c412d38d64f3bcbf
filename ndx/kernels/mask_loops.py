"""The `@njit` loops behind `x[mask]`, which branch once for 64 flags, not for each.

A unit of work is a block of the mask. The arguments are the addresses of the mask, of where each
block's chosen items start, of the whole array and of the chosen items; then the mask's size,
whether to copy into the whole array rather than out of it, and the bytes in an item.
"""

from contextvars import ContextVar
from typing import Any

from llvmlite import ir

from ndx.kernels.emitter import CPUEmitter
from ndx.kernels.intrinsics import emitted, least, words_at
from ndx.kernels.masks import BLOCK
from ndx.kernels.memory import Memory, Window
from ndx.ops.value import BOOL, INDEX, Value, primitive

ITEMSIZE: ContextVar[int] = ContextVar("the bytes in an item, or 0 for any number")
FLAGS = 64  # that are counted at once


def _bits(memory: Memory, mask: Value, size: Value) -> Value:
    """A vector of flags as the bits of a word. Those from `size` on are not read."""
    window = Window(memory, size.like(0), size)
    step, b = size.like(1), memory.builder

    def some() -> list[ir.Value]:
        loaded = memory.load_some(mask, step, 1, BOOL, window)
        return [b.select(window.mask().ir, loaded, loaded.type(None))]

    (raw,) = window.either(lambda: [memory.load(mask, step, 1, BOOL)], some)
    bits = b.bitcast(memory.decode(raw, BOOL).ir, ir.IntType(FLAGS))  # type: ignore[union-attr]
    return Value(memory.emitter, INDEX, bits)


@emitted
def flags_at(emitter: CPUEmitter, mask: Value, size: Value) -> Value:
    return _bits(Memory(emitter, FLAGS), mask, size)


@emitted
def ones_in(emitter: CPUEmitter, bits: Value) -> Value:
    return primitive("ctpop", bits)


@emitted
def item_bytes(emitter: CPUEmitter, width: Value) -> Value:
    return width.like(ITEMSIZE.get() or width)


@emitted
def move(emitter: CPUEmitter, target: Value, source: Value, size: Value) -> None:
    b = emitter.builder
    pointers = [b.inttoptr(each.ir, ir.IntType(8).as_pointer()) for each in (target, source)]
    emitter.call("llvm.memcpy.p0.p0.i64", ir.VoidType(), [*pointers, size.ir, ir.IntType(1)(0)])


def count(frame: Any, arguments: Any, first: int, last: int) -> None:
    mask, starts, size = arguments[0], words_at(arguments[1]), arguments[4]
    while first < last:
        i, stop, total = first * BLOCK, least((first + 1) * BLOCK, size), 0
        while i < stop:
            total += ones_in(flags_at(mask + i, stop - i))
            i += FLAGS
        first += 1
        starts[first] = total


def transfer(frame: Any, arguments: Any, first: int, last: int) -> None:
    mask, starts, whole, chosen = arguments[0], words_at(arguments[1]), arguments[2], arguments[3]
    i, stop = first * BLOCK, least(last * BLOCK, arguments[4])
    k, end, inwards, width = starts[first], starts[last], arguments[5], item_bytes(arguments[6])
    while i < stop:
        bits = flags_at(mask + i, stop - i)
        # Another thread may have changed the mask since it was counted.
        done = least(k + ones_in(bits), end)
        if done - k == FLAGS:
            here, there = whole + i * width, chosen + k * width
            move(here if inwards else there, there if inwards else here, FLAGS * width)
            k = done
        while k < done:
            here, there = whole + (i + ones_in(~bits & bits - 1)) * width, chosen + k * width
            move(here if inwards else there, there if inwards else here, width)
            bits, k = bits & bits - 1, k + 1
        i += FLAGS
