"""What a kernel is told: its `Kernel` when it is compiled, and its frame when it runs.

A frame is an array of int64: the words below, then for the `n` operands and `m` scalars

    n + m  places in the launch's arguments, of the addresses and then of the scalars
    n      strides along the lanes
    n      strides along the rows
    n      how far ahead to prefetch
    ...    the outer kept axes and then the outer reduced ones, each as its size and n strides,
           innermost first, and each list ending in an axis that never runs out
"""

from typing import NamedTuple

from ndx.engine.program import Program

(
    CODE,  # the kernel's address
    UNITS,  # of work; a unit is one result of one block
    STEP,  # the units in a task
    MERGING,  # 1 for the pass that combines the blocks' partial results
    RUN,  # elements along the lanes
    ROWS,  # along the innermost reduced axis, if the lanes are on a kept one
    KEPT,  # the number of results
    COUNT,  # elements in each result
    BLOCK,  # how many of those are folded in one unit
    BLOCKS,
    TILE,  # columns whose states are kept at once
    GROUP,  # rows that are folded while a state is in registers
    PEEL,  # lanes - 1 if vectors should be aligned to the first output, or else 0
    STREAM,  # a vector is stored past the cache if its address has none of these bits
    PARTIALS,  # the place in the arguments of the blocks' states
    REDUCED_AXES,  # where in the frame they start
    HEADER,
) = range(17)

ENDLESS = 1 << 62
MAX_TILE = 1024
LINE_BYTES = 64
# An operand's stride along the lanes, in elements, where the code depends on it.
UNIFORM, DENSE, REVERSED, MAX_INTERLEAVED, STRIDED = 0, 1, -1, 4, None


class Kernel(NamedTuple):
    """All that decides a kernel's code. It holds no size and no scalar's value."""

    program: Program
    loop: str  # a function in `loops`
    lanes: int
    access: tuple[int | None, ...]  # for each input and output

    def __str__(self) -> str:
        return f"{self.program}\nloop: {self.loop}, lanes: {self.lanes}, strides: {self.access}"
