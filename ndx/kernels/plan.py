"""Chooses a stage's loop, and cuts its work into units.

The order of a reduction must follow from its operand's shape and memory order alone, so that its
bits are the same whatever was fused into it and however many threads share it.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import compress, takewhile

import numpy as np

from ndx import settings
from ndx.engine.exclusion import cached_property
from ndx.engine.program import Axis, Instruction, Operand, Program, Read, Stage, collapse, size_of
from ndx.kernels import frame as f
from ndx.kernels.frame import Kernel
from ndx.kernels.target import REGISTER_BYTES

ORDERED_LANES = 16  # of a float reduction, on every processor
SHORT = 4  # an innermost axis of this size is better looped over than laid along the lanes
LONG = 64  # one of this size fills the lanes
WORTH_MERGING = 48
LONG_BLOCK, SHORT_BLOCK = 1 << 14, 1 << 10
FEW_RESULTS = 256  # too few to share among threads, so each is split into blocks
TRANSPOSED_TILE, TRANSPOSED_BLOCK = 256, 64
PREFETCH_BYTES, NEAR_BYTES = 8192, 512  # ahead in memory, and in operands that the cache holds
CACHED_BYTES = 12 << 20
WORTH_WIDENING = 24  # the cost from which four independent vectors hide more latency than two
WORTH_PEELING = 256
WORTH_PACKING = 16  # times that each element of a strided input is read
MAX_PACKED = 1 << 16


@dataclass(frozen=True)
class Loop:
    """How one stage runs."""

    stage: Stage
    kernel: Kernel
    lane: Axis
    row: Axis
    kept: list[Axis]  # all others
    reduced: list[Axis]
    results: int
    count: int
    block: int
    tile: int = f.MAX_TILE
    group: int = 8
    in_order: bool = True  # the units go through the stage's kept axes in their order

    @cached_property
    def bytes_moved(self) -> int:
        stage, total = self.stage, 0
        for operand, dtype in zip(stage.inputs + stage.outputs, stage.program.dtypes, strict=True):
            total += dtype.itemsize * math.prod(compress(stage.shape, operand.strides))
        return total

    @property
    def blocks(self) -> int:
        return -(-self.count // self.block)

    @property
    def merges(self) -> bool:
        return self.blocks > 1 and bool(self.stage.program.reductions)

    @property
    def partial_bytes(self) -> int:
        """Room for every block's states: a reducer has at most four, of at most eight bytes."""
        padded = self.results
        if self.kernel.loop == "across":
            padded += self.results // self.lane.size * self.kernel.lanes
        return self.blocks * padded * 32 * len(self.stage.program.reductions)

    @property
    def first_ahead(self) -> int:
        """Where in the frame the distances to prefetch at begin."""
        return f.HEADER + 3 * len(self.kernel.access) + len(self.stage.scalars)

    def _ahead(self, distance: int, lane_stride: int, row_stride: int) -> int:
        if self.row.size > LONG and abs(lane_stride) > max(abs(row_stride), f.LINE_BYTES):
            return row_stride * self.group * 2  # a transposed operand's next lines
        if self.row.size > self.group and abs(row_stride) * self.group > PREFETCH_BYTES:
            return row_stride * self.group
        return distance if lane_stride > 0 else -distance

    def frame(self, first_scalar: int) -> list[int]:
        stage, words = self.stage, [0] * f.HEADER
        words[f.UNITS] = self.results * self.blocks
        words[f.RUN], words[f.ROWS] = self.lane.size, self.row.size
        words[f.KEPT], words[f.COUNT] = self.results, self.count
        words[f.BLOCK], words[f.BLOCKS] = self.block, self.blocks
        words[f.TILE], words[f.GROUP] = self.tile, self.group
        words[f.PEEL] = (self.kernel.lanes - 1) * (self.lane.size >= WORTH_PEELING)
        words += [operand.buffer for operand in stage.inputs + stage.outputs]
        words += [first_scalar + place for place in stage.scalars]
        words += self.lane.strides + self.row.strides
        distance = PREFETCH_BYTES if self.bytes_moved > CACHED_BYTES else NEAR_BYTES
        words += map(partial(self._ahead, distance), self.lane.strides, self.row.strides)
        for axes in self.kept, self.reduced:
            words[f.REDUCED_AXES] = len(words)
            for axis in [*reversed(axes), _still(stage, f.ENDLESS)]:
                words += axis.size, *axis.strides
        return words


def _still(stage: Stage, size: int = 1) -> Axis:
    return Axis(size, (0,) * len(stage.inputs + stage.outputs))


@lru_cache(1024)
def _kernel(program: Program, loop: str, strides: tuple[int, ...]) -> Kernel:
    """`strides` are those along the lanes."""
    access, inputs = [], len(strides) - len(program.stores)
    for n, (stride, dtype) in enumerate(zip(strides, program.dtypes, strict=True)):
        step, rest = divmod(stride, dtype.itemsize)
        shuffles = dtype.kind != "c" and n < inputs
        lowest, highest = (f.REVERSED, f.MAX_INTERLEAVED) if shuffles else (f.UNIFORM, f.DENSE)
        access.append(step if not rest and lowest <= step <= highest else f.STRIDED)
    dtypes = [each.dtype for each in program.instructions]
    widest = max(4 if dtype == np.float16 else dtype.itemsize for dtype in dtypes)
    registers = 4 if program.cost >= WORTH_WIDENING and loop == "elementwise" else 2
    lanes = min(registers * REGISTER_BYTES // widest, 16 if f.STRIDED in access else 64)
    if loop == "along" and any(map(program.is_inexact, program.reductions)):
        lanes = ORDERED_LANES
    return Kernel(program, loop, lanes, tuple(access))


def plan(stage: Stage) -> Loop:
    kept = collapse(stage, reduced=False)
    if not stage.program.reductions:
        return _plan_map(stage, kept or [_still(stage)])
    reduced = collapse(stage, reduced=True) or [_still(stage)]
    results, count = size_of(kept), size_of(reduced)
    inner_first = list(zip(stage.reduced, stage.shape, strict=True))[::-1]
    is_inner = bool(inner_first) and inner_first[0][0]
    run = math.prod(size for _, size in takewhile(lambda axis: axis[0] == is_inner, inner_first))
    if is_inner:  # merging the lanes takes as long as loading some dozens of elements one by one
        along = run >= (WORTH_MERGING if results >= LONG else ORDERED_LANES)
    else:
        along = run <= SHORT and count > LONG
    if results > 1 and not along:
        return _plan_across(stage, kept, reduced, is_inner)
    # Results that interleave in memory take turns at each block while it is in the cache.
    block = count if stage.program.sequential else LONG_BLOCK if is_inner else SHORT_BLOCK
    *reduced, lane = reduced
    kernel = _kernel(stage.program, "along", lane.strides)
    return Loop(stage, kernel, lane, _still(stage), kept, reduced, results, count, block)


def _plan_across(stage: Stage, kept: list[Axis], reduced: list[Axis], is_inner: bool) -> Loop:
    results, count = size_of(kept), size_of(reduced)
    whole = stage.program.sequential or results > FEW_RESULTS
    block = count if whole else max(LONG_BLOCK // results, 256)
    in_order = len(kept) < 2 or kept[-1].size > SHORT or kept[-2].size < LONG
    lane, row = kept.pop(-1 if in_order else -2), reduced.pop()
    tiles = settings.threads * -(-lane.size // (settings.threads * f.MAX_TILE))
    tile = min(max(-(-lane.size // tiles // 64) * 64, FEW_RESULTS), f.MAX_TILE)
    group = 8 if lane.size > LONG and not is_inner else 64
    kernel = _kernel(stage.program, "across", lane.strides)
    return Loop(
        stage, kernel, lane, row, kept, reduced, results, count, block, tile, group, in_order
    )


def _plan_map(stage: Stage, axes: list[Axis]) -> Loop:
    short = list(takewhile(lambda axis: axis.size <= SHORT, axes[::-1]))[::-1]
    if (
        0 < len(short) < len(axes)
        and axes[-len(short) - 1].size > 2 * SHORT
        and size_of(short) <= LONG
    ):
        # The short axes are looped over as if they were reduced.
        (*outer, lane), count = axes[: -len(short)], size_of(short)
        kernel, results = _kernel(stage.program, "across", lane.strides), size_of(axes) // count
        tile = f.MAX_TILE if len(short) == 1 else LONG
        return Loop(stage, kernel, lane, short[-1], outer, short[:-1], results, count, count, tile)
    *outer, lane = axes
    kernel = _kernel(stage.program, "elementwise", lane.strides)
    for n, stride in enumerate(lane.strides):
        nearest = min(outer, key=lambda axis: abs(axis.strides[n]) or f.ENDLESS, default=None)
        if nearest and abs(stride) > 64 >= 4 * abs(nearest.strides[n]) > 0 and nearest.size >= 8:
            # A transposed operand: use up each of its cache lines before moving on.
            outer.pop(next(k for k, axis in enumerate(outer) if axis is nearest))
            results, count = size_of(outer) * lane.size, nearest.size
            return Loop(
                stage, kernel._replace(loop="across"), lane, nearest, outer, [], results, count,
                TRANSPOSED_BLOCK, TRANSPOSED_TILE, in_order=False,
            )  # fmt: skip
    return Loop(stage, kernel, lane, _still(stage), outer, [], size_of(axes), 1, 1)


def with_packing(stage: Stage, scratch: list[int], first_scratch: int) -> list[Loop]:
    """The stage's loop, after any that copy its small strided inputs to where they lie dense.

    `scratch` has the sizes of the launch's temporary buffers, which are numbered from
    `first_scratch`, and gains those of the copies.
    """
    loop, copies, inputs = plan(stage), [], list(stage.inputs)
    for n, (operand, dtype) in enumerate(zip(stage.inputs, stage.program.dtypes, strict=False)):
        if loop.kernel.access[n] in (f.UNIFORM, f.DENSE):
            continue
        moving = [k for k, stride in enumerate(operand.strides) if stride]
        size = math.prod(stage.shape[k] for k in moving)
        if size * WORTH_PACKING <= math.prod(stage.shape) and size <= MAX_PACKED:
            moving.sort(key=lambda k: operand.strides[k] == loop.lane.strides[n])
            strides, step = [0] * len(stage.shape), dtype.itemsize
            for k in reversed(moving):
                strides[k], step = step, step * stage.shape[k]
            inputs[n] = Operand(first_scratch + len(scratch), tuple(strides))
            scratch.append(step)
            source, copy = (
                Operand(each.buffer, tuple(each.strides[k] for k in moving))
                for each in (operand, inputs[n])
            )
            program = Program((Instruction(Read("element", 0), dtype),), (0,))
            shape = tuple(stage.shape[k] for k in moving)
            copies.append(
                plan(Stage(program, shape, (False,) * len(shape), (source,), (copy,), ()))
            )
    return [*copies, plan(replace(stage, inputs=tuple(inputs))) if copies else loop]
