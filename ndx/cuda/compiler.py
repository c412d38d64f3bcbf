"""The `@cuda.jit` kernels, and all else that touches numba-cuda. None of it needs a GPU or driver.

Every kernel takes `count` results of `length` elements each, a block's `chunk` of those, and the
`words` that only the steps read.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from cuda.bindings import nvjitlink
from numba import cuda
from numba.cuda import types
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.extending import intrinsic

from ndx.cuda.emitter import CUDAEmitter
from ndx.cuda.plan import THREADS, WARP, Kernel, Run, Strategy
from ndx.cuda.steps import Steps, first_states, flatten
from ndx.ops.value import INDEX, Value, cast


@intrinsic
def opaque(typing_context: Any, index: Any) -> Any:
    """`index`, hidden from NVVM, which would unroll a batched loop again and divide to count it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emitter = CUDAEmitter(builder)
        x = Value(emitter, INDEX, arguments[0])
        return emitter.assembly("mov.b64 $0, $1;", "=l,l", INDEX, x).ir

    return types.int64(types.int64), generate


def elementwise(kernel: Kernel) -> Any:
    apply, apply_one = _steps(kernel, Steps.apply, Steps.apply_one)
    lanes, batch = kernel.lanes, kernel.batch

    @cuda.jit
    def run(count: int, length: int, chunk: int, words: tuple) -> None:
        thread = cuda.blockIdx.x * (THREADS * batch) + cuda.threadIdx.x
        packed = count & -lanes
        if thread * lanes < packed:
            apply(words, thread * lanes, THREADS * lanes, packed)
        if lanes > 1 and packed + thread < count:
            apply_one(words, packed + thread)

    return run


def lines(kernel: Kernel) -> Any:
    start, fold, finish = _steps(kernel, Steps.start, Steps.fold, Steps.finish)
    lanes, batch = kernel.lanes, kernel.batch

    @cuda.jit
    def run(count: int, length: int, chunk: int, words: tuple) -> None:
        line = cuda.grid(1) * lanes
        if line < count:
            state, at = start(words), 0
            while at < length:
                state = fold(words, state, line, at, 1, length)
                at = opaque(at + batch)
            finish(words, state, line, 0, 1)

    return run


def rows(kernel: Kernel) -> Any:
    start, fold, finish = _steps(kernel, Steps.start, Steps.fold, Steps.finish)
    fold_one, in_block = _steps(kernel, Steps.fold_one, Steps.merge_in_block)
    (in_warp,) = _steps(kernel, Steps.merge_in_warp)
    lanes, batch = kernel.lanes, kernel.batch

    @cuda.jit
    def run(count: int, length: int, chunk: int, words: tuple) -> None:
        rank, team = cuda.threadIdx.x, cuda.blockDim.x
        row = cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
        state = start(words)
        if row < count:
            at = cuda.blockIdx.y * chunk + rank * lanes
            stop = min((cuda.blockIdx.y + 1) * chunk, length)
            packed = stop & -lanes
            while at < packed:
                state = fold(words, state, row, at, team * lanes, packed)
                at = opaque(at + team * lanes * batch)
            if lanes > 1 and packed + rank < stop:
                state = fold_one(words, state, row, packed + rank)
        thread, distance = cuda.threadIdx.y * team + rank, team >> 1
        while distance >= WARP:
            state = in_block(words, state, thread, thread | distance)
            distance >>= 1
        while distance:
            state = in_warp(words, state, distance)
            distance >>= 1
        if rank == 0 and row < count:
            finish(words, state, row, cuda.blockIdx.y, cuda.gridDim.y)

    return run


def columns(kernel: Kernel) -> Any:
    start, fold, finish = _steps(kernel, Steps.start, Steps.fold, Steps.finish)
    (in_block,) = _steps(kernel, Steps.merge_in_block)
    lanes, batch = kernel.lanes, kernel.batch

    @cuda.jit
    def run(count: int, length: int, chunk: int, words: tuple) -> None:
        rank, team = cuda.threadIdx.y, cuda.blockDim.y
        place, width = cuda.threadIdx.x, cuda.blockDim.x
        column = cuda.grid(1) * lanes
        state = start(words)
        if column < count:
            at = cuda.blockIdx.y * chunk + rank
            stop = min((cuda.blockIdx.y + 1) * chunk, length)
            while at < stop:
                state = fold(words, state, column, at, team, stop)
                at = opaque(at + team * batch)
        distance = team >> 1
        while distance:
            state = in_block(words, state, rank * width + place, (rank | distance) * width + place)
            distance >>= 1
        if rank == 0 and column < count:
            finish(words, state, column, cuda.blockIdx.y, cuda.gridDim.y)

    return run


LOOPS = {
    Strategy.ELEMENTWISE: elementwise,
    Strategy.LINES: lines,
    Strategy.ROWS: rows,
    Strategy.PARTIALS: rows,
    Strategy.COLUMNS: columns,
}


def to_ptx(kernel: Kernel, capability: tuple[int, int]) -> str:
    """PTX whose one entry is named after the kernel's strategy."""
    signature = (*[types.int64] * 3, types.UniTuple(types.int64, kernel.words))
    with _row_stack_defined():
        function = LOOPS[kernel.strategy](kernel)
        ptx, _ = cuda.compile_ptx(function, signature, cc=capability, launch_bounds=THREADS)
    (mangled,) = re.findall(r"\.entry (\w+)", ptx)
    return str(ptx).replace(mangled, kernel.strategy)


def source(run: Run) -> str:
    kernel = run.kernel
    with _row_stack_defined():
        loops = textwrap.dedent(inspect.getsource(LOOPS[kernel.strategy](kernel).py_func))
    sizes = f"grid {run.grid}, block {run.block}, lanes {kernel.lanes}, batch {kernel.batch}"
    return f"# {kernel.strategy}: {sizes}\n{loops}"


def assemble(ptx: str, capability: tuple[int, int]) -> bytes:
    """A cubin, from the assembler inside nvJitLink, so that a driver never has to compile."""
    linker = nvjitlink.create(1, ["-arch=sm_{}{}".format(*capability)])
    try:
        text = ptx.encode()
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, text, len(text), "ndx")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
        return bytes(cubin)
    finally:
        nvjitlink.destroy(linker)


@contextmanager
def _row_stack_defined() -> Iterator[None]:
    """numba-cuda 0.30 overloads `np.row_stack` as its target loads, and NumPy 2.5 removed it."""
    with global_compiler_lock:
        missing = "row_stack" not in vars(np)
        if missing:
            vars(np)["row_stack"] = lambda tup: np.vstack(tup)
        try:
            yield
        finally:
            if missing:
                del vars(np)["row_stack"]


def _steps(kernel: Kernel, *methods: Callable[..., Any]) -> list[Any]:
    return [_step(kernel, method) for method in methods]


def _step(kernel: Kernel, method: Callable[..., Any]) -> Any:
    """A method of `Steps` as an intrinsic, which takes the kernel's words in place of `self`."""
    dtypes = [x.dtype for x in flatten(first_states(kernel, CUDAEmitter(None)))]
    state = types.Tuple(
        [types.boolean if t.kind == "b" else getattr(types, t.name) for t in dtypes]
    )
    gives = types.void if method.__annotations__["return"] is None else state

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emitter = CUDAEmitter(builder)

        def unpack(values: Any, dtypes: list[np.dtype]) -> tuple[Value, ...]:
            members = (builder.extract_value(values, i) for i in range(len(dtypes)))
            return tuple(Value(emitter, *pair) for pair in zip(dtypes, members, strict=True))

        operands: list[Any] = []
        for i, kind in enumerate(signature.args[1]):
            operand = builder.extract_value(arguments[1], i)
            if kind == state:
                operands.append(unpack(operand, dtypes))
            else:
                operands.append(cast(Value(emitter, np.dtype(kind.name), operand), INDEX))
        steps = Steps(kernel, emitter, unpack(arguments[0], [INDEX] * kernel.words))
        if (result := method(steps, *operands)) is None:
            return context.get_dummy_value()
        return context.make_tuple(builder, state, [x.ir for x in result])

    @intrinsic
    def step(typing_context: Any, words: Any, *operands: Any) -> Any:
        return gives(words, types.StarArgTuple.from_types(operands)), generate

    return step
