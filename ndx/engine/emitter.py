"""Turns the calls of scalar functions into LLVM instructions inside a Numba kernel.

A value is a scalar or a vector, and a scalar is spread over the lanes when the two meet, so what
is the same in every lane is computed once. Each back end subclasses this for what differs.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir

from ndx.ops.value import BOOL, V, Value, bitcast, cast, select

I32, I64 = ir.IntType(32), ir.IntType(64)

_INSTRUCTIONS = {  # name: the builder's method for (floats, signed, unsigned and bool)
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "div": ("fdiv", "sdiv", "udiv"),
    "rem": ("", "srem", "urem"),
    "and": ("", "and_", "and_"),
    "or": ("", "or_", "or_"),
    "xor": ("", "xor", "xor"),
    "shl": ("", "shl", "shl"),
    "shr": ("", "ashr", "lshr"),
}


def element_type(dtype: np.dtype) -> ir.Type:
    """How a register holds one element. A float16 is held as its bits."""
    if dtype.kind == "f" and dtype.itemsize > 2:
        return ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    return ir.IntType(1 if dtype == BOOL else 8 * dtype.itemsize)


def lanes_of(*values: Value) -> int:
    """The lanes of the widest value; 0 if all are scalars."""
    return max(getattr(value.ir.type, "count", 0) for value in values)


def widen(element: ir.Type, lanes: int) -> ir.Type:
    return ir.VectorType(element, lanes) if lanes else element


class Variable:
    """A value that may be assigned in branches and loops. LLVM keeps it in a register."""

    def __init__(self, emitter: "LLVMEmitter", dtype: np.dtype, lanes: int = 0) -> None:
        self.emitter, self.dtype, self.lanes = emitter, dtype, lanes
        self.slot = emitter.stack(widen(element_type(dtype), lanes))

    def get(self) -> Value:
        return Value(self.emitter, self.dtype, self.emitter.builder.load(self.slot))

    def set(self, value: Value) -> None:
        self.emitter.builder.store(self.emitter.spread(value, self.lanes).ir, self.slot)


class LLVMEmitter(ABC):
    """The part of `ndx.ops.value.Emitter` that is the same on every device."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder
        self.lanes_in_use: Callable[[], Value] | None = None  # the others hold no real element

    @abstractmethod
    def primitive(self, name: str, *operands: Value) -> Value: ...

    @abstractmethod
    def libm(self, name: str, *operands: Value) -> Value: ...

    @abstractmethod
    def half_to_single(self, x: Value) -> Value: ...

    @abstractmethod
    def single_to_half(self, x: Value) -> Value: ...

    @abstractmethod
    def float_to_integer(self, x: Value, dtype: np.dtype) -> Value:
        """Truncate. Out of range, the result may be any number, but not LLVM's poison."""

    def call(self, name: str, result: ir.Type, arguments: Sequence[ir.Value]) -> ir.Value:
        module = self.builder.module
        function = module.globals.get(name) or ir.Function(
            module, ir.FunctionType(result, [a.type for a in arguments]), name
        )
        return self.builder.call(function, arguments)

    def stack(self, kind: ir.Type) -> ir.Value:
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.block)
            return self.builder.alloca(kind)

    def shuffle(self, x: ir.Value, picks: Sequence[int], y: ir.Value | None = None) -> ir.Value:
        mask = ir.Constant(ir.VectorType(I32, len(picks)), list(picks) if any(picks) else None)
        return self.builder.shuffle_vector(x, x if y is None else y, mask)

    def spread(self, x: Value, lanes: int) -> Value:
        if not lanes or lanes_of(x):
            return x
        one = self.builder.insert_element(ir.VectorType(x.ir.type, 1)(None), x.ir, I32(0))
        return Value(self, x.dtype, self.shuffle(one, [0] * lanes))

    def aligned(self, *values: Value) -> list[ir.Value]:
        """The values' instructions, all with the same lanes."""
        lanes = lanes_of(*values)
        return [self.spread(value, lanes).ir for value in values]

    def any(self, condition: Value) -> ir.Value:
        if lanes := lanes_of(condition):
            bits = self.builder.bitcast(condition.ir, ir.IntType(lanes))
            return self.builder.icmp_unsigned("!=", bits, bits.type(0))
        return condition.ir

    def constant(self, number: Any, dtype: np.dtype) -> Value:
        if dtype == np.float16:
            number = int(np.float16(number).view(np.uint16))
        else:
            number = float(number) if dtype.kind == "f" else int(number)
        return Value(self, dtype, element_type(dtype)(number))

    def binary(self, name: str, x: Value, y: Value) -> Value:
        method = _INSTRUCTIONS[name][{"f": 0, "i": 1}.get(x.dtype.kind, 2)]
        if not method or x.dtype == np.float16:
            raise TypeError(f"no {name} instruction for {x.dtype}")
        return Value(self, x.dtype, getattr(self.builder, method)(*self.aligned(x, y)))

    def compare(self, symbol: str, x: Value, y: Value) -> Value:
        b = self.builder
        if x.dtype == np.float16:
            x, y = cast(x, np.float32), cast(y, np.float32)
        if x.dtype.kind == "f":
            method = b.fcmp_unordered if symbol == "!=" else b.fcmp_ordered
        else:
            method = b.icmp_signed if x.dtype.kind == "i" else b.icmp_unsigned
        return Value(self, BOOL, method(symbol, *self.aligned(x, y)))

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        return Value(self, x.dtype, self.builder.select(*self.aligned(condition, x, y)))

    def bitcast(self, x: Value, dtype: np.dtype) -> Value:
        kind = widen(element_type(dtype), lanes_of(x))
        return Value(self, dtype, self.builder.bitcast(x.ir, kind))

    def convert(self, x: Value, dtype: np.dtype) -> Value:
        if x.dtype == np.float16:
            return cast(self.half_to_single(x), dtype)
        if dtype == np.float16:
            return self.single_to_half(_to_single_rounding_to_odd(x))
        if dtype == BOOL:
            return x != 0
        b, signed, grows = self.builder, x.dtype.kind == "i", dtype.itemsize > x.dtype.itemsize
        if x.dtype.kind == "f" and dtype.kind != "f":
            return self.float_to_integer(x, dtype)
        if x.dtype.kind == "f":
            method = b.fpext if grows else b.fptrunc
        elif dtype.kind == "f":
            method = b.sitofp if signed else b.uitofp
        elif grows or x.dtype == BOOL:
            method = b.sext if signed else b.zext
        else:
            method = b.trunc if dtype.itemsize < x.dtype.itemsize else b.bitcast
        return Value(self, dtype, method(x.ir, widen(element_type(dtype), lanes_of(x))))

    def rarely(self, condition: Value, rare: Callable[[], V], usual: V) -> V:
        return self._override(condition, rare, usual, odds=(1, 2000))

    def either(self, condition: Value, yes: Callable[[], V], no: Callable[[], V]) -> V:
        return self._override(condition, yes, self._override(~condition, no, None))

    def _override(
        self, condition: Value, compute: Callable[[], V], old: V | None, odds: Sequence[int] = ()
    ) -> V:
        """`compute()` in the lanes where `condition` holds, and `old` (or anything) elsewhere."""
        b = self.builder
        needed, before = self.any(condition), b.block
        body, done = b.append_basic_block("needed"), b.append_basic_block("merged")
        b.position_at_end(body)
        computed = compute()
        news = _several(computed)
        if old is not None:
            news = [select(condition, *pair) for pair in zip(news, _several(old), strict=True)]
        after = b.block
        b.branch(done)

        b.position_at_end(before)  # only now are the lanes of the results known
        olds = [new.like(0) for new in news] if old is None else _several(old)
        olds = [self.spread(x, lanes_of(new)) for x, new in zip(olds, news, strict=True)]
        branch = b.cbranch(needed, body, done)
        if odds:
            branch.set_weights(odds)

        b.position_at_end(done)
        merged = [Value(self, new.dtype, b.phi(new.ir.type)) for new in news]
        for phi, skipped, new in zip(merged, olds, news, strict=True):
            phi.ir.add_incoming(skipped.ir, before)
            phi.ir.add_incoming(new.ir, after)
        result: Any = merged[0] if isinstance(computed, Value) else tuple(merged)
        return result

    def repeat(
        self, going: Callable[..., Value], step: Callable[..., tuple[Value, ...]], *state: Value
    ) -> tuple[Value, ...]:
        # A trial step, which LLVM discards, shows which scalars stay scalars, as a counter may.
        if lanes_of(*state) and not all(map(lanes_of, state)):
            active = going(*state)
            lanes = [lanes_of(active, *pair) for pair in zip(state, step(*state), strict=True)]
            if lanes != list(map(lanes_of, state)):
                return self.repeat(going, step, *map(self.spread, state, lanes))
        b = self.builder
        variables = [Variable(self, value.dtype, lanes_of(value)) for value in state]
        for variable, value in zip(variables, state, strict=True):
            variable.set(value)
        test, body, done = (b.append_basic_block(name) for name in ("test", "body", "done"))
        b.branch(test)
        b.position_at_end(test)
        current = tuple(variable.get() for variable in variables)
        active = going(*current)
        b.cbranch(self.any(active), body, done)
        b.position_at_end(body)
        for variable, old, new in zip(variables, current, step(*current), strict=True):
            variable.set(select(active, new, old))
        b.branch(test)
        b.position_at_end(done)
        return current

    @contextmanager
    def count(self, start: Value, stop: Value) -> Iterator[Value]:
        """Emit the body of the `with` as `for i in range(start, stop)`."""
        b = self.builder
        counter = Variable(self, start.dtype)
        counter.set(start)
        test, body, done = (b.append_basic_block(name) for name in ("test", "body", "done"))
        b.branch(test)
        b.position_at_end(test)
        i = counter.get()
        b.cbranch((i < stop).ir, body, done)
        b.position_at_end(body)
        yield i
        counter.set(i + 1)
        b.branch(test)
        b.position_at_end(done)


def _several(values: Value | tuple[Value, ...]) -> list[Value]:
    return [values] if isinstance(values, Value) else list(values)


def _to_single_rounding_to_odd(x: Value) -> Value:
    """Narrow so that a second rounding, to float16, gives what a single one would."""
    single = cast(x, np.float32)
    if x.dtype != np.float64:
        return single  # an integer that float32 must round is infinite as a float16
    back, bits = cast(single, np.float64), bitcast(single, np.uint32)
    towards_zero = bits - cast(abs(back) > abs(x), np.uint32)
    return bitcast(towards_zero | cast(back != x, np.uint32), np.float32)
