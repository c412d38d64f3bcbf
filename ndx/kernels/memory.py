"""Vector loads and stores, for each way that an operand can lie along the lanes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from llvmlite import ir

from ndx.engine.emitter import I32, I64, element_type, lanes_of, widen
from ndx.kernels.emitter import CPUEmitter, suffix
from ndx.kernels.frame import DENSE, LINE_BYTES, REVERSED, STRIDED
from ndx.ops.reducers import parts, whole
from ndx.ops.value import BOOL, INDEX, Number, Value, cast, part_dtype, select

BYTE = np.dtype(np.uint8)


def _unit(dtype: np.dtype) -> tuple[np.dtype, int]:
    """How memory holds an element: the dtype of its parts, and their number."""
    return (BYTE if dtype == BOOL else part_dtype(dtype)), 1 + (dtype.kind == "c")


class Window:
    """The lanes from `low` up to `high`, which may lie beyond either end of the vector."""

    def __init__(self, memory: "Memory", low: Value, high: Value) -> None:
        self.memory, lanes = memory, memory.lanes
        self.is_full = (low <= 0) & (high >= lanes)
        self.bounds = low, high

    def clamped(self) -> tuple[Value, Value]:
        (low, high), lanes = self.bounds, self.memory.lanes
        return select(low > 0, low, 0), select(high < lanes, high, lanes)

    def mask(self, repeats: int = 1) -> Value:
        low, high = (cast(bound, np.int32) for bound in self.clamped())
        lane = self.memory.numbers(np.dtype(np.int32), repeats)
        return (lane >= low) & (lane < high)

    def either(self, full: Callable[[], list], some: Callable[[], list]) -> list[ir.Value]:
        """The instructions that `full` gives if every lane is in the window, or else `some`."""
        b, outcomes = self.memory.builder, []
        with b.if_else(self.is_full.ir, likely=True) as branches:
            for branch, emit in zip(branches, (full, some), strict=True):
                with branch:
                    outcomes.append((emit(), b.block))
        merged = [b.phi(value.type) for value in outcomes[0][0]]
        for values, block in outcomes:
            for phi, value in zip(merged, values, strict=True):
                phi.add_incoming(value, block)
        return merged

    @contextmanager
    def each(self) -> Iterator[Value]:
        with self.memory.emitter.count(*self.clamped()) as lane:
            yield lane


class Memory:
    """Nothing here needs an address to be aligned, or touches a byte outside the window."""

    def __init__(self, emitter: CPUEmitter, lanes: int) -> None:
        self.emitter, self.builder, self.lanes = emitter, emitter.builder, lanes

    def numbers(self, dtype: np.dtype, repeats: int = 1) -> Value:
        """Each lane's number."""
        numbers = [lane for lane in range(self.lanes) for _ in range(repeats)]
        return Value(self.emitter, dtype, widen(element_type(dtype), len(numbers))(numbers))

    def read(self, address: Value, kind: ir.Type, invariant: bool = False) -> ir.Value:
        loaded = self.builder.load(self.builder.inttoptr(address.ir, kind.as_pointer()), align=1)
        if invariant:
            loaded.set_metadata("invariant.load", self.builder.module.add_metadata([]))
        return loaded

    def write(self, address: Value, raw: ir.Value, align: int = 1) -> ir.Instruction:
        pointer = self.builder.inttoptr(address.ir, raw.type.as_pointer())
        return self.builder.store(raw, pointer, align=align)

    def reserve(self, kind: ir.Type) -> Value:
        """The address of room on the stack."""
        return Value(self.emitter, INDEX, self.builder.ptrtoint(self.emitter.stack(kind), I64))

    def load_one(self, address: Value, dtype: np.dtype, invariant: bool = False) -> Number:
        unit, count = _unit(dtype)
        raws = (
            self.read(address + k * unit.itemsize, element_type(unit), invariant)
            for k in range(count)
        )
        return cast(whole(tuple(Value(self.emitter, unit, raw) for raw in raws)), dtype)

    def store_one(self, address: Value, x: Number) -> None:
        unit, _ = _unit(x.dtype)
        for k, part in enumerate(parts(x)):
            self.write(address + k * unit.itemsize, cast(part, unit).ir)

    def raw_type(self, dtype: np.dtype) -> ir.VectorType:
        unit, count = _unit(dtype)
        return ir.VectorType(element_type(unit), self.lanes * count)

    def decode(self, raw: ir.Value, dtype: np.dtype) -> Number:
        unit, count = _unit(dtype)
        picks = (range(k, count * self.lanes, count) for k in range(count))
        split = [raw] if count == 1 else [self.emitter.shuffle(raw, each) for each in picks]
        return cast(whole(tuple(Value(self.emitter, unit, each) for each in split)), dtype)

    def encode(self, x: Number) -> ir.Value:
        unit, count = _unit(x.dtype)
        raws = [self.emitter.spread(cast(part, unit), self.lanes).ir for part in parts(x)]
        picks = [k * self.lanes + lane for lane in range(self.lanes) for k in range(count)]
        return raws[0] if count == 1 else self.emitter.shuffle(raws[0], picks, raws[1])

    def load(self, address: Value, stride: Value, access: int | None, dtype: np.dtype) -> ir.Value:
        kind, lanes, size = self.raw_type(dtype), self.lanes, dtype.itemsize
        if access == DENSE:
            return self.read(address, kind)
        if access == REVERSED:
            return self.emitter.shuffle(
                self.read(address - (lanes - 1) * size, kind), range(lanes)[::-1]
            )
        if access is STRIDED:
            return self._assemble([address + stride * lane for lane in range(lanes)], dtype)
        # Whole vectors, the last moved back so that it ends on the last element.
        span, result = (lanes - 1) * access + 1, None
        for start in range(0, span, lanes):
            start, picks = min(start, span - lanes), list(range(lanes))
            for lane in range(lanes):
                if 0 <= lane * access - start < lanes:
                    picks[lane] = lanes + lane * access - start
            vector = self.read(address + start * size, kind)
            result = self.emitter.shuffle(vector if result is None else result, picks, vector)
        return result

    def prefetch(self, address: Value, size: int) -> None:
        """A long loop body leaves the processor too few loads in flight to keep memory busy."""
        for offset in range(0, size, LINE_BYTES):
            line = self.builder.inttoptr((address + offset).ir, I64.as_pointer())
            self.emitter.call("llvm.prefetch.p0", ir.VoidType(), [line, I32(0), I32(3), I32(1)])

    def _assemble(self, addresses: list[Value], dtype: np.dtype) -> ir.Value:
        (unit, count), result = _unit(dtype), self.raw_type(dtype)(None)
        for lane, address in enumerate(addresses):
            for k in range(count):
                raw = self.read(address + k * unit.itemsize, element_type(unit))
                result = self.builder.insert_element(result, raw, I32(lane * count + k))
        return result

    def gather(self, addresses: Value, dtype: np.dtype) -> Number:
        if not lanes_of(addresses):
            return self.load_one(addresses, dtype)
        each = (self.builder.extract_element(addresses.ir, I32(k)) for k in range(self.lanes))
        return self.decode(
            self._assemble([Value(self.emitter, INDEX, a) for a in each], dtype), dtype
        )

    def store(
        self, address: Value, stride: Value, access: int | None, x: Number, stream: Value
    ) -> None:
        b, raw, (unit, count) = self.builder, self.encode(x), _unit(x.dtype)
        if access != DENSE:
            for k in range(raw.type.count):
                place = address + stride * (k // count) + k % count * unit.itemsize
                self.write(place, b.extract_element(raw, I32(k)))
            return
        align = min(self.lanes * x.dtype.itemsize, 64)
        with b.if_else(((address & (stream | align - 1)) == 0).ir) as (streamed, cached):
            with streamed:
                self._keep_apart()
                store = self.write(address, raw, align)
                store.set_metadata("nontemporal", b.module.add_metadata([I32(1)]))
                self._keep_apart()
            with cached:
                self.write(address, raw)

    def _keep_apart(self) -> None:
        """Or LLVM would merge the two branches' stores into an ordinary one."""
        self.builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    def _has_masks(self, access: int | None, dtype: np.dtype) -> bool:
        needed = "avx" if _unit(dtype)[0].itemsize >= 4 else "avx512bw"
        return access == DENSE and needed in self.emitter.features

    def _masked(self, name: str, address: Value, window: Window, raw: ir.Value) -> ir.Value:
        pointer = self.builder.inttoptr(address.ir, raw.type.as_pointer())
        mask = window.mask(raw.type.count // self.lanes).ir
        intrinsic = f"llvm.masked.{name}.{suffix(raw.type)}.p0"
        if name == "load":
            return self.emitter.call(intrinsic, raw.type, [pointer, I32(1), mask, raw])
        return self.emitter.call(intrinsic, ir.VoidType(), [raw, pointer, I32(1), mask])

    def load_some(
        self, address: Value, stride: Value, access: int | None, dtype: np.dtype, window: Window
    ) -> ir.Value:
        """The other lanes get ones, which send no function down its rare path."""
        kind, one = self.raw_type(dtype), self.emitter.constant(1, _unit(dtype)[0])
        ones = kind([one.ir] * kind.count)
        if self._has_masks(access, dtype):
            return self._masked("load", address, window, ones)
        room = self.reserve(ones.type)
        self.write(room, ones)
        with window.each() as lane:
            self.store_one(
                room + lane * dtype.itemsize, self.load_one(address + lane * stride, dtype)
            )
        return self.read(room, ones.type)

    def store_some(
        self, address: Value, stride: Value, access: int | None, x: Number, window: Window
    ) -> None:
        raw = self.encode(x)
        if self._has_masks(access, x.dtype):
            self._masked("store", address, window, raw)
            return
        room = self.reserve(raw.type)
        self.write(room, raw)
        with window.each() as lane:
            self.store_one(
                address + lane * stride, self.load_one(room + lane * x.dtype.itemsize, x.dtype)
            )
