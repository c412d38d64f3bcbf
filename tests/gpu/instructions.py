"""What PTX's arithmetic instructions compute, after NVIDIA's PTX ISA.

Each opcode becomes one native function from up to four 64-bit registers to one. An opcode or a
modifier that is not listed here is refused. The `approx` instructions are computed exactly, so
they are within, but not equal to, what the hardware gives.
"""

import operator
from functools import cache

import numpy as np
from llvmlite import binding, ir

from ndx.engine.emitter import I64
from ndx.kernels.emitter import CPUEmitter
from ndx.ops.value import Value, bitcast, cast, fma, libm, primitive, select

TYPES = {"pred": np.dtype(bool)} | {
    f"{letter}{8 * size}": np.dtype(f"{kind}{size}")
    for letter, kind in ("bu", "uu", "si", "ff")
    for size in (1, 2, 4, 8)
    if (letter, size) != ("f", 1)
}
ROUNDINGS = {"rz": 0, "rn": 1, "rp": 2, "rm": 3}  # as `llvm.set.rounding` numbers them
TO_INTEGRAL = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}


class UnknownInstruction(NotImplementedError):
    pass


def bits_of(x):
    return 8 * x.dtype.itemsize


def unsigned(x):
    return bitcast(x, f"u{x.dtype.itemsize}")


def wide(x):
    return cast(x, f"{x.dtype.kind}{2 * x.dtype.itemsize}")


def high_product(a, b):
    builder, double = a.emitter.builder, ir.IntType(2 * bits_of(a))
    extend = builder.sext if a.dtype.kind == "i" else builder.zext
    product = builder.mul(extend(a.ir, double), extend(b.ir, double))
    high = builder.trunc(builder.lshr(product, double(bits_of(a))), a.ir.type)
    return Value(a.emitter, a.dtype, high)


def shift_left(a, count):
    return select(count < bits_of(a), a << cast(count & (bits_of(a) - 1), a.dtype), 0)


def shift_right(a, count):
    within = count < bits_of(a)
    shifted = a >> cast(select(within, count, bits_of(a) - 1), a.dtype)
    return shifted if a.dtype.kind == "i" else select(within, shifted, 0)


def divide(operation):
    def instruction(a, b):
        if a.dtype.kind == "f":
            return operation(a, b)
        # Unspecified on a GPU and a trap on a CPU: give a number that no test expects.
        undefined = (b == 0) | ((b == -1) & (a == np.iinfo(a.dtype).min) & (a.dtype.kind == "i"))
        return select(undefined, 0x5A5A, operation(a, select(undefined, 1, b)))

    return instruction


def extreme(better):
    """min and max ignore a NaN, and order -0 below +0."""

    def instruction(a, b):
        if a.dtype.kind != "f":
            return select(better(a, b), a, b)
        signs = [primitive("copysign", 1.0, x) for x in (a, b)]
        return select(better(a, b) | (b != b) | ((a == b) & better(*signs)), a, b)

    return instruction


def field_mask(like, length):
    return shift_left(unsigned(like).like(1), length & 255) - 1


def extract_field(a, start, length):
    field = unsigned(shift_right(a, start & 255)) & field_mask(a, length)
    spare = select((length & 255) < bits_of(a), bits_of(a) - (length & 255), 0)
    return shift_right(shift_left(bitcast(field, a.dtype), spare), spare)


def insert_field(a, b, start, length):
    mask = shift_left(field_mask(a, length), start & 255)
    return (b & ~mask) | (shift_left(a, start & 255) & mask)


def permute(a, b, selectors):
    both, result = (wide(b) << 32) | wide(a), a.like(0)
    for i in range(4):
        selector = selectors >> (4 * i)
        byte = cast(both >> wide((selector & 7) * 8), np.int8)
        result |= (cast(select((selector & 8) != 0, byte >> 7, byte), a.dtype) & 255) << (8 * i)
    return result


def leading_zeros(a):
    zeros = a.emitter.call(f"llvm.ctlz.{a.ir.type}", a.ir.type, [a.ir, ir.IntType(1)(0)])
    return Value(a.emitter, a.dtype, zeros)


def set_rounding(mode):
    mode.emitter.call("llvm.set.rounding", ir.VoidType(), [mode.ir])
    return mode


def unordered(a, b):
    return (a != a) | (b != b)


COMPARISONS = {name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")}
COMPARISONS["ne"] = lambda a, b: (a < b) | (a > b)
COMPARISONS |= {
    f"{name}u": lambda a, b, holds=holds: holds(a, b) | unordered(a, b)
    for name, holds in COMPARISONS.items()
}
COMPARISONS |= {"nan": unordered, "num": lambda a, b: ~unordered(a, b)}

# name: (operands, function). An operand is t, of the instruction's type; w, twice as wide;
# u, a u32; or p, a predicate.
INSTRUCTIONS = {
    "mov": ("t", lambda a: a),
    "add": ("tt", operator.add),
    "sub": ("tt", operator.sub),
    "mul": ("tt", operator.mul),
    "mul.lo": ("tt", operator.mul),
    "mul.hi": ("tt", high_product),
    "mul.wide": ("tt", lambda a, b: wide(a) * wide(b)),
    "mad.lo": ("ttt", lambda a, b, c: a * b + c),
    "mad.hi": ("ttt", lambda a, b, c: high_product(a, b) + c),
    "mad.wide": ("ttw", lambda a, b, c: wide(a) * wide(b) + c),
    "fma": ("ttt", fma),
    "div": ("tt", divide(operator.truediv)),
    "rem": ("tt", divide(operator.mod)),
    "rcp": ("t", lambda a: 1 / a),
    "sqrt": ("t", lambda a: primitive("sqrt", a)),
    "rsqrt": ("t", lambda a: 1 / primitive("sqrt", a)),
    "ex2": ("t", lambda a: libm("exp2", a)),
    "lg2": ("t", lambda a: libm("log2", a)),
    "neg": ("t", operator.neg),
    "abs": ("t", abs),
    "min": ("tt", extreme(operator.lt)),
    "max": ("tt", extreme(operator.gt)),
    "copysign": ("tt", lambda a, b: primitive("copysign", b, a)),
    "and": ("tt", operator.and_),
    "or": ("tt", operator.or_),
    "xor": ("tt", operator.xor),
    "not": ("t", operator.invert),
    "shl": ("tu", shift_left),
    "shr": ("tu", shift_right),
    "shf.l.wrap": ("ttu", lambda a, b, n: (((wide(b) << 32) | wide(a)) << wide(n & 31)) >> 32),
    "shf.r.wrap": ("ttu", lambda a, b, n: ((wide(b) << 32) | wide(a)) >> wide(n & 31)),
    "bfe": ("tuu", extract_field),
    "bfi": ("ttuu", insert_field),
    "prmt": ("ttt", permute),
    "popc": ("t", lambda a: primitive("ctpop", a)),
    "clz": ("t", leading_zeros),
    "selp": ("ttp", lambda a, b, p: select(p, a, b)),
    "set_rounding": ("u", set_rounding),  # not PTX: it brackets an instruction with .rz, .rm or .rp
} | {f"setp.{name}": ("tt", holds) for name, holds in COMPARISONS.items()}
NAN_KEEPING = {"mov", "selp", "copysign"}


def convert(x, to, integral):
    if integral:
        x = primitive(TO_INTEGRAL[integral], cast(x, np.float32) if x.dtype == np.float16 else x)
    if x.dtype.kind != "f" or to.kind == "f":
        return cast(x, to)
    result = ir.IntType(8 * to.itemsize)
    name = f"llvm.fpto{'s' if to.kind == 'i' else 'u'}i.sat.{result}.{x.ir.type.intrinsic_name}"
    saturated = Value(x.emitter, to, x.emitter.call(name, result, [x.ir]))
    nan = 1 << (8 * to.itemsize - 1) if 8 in (to.itemsize, x.dtype.itemsize) else 0
    return select(x != x, bitcast(unsigned(saturated).like(nan), to), saturated)


def flush(x):
    if x.dtype.kind != "f":
        return x
    return select(abs(x) < np.finfo(x.dtype).tiny, primitive("copysign", 0.0, x), x)


@cache
def meaning(opcode):
    """The dtypes of an opcode's operands, and the function of them that it computes."""
    words = opcode.split(".")
    types = [TYPES[word] for word in words if word in TYPES]
    flags = {*ROUNDINGS, *TO_INTEGRAL, "approx", "full", "ftz"}
    name = ".".join(word for word in words if word not in TYPES and word not in flags)
    if name == "cvt" and len(types) == 2:
        integral = next((word for word in words if word in TO_INTEGRAL), None)
        dtypes, function = types[1:], lambda x: convert(x, types[0], integral)
    elif name == "cvt.sat" and types == [np.float32] * 2:  # to [0, 1], and NaN to 0
        dtypes, function = types[1:], lambda x: select(x > 1, 1, select(x > 0, x, 0))
    elif name in INSTRUCTIONS and len(types) == 1:
        (t,), (letters, function) = types, INSTRUCTIONS[name]
        others = {"t": t, "u": "u4", "p": bool, "w": f"{t.kind}{2 * t.itemsize}"}
        dtypes = [np.dtype(others[letter]) for letter in letters]
    else:
        raise UnknownInstruction(opcode)

    def computed(*operands):
        result = flush(function(*map(flush, operands))) if "ftz" in words else function(*operands)
        if result.dtype == np.float32 and name not in NAN_KEEPING:  # a GPU has one float32 NaN
            nan = bitcast(unsigned(result).like(0x7FFFFFFF), result.dtype)
            return select(result != result, nan, result)
        return result

    return dtypes, computed


@cache
def engine():
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    cpu, features = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    machine = binding.Target.from_default_triple().create_target_machine(cpu, features, jit=True)
    return binding.create_mcjit_compiler(binding.parse_assembly(""), machine)


@cache
def native(opcode):
    """The address of the machine code for an opcode."""
    dtypes, function = meaning(opcode)
    module = ir.Module()
    definition = ir.Function(module, ir.FunctionType(I64, [I64] * 4), opcode)
    emitter = CPUEmitter(ir.IRBuilder(definition.append_basic_block()), frozenset())
    registers = [Value(emitter, np.dtype(np.uint64), argument) for argument in definition.args]
    result = function(
        *(
            (x & 1) != 0 if dtype.kind == "b" else bitcast(cast(x, f"u{dtype.itemsize}"), dtype)
            for x, dtype in zip(registers, dtypes, strict=False)
        )
    )
    emitter.builder.ret(cast(unsigned(result) if result.dtype.kind == "f" else result, "u8").ir)
    engine().add_module(binding.parse_assembly(str(module)))
    engine().finalize_object()
    return engine().get_function_address(opcode)
