"""Makes machine code that needs nothing but libc and libm.

Numba compiles each loop nest once for a machine. A kernel is that nest with one program's steps
inlined, which takes a third of the time that Numba would, and does not import it.
"""

import inspect
from functools import cache
from typing import Any

from llvmlite import binding, ir

from ndx.engine.emitter import I32, I64
from ndx.kernels import target
from ndx.kernels.driver import Driver
from ndx.kernels.emitter import CPUEmitter
from ndx.kernels.frame import Kernel
from ndx.kernels.steps import SLOT_BYTES, STEPS, Steps
from ndx.ops.value import INDEX, Value

BYTE = ir.IntType(8)
POINTER = BYTE.as_pointer()


def _define(steps: Steps, module: ir.Module, name: str) -> ir.Function:
    emit, b = getattr(steps, name), steps.builder
    kind = ir.FunctionType(I64, [POINTER] + [I64] * (emit.__code__.co_argcount - 1))
    function = ir.Function(module, kind, f"ndx_{name}")
    function.attributes.add("alwaysinline")
    b.position_at_end(function.append_basic_block())
    result = emit(*(Value(steps.emitter, INDEX, word) for word in function.args[1:]))
    b.ret(I64(0) if result is None else result.ir)
    return function


def _steps_of(kernel: Kernel, nest: str) -> ir.Module:
    """The steps that the nest calls, and `ndx_entry`, which makes their state and runs it."""
    module, b = ir.Module(), ir.IRBuilder()
    steps = Steps(kernel, CPUEmitter(b, target.FEATURES))
    enter = _define(steps, module, "enter")
    for name in STEPS:
        if f"@ndx_{name}(" in nest:
            _define(steps, module, name)
    entry = ir.Function(module, ir.FunctionType(I32, [POINTER] * 4 + [I64] * 2), "ndx_entry")
    b.position_at_end(entry.append_basic_block())
    state, tile = (
        b.alloca(ir.ArrayType(BYTE, n)) for n in (steps.slots * SLOT_BYTES, steps.tile_bytes)
    )
    state.align, tile.align = SLOT_BYTES, 64
    result, exception, frame, arguments, first, last = entry.args
    state = b.bitcast(state, POINTER)
    b.call(enter, [state, *(b.ptrtoint(each, I64) for each in (frame, arguments, tile))])
    b.ret(steps.emitter.call("ndx_nest", I32, [result, exception, frame, state, first, last]))
    return module


@cache
def _machine() -> binding.TargetMachine:
    binding.initialize_native_asmparser()
    return target.machine(target.CPU_NAME, target.FEATURE_LIST)


def compile_kernel(kernel: Kernel, nest: str) -> bytes:
    module = binding.parse_assembly(nest.replace("@ndx_entry(", "@ndx_nest("))
    steps = _steps_of(kernel, nest)
    steps.triple, steps.data_layout = module.triple, module.data_layout
    module.link_in(binding.parse_assembly(str(steps)))
    for function in module.functions:
        if not function.is_declaration and function.name != "ndx_entry":
            function.linkage = binding.Linkage.internal
    module.get_function("ndx_nest").add_function_attribute("alwaysinline")
    options: Any = binding.PipelineTuningOptions(speed_level=2)
    # The steps have made the vectors already.
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False
    passes = binding.create_pass_builder(_machine(), options)
    passes.getModulePassManager().run(module, passes)
    return bytes(_machine().emit_object(module))


def assemble(text: str) -> bytes:
    return bytes(_machine().emit_object(binding.parse_assembly(text)))


def compile_driver() -> bytes:
    module = Driver().module
    module.triple = target.TRIPLE
    return assemble(str(module))


def source(kernel: Kernel) -> str:
    from ndx.kernels import loops

    return f"{kernel}\n\n@njit\n{inspect.getsource(getattr(loops, kernel.loop))}"
