"""The CPU's instructions for the scalar functions: SIMD vectors, and libm lane by lane."""

import numpy as np
from llvmlite import ir

from ndx.engine.emitter import LLVMEmitter, element_type, lanes_of, widen
from ndx.ops.value import INDEX, Value, bitcast, cast, select

HALF, SINGLE = np.dtype(np.float16), np.dtype(np.float32)


def suffix(kind: ir.Type) -> str:
    """The part of an LLVM intrinsic's name that says which type it is for."""
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{kind.element.intrinsic_name}"
    return str(kind.intrinsic_name)


class CPUEmitter(LLVMEmitter):
    def __init__(self, builder: ir.IRBuilder, features: frozenset[str]) -> None:
        super().__init__(builder)
        self.features = features  # LLVM's names, such as "avx2"
        # Without an instruction LLVM would call compiler-rt, which a process may not have.
        self.converts_half = not features.isdisjoint({"f16c", "fp-armv8", "neon"})

    def primitive(self, name: str, *operands: Value) -> Value:
        arguments = self.aligned(*operands)
        kind = arguments[0].type
        if name == "neg":
            return Value(self, operands[0].dtype, self.builder.fneg(arguments[0]))
        result = self.call(f"llvm.{name}.{suffix(kind)}", kind, arguments)
        return Value(self, operands[0].dtype, result)

    def libm(self, name: str, *operands: Value) -> Value:
        b, dtype, lanes = self.builder, operands[0].dtype, lanes_of(*operands)
        name, element = name + "f" * (dtype == SINGLE), element_type(dtype)
        arguments = self.aligned(*operands)
        if not lanes:
            return Value(self, dtype, self.call(name, element, arguments))
        result = self.stack(arguments[0].type)
        with self.count(self.constant(0, INDEX), self.constant(lanes, INDEX)) as lane:
            one = self.call(name, element, [b.extract_element(x, lane.ir) for x in arguments])
            b.store(one, b.gep(b.bitcast(result, element.as_pointer()), [lane.ir]))
        return Value(self, dtype, b.load(result))

    def half_to_single(self, x: Value) -> Value:
        if not self.converts_half:
            return _unpack_half(x)
        b, lanes = self.builder, lanes_of(x)
        half = b.bitcast(x.ir, widen(ir.HalfType(), lanes))
        return Value(self, SINGLE, b.fpext(half, widen(ir.FloatType(), lanes)))

    def single_to_half(self, x: Value) -> Value:
        if not self.converts_half:
            return _pack_half(x)
        b, lanes = self.builder, lanes_of(x)
        half = b.fptrunc(x.ir, widen(ir.HalfType(), lanes))
        return Value(self, HALF, b.bitcast(half, widen(element_type(HALF), lanes)))

    def float_to_integer(self, x: Value, dtype: np.dtype) -> Value:
        # Through a wider signed integer, so that -1.0 becomes uint8 255 as it does in NumPy.
        if dtype.itemsize < 4 or dtype == np.uint32:
            return cast(cast(x, np.int32 if dtype.itemsize < 4 else np.int64), dtype)
        b = self.builder
        method = b.fptosi if dtype.kind == "i" else b.fptoui
        converted = method(x.ir, widen(element_type(dtype), lanes_of(x)))
        frozen = ir.instructions.Instruction(b.block, converted.type, "freeze", [converted])
        b.block.instructions.append(frozen)
        b.position_at_end(b.block)
        result = Value(self, dtype, frozen)
        if dtype.kind == "u":
            return select(x < 0, cast(cast(x, np.int64), dtype), result)
        return result


_REBIAS = (127 - 15) << 23  # from a float16's exponent field to a float32's


def _unpack_half(x: Value) -> Value:
    bits = cast(bitcast(x, np.uint16), np.uint32)
    magnitude = bits & 0x7FFF
    normal = (magnitude << 13) + select(magnitude >= 0x7C00, bits.like(2 * _REBIAS), _REBIAS)
    subnormal = bitcast(cast(bitcast(magnitude, np.int32), SINGLE) * 2.0**-24, np.uint32)
    return bitcast(select(magnitude < 0x400, subnormal, normal) | (bits >> 15 << 31), SINGLE)


def _pack_half(x: Value) -> Value:
    size = abs(x)
    bits = bitcast(size, np.uint32)
    normal = (bits - _REBIAS + 0xFFF + ((bits >> 13) & 1)) >> 13  # to nearest, ties to even
    subnormal = bitcast(size + 0.5, np.uint32) & 0x7FF  # the last place of 0.5 is 2**-24
    packed = select(size < 2.0**-14, subnormal, select(size < 65520, normal, 0x7C00))
    sign = (bitcast(x, np.uint32) >> 16) & 0x8000
    return bitcast(cast(select(x == x, packed, 0x7E00) | sign, np.uint16), HALF)
