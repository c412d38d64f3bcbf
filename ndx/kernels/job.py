"""Arranges a launch's loops into phases and tasks, as the words that the driver reads."""

import math
import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from ndx import settings
from ndx.engine.program import Stage, scalar_words
from ndx.kernels import frame as f
from ndx.kernels import loader
from ndx.kernels.phases import Phases
from ndx.kernels.plan import Loop, with_packing
from ndx.numpy_internals import address_of

# Work is in adds, or bytes moved, for one element.
TASK_WORK = 1 << 18  # about 2 microseconds
SHARED_WORK = 1 << 20  # less is done before another thread could help
SLAB_ELEMENTS = 1 << 14  # that stay in the cache from one pass to the next
STREAM_BYTES = 24 << 20  # a launch that moves more would push its results out of the cache anyway


class Job:
    """A launch's arguments are the addresses of its buffers and temporaries, then its scalars."""

    def __init__(self, stages: Sequence[Stage], buffers: int, scalars: int) -> None:
        sizes: list[int] = []  # of the temporaries; the last is for partial results
        self.loops = [loop for stage in stages for loop in with_packing(stage, sizes, buffers)]
        self.partials = buffers + len(sizes)
        if merging := [loop.partial_bytes for loop in self.loops if loop.merges]:
            sizes.append(max(merging))
        whole_lines = (size + 63 & -64 for size in sizes)
        *self.offsets, self.scratch_bytes = accumulate(whole_lines, initial=0)
        self.first_scalar = buffers + len(sizes)
        words = (word.char.replace("?", "q") for word in scalar_words(stages, scalars))
        self.pack = struct.Struct(f"{self.first_scalar}Q{''.join(words)}").pack

    def link(self, compile: bool) -> bool:
        """Find every kernel. False if one is missing and is not to be compiled."""
        chains: list[list[tuple[Loop, list[int]]]] = []
        for number, loop in enumerate(self.loops):
            frame = loop.frame(self.first_scalar)
            frame[f.CODE] = loader.address_of_kernel(loop.kernel, compile)
            if not frame[f.CODE]:
                return False
            frame[f.PARTIALS] = self.partials * loop.merges
            frame[f.STREAM] = 0 if _streams(loop, self.loops[number + 1 :]) else -1
            if chains and _follows_row_by_row(loop, [each for each, _ in chains[-1]]):
                chains[-1].append((loop, frame))
            else:
                chains.append([(loop, frame)])
        self.phases = Phases([phase for chain in chains for phase in _phases(chain)])
        return True

    def run(self, addresses: list[int], scalars: list[Any]) -> None:
        if self.offsets:
            scratch = np.empty(self.scratch_bytes + 64, np.uint8)
            start = address_of(scratch) + 63 & -64
            addresses = addresses + [start + offset for offset in self.offsets]
        self.phases.run(self.pack(*addresses, *scalars))


def _phases(chain: list[tuple[Loop, list[int]]]) -> Iterator[tuple[int, list[list[int]]]]:
    loop, frame = chain[0]
    if len(chain) == 1:
        frame[f.STEP] = _units_in_a_task(loop)
    else:
        _cut_into_slabs(chain)
    yield -(-frame[f.UNITS] // frame[f.STEP]), [frame for _, frame in chain]
    if loop.merges:
        merging = frame.copy()
        merging[f.MERGING] = 1
        merging[f.UNITS] = merging[f.STEP] = loop.results
        yield 1, [merging]


def _cut_into_slabs(chain: list[tuple[Loop, list[int]]]) -> None:
    """Give each task a few rows, and have its last pass fetch the next task's from memory."""
    rows = chain[0][0].stage.shape[0]
    widest = max(math.prod(loop.stage.shape) for loop, _ in chain)
    slab = _rounded(max(SLAB_ELEMENTS * rows // widest, 1))
    for _, frame in chain:
        frame[f.STEP] = frame[f.UNITS] // rows * slab
    loop, frame = chain[-1]
    first_read = {operand.buffer for operand in chain[0][0].stage.inputs}
    for n, operand in enumerate(loop.stage.inputs):
        if operand.buffer in first_read:
            frame[loop.first_ahead + n] = slab * operand.strides[0]


def _rounded(units: int) -> int:
    """Down to whole vectors, if there are several."""
    return units & -64 or units


def _streams(loop: Loop, later: list[Loop]) -> bool:
    """Whether the loop should store past the cache, where its outputs would only be in the way."""
    read = {operand.buffer for each in later for operand in each.stage.inputs}
    if any(operand.buffer in read for operand in loop.stage.outputs):
        return False
    return loop.bytes_moved > STREAM_BYTES


def _units_in_a_task(loop: Loop) -> int:
    stage, units = loop.stage, loop.results * loop.blocks
    work = math.prod(stage.shape) * stage.program.cost + loop.bytes_moved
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
    read = [each for each in loop.stage.inputs if each.buffer in written]
    return all(written[each.buffer] == each.strides[0] for each in read)
