"""Divides a stage among a GPU's threads.

A thread works on *packs* of neighbouring elements, one in each of its lanes, and loads a *batch* of
packs before it uses any, so that enough bytes are in flight. A *team* of threads shares a result.
When the results are too few to fill the GPU, each is split into *chunks* for several blocks, and a
second kernel merges their partial states.

Teams and chunks depend on the stage's shape alone. So the order of a reduction, and with it every
bit of the result, is the same on each run and each GPU, whatever was fused into it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ndx.cuda.indexing import Form, describe
from ndx.engine.program import Axis, Program, Read, Stage, collapse, size_of
from ndx.ops.value import part_dtype

WARP = 32
THREADS = 256  # in a block
BLOCKS = 4096  # fill the largest GPU several times over, so that little is lost to the last wave
ACCESS = 16  # bytes in the widest load or store
IN_FLIGHT = 64  # bytes that a thread should be waiting for
MAX_BATCH = 4  # packs; twice that where one thread has a whole line to itself
MAX_COST = 512  # of a batch, in adds: beyond it the code grows and memory is not the limit
ROW_LANES = 4  # fixed, because it is part of a row's order
SHORT = 16  # elements that one thread reduces sooner than a team
SHARE = 64  # elements for each thread of a team
LONGEST_IN_ORDER = 1 << 12  # elements of a product that are worth NumPy's very order
NARROW = 1 << 31  # indices and byte offsets below it take 32-bit arithmetic
STATE_BYTES = 4 * 8  # room for one reducer's partial state


class Strategy(StrEnum):
    ELEMENTWISE = "elementwise"
    LINES = "lines"  # a thread for each result, in order: short axes, products and scans
    ROWS = "rows"  # a team reads along the reduced axes, which are innermost
    COLUMNS = "columns"  # a warp reads across the reduced axes, and a team spans the warps
    PARTIALS = "partials"  # ROWS, over the states of a split reduction


@dataclass(frozen=True)
class Kernel:
    """All that decides a kernel's code."""

    program: Program
    strategy: Strategy
    kept: Form
    reduced: Form
    index: np.dtype
    lanes: int
    batch: int
    packed: bool  # no pack crosses the end of an axis
    aligned: tuple[int, ...]  # for each operand, the bytes that one access may move
    split: bool  # it stores partial states, not results
    words: int  # parameters: addresses, scalars, the partial states' address, then `Run.numbers`

    def __str__(self) -> str:
        fields = ", ".join(f"{k}={v}" for k, v in vars(self).items() if k != "program")
        return f"{fields}\n{self.program}"


class Run(NamedTuple):
    """A kernel with the numbers of one launch."""

    kernel: Kernel
    grid: tuple[int, int]
    block: tuple[int, int]
    extents: tuple[int, int, int]  # the results, the elements of each and those of a chunk
    numbers: tuple[int, ...]  # the elements of each result, then the kept and the reduced axes

    @property
    def scratch_bytes(self) -> int:
        """Room for the partial states, if the kernel is split."""
        return self.extents[0] * self.grid[1] * len(self.kernel.program.reductions) * STATE_BYTES


def reads(program: Program, *kinds: str) -> list[tuple[int, np.dtype]]:
    """The number and dtype of each operand of these kinds."""
    found = {
        operation.number: dtype
        for operation, dtype, _ in program.instructions
        if isinstance(operation, Read) and operation.kind in kinds
    }
    return sorted(found.items())


def scalar_reads(program: Program) -> list[tuple[int, int]]:
    """Each scalar instruction, with the number of words that it takes."""
    return [
        (i, 2 if dtype.kind == "c" else 1)
        for i, (operation, dtype, _) in enumerate(program.instructions)
        if isinstance(operation, Read) and operation.kind == "scalar"
    ]


def plan(stage: Stage, addresses: Sequence[int]) -> list[Run]:
    """The launches for a stage whose operands have these addresses, modulo `ACCESS`."""
    program, dtypes = stage.program, stage.program.dtypes
    itemsizes = [dtype.itemsize for dtype in dtypes]
    kept, reduced = collapse(stage, False), collapse(stage, True)
    count, length = size_of(kept), size_of(reduced)
    strategy = _strategy(stage, count, length)

    along = reduced if strategy is Strategy.ROWS else kept
    inner = along[-1] if along else Axis(1, (0,) * len(dtypes))
    dense = [n for n, size in enumerate(itemsizes) if inner.strides[n] == size]
    aligned = _alignments(kept + reduced, addresses, dtypes)
    if strategy is Strategy.ROWS:
        lanes = ROW_LANES
    else:
        lanes = ACCESS // max((itemsizes[n] for n in dense), default=ACCESS)
        lanes = min(lanes, _power_below(MAX_COST // program.cost))
        if program.reductions:  # each lane has its own state
            lanes = 1 if program.sequential or count < WARP * ROW_LANES else min(lanes, ROW_LANES)
    takes_a_tail = len(along) == 1 and strategy in (Strategy.ROWS, Strategy.ELEMENTWISE)
    packed = takes_a_tail or inner.size % lanes == 0
    others = [axis for axis in kept + reduced if axis is not inner]
    widths = {n: min(lanes * itemsizes[n], ACCESS) for n in dense}
    if packed and all(_gcd(others, addresses, n) % width == 0 for n, width in widths.items()):
        aligned = [widths.get(n, one) for n, one in enumerate(aligned)]
    elif strategy is not Strategy.ROWS:
        lanes, packed = 1, True

    loaded = lanes * sum(itemsizes[n] for n, _ in reads(program, "element") if _moves(stage, n))
    most = 2 * MAX_BATCH if strategy is Strategy.LINES and length > SHORT else MAX_BATCH
    batch = _power_below(min(most, IN_FLIGHT // max(loaded, 1), MAX_COST // program.cost // lanes))

    narrow = max(count, length, _reach(kept + reduced, len(dtypes))) < NARROW
    index = np.dtype(np.int32 if narrow else np.int64)
    kept_form, kept_words = describe(kept, itemsizes, 8 * index.itemsize)
    reduced_form, reduced_words = describe(reduced, itemsizes, 8 * index.itemsize)
    numbers = (length, *kept_words, *reduced_words)
    words = len(dtypes) + sum(parts for _, parts in scalar_reads(program)) + 1 + len(numbers)

    tiles, block, chunk = _geometry(strategy, count, length, lanes, batch)
    chunks = _cover(length, chunk)
    kernel = Kernel(
        program, strategy, kept_form, reduced_form, index, lanes, batch, packed, tuple(aligned),
        chunks > 1, words,
    )  # fmt: skip
    runs = [Run(kernel, (tiles, chunks), block, (count, length, chunk), numbers)]
    if kernel.split:
        kernel = replace(kernel, strategy=Strategy.PARTIALS, lanes=1, batch=MAX_BATCH, split=False)
        team = min(_power_below(chunks // MAX_BATCH), THREADS)
        block = team, THREADS // team
        runs += [Run(kernel, (_cover(count, block[1]), 1), block, (count, chunks, chunks), numbers)]
    return runs


def _strategy(stage: Stage, count: int, length: int) -> Strategy:
    program = stage.program
    if not program.reductions:
        return Strategy.ELEMENTWISE
    scans = any(reducer.running for reducer in program.reductions.values())
    if length <= SHORT or scans or (program.sequential and length <= LONGEST_IN_ORDER):
        return Strategy.LINES
    if stage.reduced[-1]:
        return Strategy.ROWS
    return Strategy.LINES if count >= BLOCKS * THREADS else Strategy.COLUMNS


def _geometry(
    strategy: Strategy, count: int, length: int, lanes: int, batch: int
) -> tuple[int, tuple[int, int], int]:
    """The blocks that cover the results, the threads of each, and the elements of a chunk."""
    if strategy is Strategy.ELEMENTWISE:
        return _cover(count, THREADS * lanes * batch), (THREADS, 1), 1
    if strategy is Strategy.LINES:
        threads = THREADS if count >= BLOCKS * WARP else WARP  # few lines: use every processor
        return _cover(count, threads * lanes), (threads, 1), length
    if strategy is Strategy.ROWS:
        team = min(max(_power_below(2 * length // SHARE), ROW_LANES), THREADS)
        block = team, THREADS // team
        tiles = busy = _cover(count, block[1])
    else:
        width = min(count, WARP)
        team = _power_below(THREADS // width)
        block = width, team
        tiles, busy = _cover(count, width * lanes), _cover(count, width * ROW_LANES)
    chunks = max(min(BLOCKS // busy, 2 * length // (team * SHARE) - 1), 1)
    turn = team * ROW_LANES
    return tiles, block, turn * _cover(length, chunks * turn)


def _alignments(
    axes: list[Axis], addresses: Sequence[int], dtypes: Sequence[np.dtype]
) -> list[int]:
    """The bytes that an access to one element of each operand may move."""
    found = [math.gcd(_gcd(axes, addresses, n), each.itemsize) for n, each in enumerate(dtypes)]
    for alignment, dtype in zip(found, dtypes, strict=True):
        if alignment < part_dtype(dtype).itemsize:
            raise ValueError(
                f"a GPU cannot read {dtype} elements that are aligned to only {alignment} bytes. "
                "Copy the bytes before viewing them as this dtype."
            )
    return found


def _gcd(axes: list[Axis], addresses: Sequence[int], operand: int) -> int:
    return math.gcd(ACCESS, addresses[operand], *(axis.strides[operand] for axis in axes))


def _moves(stage: Stage, operand: int) -> bool:
    """Whether an input differs from one pack of a batch to the next."""
    pairs = zip(stage.inputs[operand].strides, stage.reduced, strict=True)
    return any(stride for stride, reduced in pairs if reduced == any(stage.reduced))


def _reach(axes: list[Axis], operands: int) -> int:
    """The most bytes that any operand spans."""
    return max(sum(size * abs(strides[n]) for size, strides in axes) for n in range(operands))


def _cover(total: int, each: int) -> int:
    return -(-total // each)


def _power_below(n: int) -> int:
    """The largest power of two up to `n`, or 1."""
    return 1 << max(n.bit_length() - 1, 0)
