"""Finds or compiles a stage's kernels, and launches them on CuPy's current stream."""

from __future__ import annotations

import importlib.metadata
import struct
import time
from collections.abc import Sequence
from functools import cache as memoized
from typing import TYPE_CHECKING, Any

import numpy as np

from ndx.cuda.plan import ACCESS, Kernel, Run, plan, scalar_reads
from ndx.engine import cache, profiling
from ndx.engine.exclusion import exclusively
from ndx.engine.program import Stage, scalar_word

if TYPE_CHECKING:
    from ndx.cuda.device import GPU


class StageLauncher:
    """Only the addresses and the scalars change from one launch of a stage to the next."""

    def __init__(self, gpu: GPU, stage: Stage) -> None:
        self.gpu, self.stage = gpu, stage
        self.buffers = [operand.buffer for operand in stage.inputs + stage.outputs]
        self.scalars: list[int] = []
        formats = ""
        for i, parts in scalar_reads(stage.program):
            read, dtype, _ = stage.program.instructions[i]
            first = stage.scalars[read.number]  # type: ignore[union-attr]
            self.scalars += range(first, first + parts)
            formats += f"{scalar_word(dtype).char}0q" * parts  # "0q" pads to a word
        self.pack = struct.Struct(formats).pack
        self.as_words = struct.Struct(f"{len(self.scalars)}q").unpack
        self.plans: dict[tuple[int, ...], list[tuple[Any, Run]]] = {}

    def planned(self, addresses: list[int]) -> list[tuple[Any, Run]]:
        """The loaded kernels and their launches, for operands at these addresses."""
        misalignments = tuple([address % ACCESS for address in addresses])
        if misalignments not in self.plans:
            runs = plan(self.stage, misalignments)
            self.plans[misalignments] = [(function_for(self.gpu, run.kernel), run) for run in runs]
        return self.plans[misalignments]

    def __call__(self, addresses: list[int], scalars: list[Any]) -> None:
        words = [addresses[buffer] for buffer in self.buffers]
        loaded = self.planned(words)
        words += self.as_words(self.pack(*[scalars[place] for place in self.scalars]))
        # The pool reuses a block only on the stream that had it, so it may go back at once.
        scratch = self.gpu.xp.cuda.alloc(loaded[0][1].scratch_bytes) if len(loaded) > 1 else None
        words.append(0 if scratch is None else scratch.ptr)
        for function, run in loaded:
            function(run.grid, run.block, (*run.extents, *words, *run.numbers))


def launch_all(
    gpu: GPU,
    stages: Sequence[StageLauncher],
    _: list[Any],
    addresses: list[int],
    scalars: list[Any],
) -> None:
    with gpu.selected:
        for stage in stages:
            if not profiling.OPEN:
                stage(addresses, scalars)
                continue
            gpu.synchronize()  # a profile times the kernel, not its place in the queue
            start = time.perf_counter()
            stage(addresses, scalars)
            gpu.synchronize()
            profiling.note(profiling.KERNEL, stage.stage.program.title, time.perf_counter() - start)


@memoized
def function_for(gpu: GPU, kernel: Kernel) -> Any:
    """The loaded kernel. It is never unloaded, for launches of it may still be queued."""
    key = f"{_generator()} {gpu.name} {gpu.capability} {kernel}"
    cubin = cache.load(key) if kernel.program.cacheable else None
    if cubin is None:
        with exclusively():
            from ndx.cuda import compiler

            start = time.perf_counter()
            cubin = compiler.assemble(compiler.to_ptx(kernel, gpu.capability), gpu.capability)
        profiling.note(profiling.COMPILE, kernel.program.title, time.perf_counter() - start)
        if kernel.program.cacheable:
            cache.store(key, cubin)
    module = gpu.xp.cuda.Module()
    module.load(cubin)
    return module.get_function(str(kernel.strategy))


@memoized
def _generator() -> str:
    versions = importlib.metadata.version("numba-cuda"), np.__version__  # NumPy gives constants
    return f"{cache.fingerprint('ops', 'engine', 'cuda')} {versions}"
