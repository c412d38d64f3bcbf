"""The Numba intrinsics that the `@njit` loops call. All take and return int64."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from ndx.engine.emitter import I64
from ndx.kernels.emitter import CPUEmitter
from ndx.kernels.steps import STEPS
from ndx.kernels.target import FEATURES
from ndx.ops.value import INDEX, Value, select

WORDS = types.CPointer(types.int64)


def emitted(emit: Callable[..., Value | None], result: Any = types.int64) -> Any:
    """An intrinsic that calls `emit(emitter, *values)`. A pointer is passed as its address."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, packed: Any) -> ir.Value:
        emitter, values = CPUEmitter(builder, FEATURES), []
        for place in range(len(signature.args[0])):
            word = builder.extract_value(packed[0], place)
            word = word if word.type == I64 else builder.ptrtoint(word, I64)
            values.append(Value(emitter, INDEX, word))
        value = emit(emitter, *values)
        word = I64(0) if value is None else value.ir
        return builder.inttoptr(word, I64.as_pointer()) if result is WORDS else word

    return _declared(generate, result)


def _declared(generate: Callable[..., ir.Value], result: Any) -> Any:
    def declare(typing_context: Any, *args: Any) -> Any:
        return result(types.StarArgTuple.from_types(tuple(map(types.unliteral, args)))), generate

    return intrinsic(declare)


def _step(name: str) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, packed: Any) -> ir.Value:
        arguments = [builder.extract_value(packed[0], k) for k in range(len(signature.args[0]))]
        call = CPUEmitter(builder, FEATURES).call(f"ndx_{name}", I64, arguments)
        call.callee.attributes.add("noduplicate")  # each copy of a step would be compiled
        return call

    binding.add_symbol(f"ndx_{name}", 1)  # Numba links the loop nest, which never runs as it is
    return _declared(generate, types.int64)


step: Any = ModuleType("step")  # Numba looks up a module's attributes as it compiles
vars(step).update({name: _step(name) for name in STEPS})


@emitted
def least(emitter: CPUEmitter, x: Value, y: Value) -> Value:
    return select(x < y, x, y)


words_at = emitted(lambda emitter, address: address, WORDS)
