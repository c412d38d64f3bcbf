"""The Numba intrinsics that the loop nests and the driver call. All take and return int64."""

from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ndx.engine.emitter import I32, I64, INDEX
from ndx.kernels.emitter import CPUEmitter
from ndx.kernels.frame import Kernel
from ndx.kernels.steps import Steps
from ndx.kernels.target import FEATURES
from ndx.ops.value import Value, select

WORDS = types.CPointer(types.int64)
KERNEL: ContextVar[Kernel] = ContextVar("the kernel being compiled")
_STEPS: ContextVar[Steps] = ContextVar("its steps")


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

    def declare(typing_context: Any, *args: Any) -> Any:
        return result(
            types.StarArgTuple.from_types([types.unliteral(each) for each in args])
        ), generate

    return intrinsic(declare)


def _step(name: str) -> Any:
    def emit(emitter: CPUEmitter, *values: Value) -> Any:
        if name == "enter":
            _STEPS.set(Steps(KERNEL.get(), emitter))
        return getattr(_STEPS.get(), name)(*values)

    return emitted(emit)


step: Any = ModuleType("step")  # Numba looks up a module's attributes as it compiles
vars(step).update({name: _step(name) for name in vars(Steps) if not name.startswith("_")})


def _word(emitter: CPUEmitter, words: Value, place: Value) -> ir.Value:
    return emitter.builder.inttoptr((words + 8 * place).ir, I64.as_pointer())


@emitted
def least(emitter: CPUEmitter, x: Value, y: Value) -> Value:
    return select(x < y, x, y)  # type: ignore[no-any-return]


@emitted
def atomic_read(emitter: CPUEmitter, words: Value, place: Value) -> Value:
    return Value(
        emitter, INDEX, emitter.builder.load_atomic(_word(emitter, words, place), "seq_cst", 8)
    )


@emitted
def atomic_add(emitter: CPUEmitter, words: Value, place: Value, amount: Value) -> Value:
    """Returns the word as it was."""
    word = _word(emitter, words, place)
    return Value(emitter, INDEX, emitter.builder.atomic_rmw("add", word, amount.ir, "seq_cst"))


@emitted
def call_kernel(emitter: CPUEmitter, code: Value, *arguments: Value) -> None:
    """Numba's calling convention begins with where to put a result and an exception."""
    b, room = emitter.builder, emitter.stack(I64)
    kind = ir.FunctionType(I32, [room.type] * 2 + [I64] * len(arguments))
    b.call(b.inttoptr(code.ir, kind.as_pointer()), [room, room, *(each.ir for each in arguments)])


@emitted
def pause(emitter: CPUEmitter) -> None:
    if "sse2" in emitter.features:
        emitter.call("llvm.x86.sse2.pause", ir.VoidType(), [])


def libc(name: str) -> Any:
    def emit(emitter: CPUEmitter, *values: Value) -> None:
        emitter.call(name, I32, [each.ir for each in values])

    return emitted(emit)


words_at = emitted(lambda emitter, address: address, WORDS)
address_in = emitted(lambda emitter, words, place: words + 8 * place)
