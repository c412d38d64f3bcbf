"""The GPU's instructions for the scalar functions: one thread's scalars, in NVVM's LLVM."""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir

from ndx.engine.emitter import I32, I64, LLVMEmitter, element_type
from ndx.ops.reducers import parts
from ndx.ops.value import BOOL, Complex, Number, Value, bitcast, cast, part_dtype, select

HALF, SINGLE = np.dtype(np.float16), np.dtype(np.float32)
GLOBAL, SHARED = 1, 3  # NVVM's address spaces
WORD = np.dtype(np.uint64)


def unsigned(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"u{dtype.itemsize}")


class CUDAEmitter(LLVMEmitter):
    def libdevice(self, name: str, result: np.dtype, *operands: Value) -> Value:
        arguments = [x.ir for x in operands]
        return Value(self, result, self.call(f"__nv_{name}", element_type(result), arguments))

    def assembly(self, text: str, constraints: str, result: np.dtype, x: Value) -> Value:
        kind = ir.FunctionType(element_type(result), [x.ir.type])
        return Value(self, result, self.builder.asm(kind, text, constraints, [x.ir], False))

    def rounded(self, name: str, *operands: Value) -> Value:
        """An instruction with an explicit rounding mode, which is never contracted into an FMA."""
        dtype = operands[0].dtype
        return self.libdevice(f"{'f' if dtype == SINGLE else 'd'}{name}_rn", dtype, *operands)

    def binary(self, name: str, x: Value, y: Value) -> Value:
        if x.dtype.char in "fd" and name in ("add", "sub", "mul", "div"):
            return self.rounded(name, x, y)
        return super().binary(name, x, y)

    def libm(self, name: str, *operands: Value) -> Value:
        dtype = operands[0].dtype
        return self.libdevice(name + "f" * (dtype == SINGLE), dtype, *operands)

    def primitive(self, name: str, *operands: Value) -> Value:
        x = operands[0]
        if name == "sqrt":
            return self.rounded(name, x)
        if name == "ctpop":
            kind = x.ir.type
            return Value(self, x.dtype, self.call(f"llvm.ctpop.{kind}", kind, [x.ir]))
        if name in ("neg", "fabs"):  # on the bits: PTX's own leave the sign of a NaN unspecified
            bits, sign = bitcast(x, unsigned(x.dtype)), 1 << (8 * x.dtype.itemsize - 1)
            return bitcast(bits ^ sign if name == "neg" else bits & (sign - 1), x.dtype)
        return self.libm(name, *operands)

    def half_to_single(self, x: Value) -> Value:
        return self.assembly("cvt.f32.f16 $0, $1;", "=f,h", SINGLE, x)

    def single_to_half(self, x: Value) -> Value:
        return self.assembly("cvt.rn.f16.f32 $0, $1;", "=h,f", HALF, x)

    def float_to_integer(self, x: Value, dtype: np.dtype) -> Value:
        # The instructions saturate. A signed one makes -1.0 wrap, as it does in NumPy.
        def truncate(to: str, result: type) -> Value:
            source = "float" if x.dtype == SINGLE else "double"
            return cast(self.libdevice(f"{source}2{to}_rz", np.dtype(result), x), dtype)

        if dtype.itemsize < 4 or dtype == np.int32:
            return truncate("int", np.int32)
        if dtype == np.uint64:
            return select(x < 0, truncate("ll", np.int64), truncate("ull", np.uint64))
        return truncate("ll", np.int64)

    def high_product(self, x: Value, y: Value) -> Value:
        """The upper half of the product of two unsigned integers."""
        return self.libdevice("umulhi" if x.dtype.itemsize == 4 else "umul64hi", x.dtype, x, y)

    def shuffle_down(self, x: Value, distance: Value) -> Value:
        """`x` of the thread `distance` lanes higher. Every thread of the warp must get here."""
        if x.dtype.itemsize == 8:
            bits = bitcast(x, np.uint64)
            low, high = (
                cast(self.shuffle_down(cast(half, np.uint32), distance), np.uint64)
                for half in (bits, bits >> 32)
            )
            return bitcast(low | (high << 32), x.dtype)
        word = cast(self.to_bits(x), np.uint32)
        down, whole_warp, last_lane = I32(2), I32(-1), I32(31)
        arguments = [whole_warp, down, word.ir, cast(distance, np.uint32).ir, last_lane]
        kind = ir.LiteralStructType([I32, ir.IntType(1)])
        moved = self.builder.extract_value(self.call("llvm.nvvm.shfl.sync.i32", kind, arguments), 0)
        return self.from_bits(Value(self, word.dtype, moved), x.dtype)

    def exchange(self, x: Value, thread: Value, source: Value, threads: int) -> Value:
        """`x` of thread `source`, through shared memory. The whole block must get here."""
        b = self.builder
        if (slots := b.module.globals.get("slots")) is None:
            slots = ir.GlobalVariable(b.module, ir.ArrayType(I64, threads), "slots", SHARED)
            slots.linkage, slots.initializer = "internal", slots.value_type(ir.Undefined)
        b.store(cast(self.to_bits(x), WORD).ir, b.gep(slots, [I32(0), thread.ir]))
        self.call("llvm.nvvm.barrier0", ir.VoidType(), [])
        bits = Value(self, WORD, b.load(b.gep(slots, [I32(0), source.ir])))
        self.call("llvm.nvvm.barrier0", ir.VoidType(), [])
        return self.from_bits(bits, x.dtype)

    def to_bits(self, x: Value) -> Value:
        """The unsigned integer that stands for `x` in memory."""
        return cast(x, np.uint8) if x.dtype == BOOL else bitcast(x, unsigned(x.dtype))

    def from_bits(self, bits: Value, dtype: np.dtype) -> Value:
        """The value that the low bytes of an integer stand for."""
        bits = cast(bits, unsigned(dtype))
        return bits != 0 if dtype == BOOL else bitcast(bits, dtype)

    def load(self, address: Value, dtype: np.dtype, count: int, aligned: int) -> list[Number]:
        """`count` neighbouring elements, at an address that is a multiple of `aligned` bytes."""
        part, b = part_dtype(dtype), self.builder
        pieces = []
        for pointer in self._pointers(address, dtype, count, aligned):
            kind = pointer.type.pointee
            vector = b.load(pointer, align=kind.count * kind.element.width // 8)
            for lane in range(kind.count):
                word = np.dtype(f"u{kind.element.width // 8}")
                bits = Value(self, word, b.extract_element(vector, I32(lane)))
                shifts = range(0, 8 * word.itemsize, 8 * part.itemsize)
                pieces += [self.from_bits(bits >> shift, part) for shift in shifts]
        return list(map(Complex, pieces[::2], pieces[1::2]) if dtype.kind == "c" else pieces)

    def store(self, address: Value, elements: Sequence[Number], aligned: int) -> None:
        """The reverse of `load`."""
        dtype, b = elements[0].dtype, self.builder
        part = part_dtype(dtype)
        pieces = (self.to_bits(piece) for x in elements for piece in parts(x))
        for pointer in self._pointers(address, dtype, len(elements), aligned):
            kind = pointer.type.pointee
            vector, word = kind(ir.Undefined), np.dtype(f"u{kind.element.width // 8}")
            for lane in range(kind.count):
                bits = cast(next(pieces), word)
                for shift in range(8 * part.itemsize, 8 * word.itemsize, 8 * part.itemsize):
                    bits |= cast(next(pieces), word) << shift
                vector = b.insert_element(vector, bits.ir, I32(lane))
            b.store(vector, pointer, align=kind.count * word.itemsize)

    def _pointers(
        self, address: Value, dtype: np.dtype, count: int, aligned: int
    ) -> list[ir.Value]:
        """One pointer for each of the widest accesses, up to 128 bits, that cover the elements."""
        size = count * dtype.itemsize
        access = min(size, aligned, 16)
        word = max(part_dtype(dtype).itemsize, min(access, 4))  # narrow elements share a register
        kind = ir.VectorType(ir.IntType(8 * word), access // word).as_pointer(GLOBAL)
        return [self.builder.inttoptr((address + at).ir, kind) for at in range(0, size, access)]
