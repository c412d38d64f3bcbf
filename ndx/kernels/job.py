"""Arranges a launch's loops into phases and tasks, as the words that the driver reads."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndx import settings
from ndx.engine.program import Stage, scalar_words
from ndx.kernels import frame as f
from ndx.kernels import loader, team
from ndx.kernels.plan import Loop, dtypes_of, with_packing
from ndx.numpy_internals import address_of

# Work is in adds, or bytes moved, for one element.
TASK_WORK = 1 << 19  # about 5 microseconds
SHARED_WORK = 1 << 20  # less is done before another thread could help
SLAB_ELEMENTS = 1 << 14  # that stay in the cache from one pass to the next
STREAM_BYTES = 24 << 20  # a launch that moves more would push its results out of the cache anyway


class Job:
    def __init__(self, stages: Sequence[Stage], buffers: int, scalars: int) -> None:
        self.scratch: list[int] = []  # the bytes in each temporary buffer
        self.loops = [
            loop for stage in stages for loop in with_packing(stage, self.scratch, buffers)
        ]
        partials = buffers + len(self.scratch)
        self.scratch += (
            [max(loop.partial_bytes for loop in self.loops if loop.merges)]
            if any(loop.merges for loop in self.loops)
            else []
        )
        first_scalar = buffers + len(self.scratch)
        self.frames = [loop.frame(first_scalar) for loop in self.loops]
        for number, (loop, frame) in enumerate(zip(self.loops, self.frames, strict=True)):
            frame[f.PARTIALS] = partials * loop.merges
            if _streams(loop, self.loops[number + 1 :]):
                frame[f.STREAM] = 0
        words = "".join(
            "q" if word.kind == "b" else word.char for word in scalar_words(stages, scalars)
        )
        self.pack = struct.Struct(f"{first_scalar}Q{words}").pack
        self.offsets = [0]
        for size in self.scratch:
            self.offsets.append(self.offsets[-1] + -(-size // 64) * 64)
        self.scratch_bytes = self.offsets.pop() + 64

    def link(self, compile: bool) -> bool:
        """Find every kernel. False if one is missing and is not to be compiled."""
        for loop, frame in zip(self.loops, self.frames, strict=True):
            frame[f.CODE] = loader.address_of_kernel(loop.kernel, compile)
            if not frame[f.CODE]:
                return False
        self.drive = loader.driver()
        phases = self._phases()
        self.memory = [np.array(frame, np.int64) for _, frames in phases for frame in frames]
        places, words = map(address_of, self.memory), [len(phases)]
        for tasks, frames in phases:
            words += tasks, len(frames), *(next(places) for _ in frames)
        self.words = np.array(words, np.int64).tobytes()
        return True

    def _phases(self) -> list[tuple[int, list[list[int]]]]:
        chains: list[list[int]] = []
        for number, loop in enumerate(self.loops):
            if chains and _follows_row_by_row(loop, [self.loops[k] for k in chains[-1]]):
                chains[-1].append(number)
            else:
                chains.append([number])
        phases = []
        for chain in chains:
            loop, frames = self.loops[chain[0]], [self.frames[k] for k in chain]
            if len(chain) == 1:
                frames[0][f.STEP] = _units_in_a_task(loop)
            else:
                rows = loop.stage.shape[0]
                widest = max(math.prod(self.loops[k].stage.shape) for k in chain)
                slab = _rounded(max(SLAB_ELEMENTS * rows // widest, 1))
                for frame in frames:
                    frame[f.STEP] = frame[f.UNITS] // rows * slab
            phases.append((-(-frames[0][f.UNITS] // frames[0][f.STEP]), frames))
            if loop.merges:
                merging = frames[0].copy()
                merging[f.MERGING], merging[f.UNITS], merging[f.STEP] = (
                    1,
                    loop.results,
                    loop.results,
                )
                phases.append((1, [merging]))
        return phases

    def run(self, addresses: list[int], scalars: list[Any]) -> None:
        crew = team.current
        if crew is None or crew.threads != settings.threads:
            crew = team.assemble(self.drive)
        if self.scratch:
            scratch = np.empty(self.scratch_bytes, np.uint8)
            start = address_of(scratch) + 63 & -64
            addresses = addresses + [start + offset for offset in self.offsets]
        self.drive(
            team.RESULT, None, crew.pointer, self.words, self.pack(*addresses, *scalars), None
        )


def _rounded(units: int) -> int:
    """Down to whole vectors, if there are several."""
    return units & -64 or units


def _bytes_moved(stage: Stage) -> int:
    return sum(
        dtype.itemsize
        * math.prod(n for n, stride in zip(stage.shape, operand.strides, strict=True) if stride)
        for operand, dtype in zip(stage.inputs + stage.outputs, dtypes_of(stage), strict=True)
    )


def _streams(loop: Loop, later: list[Loop]) -> bool:
    """Whether the loop should store past the cache: nothing has its outputs there or soon will."""
    stage = loop.stage
    read = {operand.buffer for each in (loop, *later) for operand in each.stage.inputs}
    if read & {operand.buffer for operand in stage.outputs} or (
        stage.overwrites and _updates(stage)
    ):
        return False
    return loop.in_order and _bytes_moved(stage) > STREAM_BYTES


def _updates(stage: Stage) -> bool:
    """Whether a write may be reading its own target, which would be an input of the same strides."""
    return any(operand.strides == stage.outputs[-1].strides for operand in stage.inputs)


def _units_in_a_task(loop: Loop) -> int:
    stage, units = loop.stage, loop.results * loop.blocks
    work = math.prod(stage.shape) * stage.program.cost + _bytes_moved(stage)
    if work < SHARED_WORK:
        return units
    step = max(units * TASK_WORK // work, units // (64 * settings.threads), 1)
    if loop.kernel.loop == "across":
        if loop.merges:
            return -(-step // loop.results) * loop.results
        if loop.row.size > loop.group or not loop.in_order:
            return max(step // loop.tile, 1) * loop.tile
    return _rounded(step)


def _follows_row_by_row(loop: Loop, chain: list[Loop]) -> bool:
    """Whether a task may run the loop on some rows as soon as the chain has done those rows."""
    loops = [*chain, loop]
    if not all(each.stage.shape and each.in_order and each.blocks == 1 for each in loops):
        return False
    rows = loop.stage.shape[0]
    if rows < 8 * settings.threads or any(
        each.stage.shape[0] != rows or each.stage.reduced[0] for each in loops
    ):
        return False
    written = {out.buffer: out.strides[0] for each in chain for out in each.stage.outputs}
    return all(
        written.get(each.buffer, each.strides[0]) == each.strides[0] for each in loop.stage.inputs
    )
