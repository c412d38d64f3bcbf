"""The three `@njit` loop nests that all kernels are made from.

They only count. Each `step` is a function that `Steps` generates for one program, and that LLVM
inlines. A kernel does the units of work from `first` up to `last`.
"""

from typing import Any

from ndx.kernels.frame import BLOCK, BLOCKS, COUNT, GROUP, KEPT, MERGING, ROWS, RUN, TILE
from ndx.kernels.intrinsics import least, step


def elementwise(frame: Any, state: Any, first: int, last: int) -> None:
    """No reduction: the lanes run along the innermost axis."""
    lanes, run = step.lanes(state), frame[RUN]
    start = step.seek_kept(state, first, run)
    while first < last:
        stop = least(run, start + last - first)
        i = start - step.misalignment(state, start)
        while i < stop:
            step.visit(state, i, start, stop, 0, 0)
            i += lanes
        step.next_kept(state)
        first += stop - start
        start = 0


def along(frame: Any, state: Any, first: int, last: int) -> None:
    """One result at a time: element n of it is folded in lane n % lanes, and the lanes merge."""
    lanes, run, kept = step.lanes(state), frame[RUN], frame[KEPT]
    count, block, blocks = frame[COUNT], frame[BLOCK], frame[BLOCKS]
    number = first // kept
    result = first - number * kept
    step.seek_kept(state, result, 1)
    while first < last:
        step.start(state)
        if frame[MERGING]:
            step.restore_partial(state, result)
            done = 1
            while done < blocks:
                step.merge_partial(state, done * kept + result)
                done += 1
        else:
            done = number * block
            end = least(done + block, count)
            start = step.seek_reduced(state, done, run)
            while done < end:
                stop = least(run, start + end - done)
                i = start - (done & lanes - 1)
                while i < stop:
                    step.visit(state, i, start, stop, 0, done - start)
                    i += lanes
                done += stop - start
                start = 0
                if done < end:
                    step.next_reduced(state)
            step.merge_lanes(state)
        if blocks > 1 and not frame[MERGING]:
            step.save_partial(state, first)
        else:
            step.finish(state, 0, 0, 0)
        first += 1
        result += 1
        step.next_kept(state)
        if result == kept:
            number, result = number + 1, step.seek_kept(state, 0, 1)


def across(frame: Any, state: Any, first: int, last: int) -> None:
    """A result in each lane. A tile of columns is folded a few rows at a time, from the top."""
    lanes, run, kept = step.lanes(state), frame[RUN], frame[KEPT]
    count, block, blocks = frame[COUNT], frame[BLOCK], frame[BLOCKS]
    rows, tile, group, merging = frame[ROWS], frame[TILE], frame[GROUP], frame[MERGING]
    number = first // kept
    result = first - number * kept
    start = step.seek_kept(state, result, run)
    slots = kept // run * ((run - 1) // lanes + 1)  # a block's vectors of partial results
    slot = 0
    while first < last:
        stop = least(run, start + least(tile, last - first))
        done = begin = number * block
        end = begin + 1 if merging else least(begin + block, count)
        top = step.seek_reduced(state, done, rows)
        while done < end:
            bottom = least(rows, top + least(group, end - done))
            after = done + bottom - top
            i = start
            while i < stop:
                here = number * slots + slot + step.vectors(state, i - start)
                if merging:
                    step.restore_partial(state, here)
                    row = 1
                    while row < blocks:
                        step.merge_partial(state, row * slots + here)
                        row += 1
                else:
                    if done == begin:
                        step.start(state)
                    else:
                        step.restore_tile(state, i - start)
                    row = top
                    while row < bottom:
                        step.visit(state, i, start, stop, row, done - top + row)
                        row += 1
                if after < end:
                    step.save_tile(state, i - start)
                elif blocks > 1 and not merging:
                    step.save_partial(state, here)
                else:
                    step.finish(state, i, start, stop)
                i += lanes
            done, top = after, bottom
            if top == rows and done < end:
                step.next_reduced(state)
                top = 0
        slot += step.vectors(state, stop - start + lanes - 1)
        first += stop - start
        result += stop - start
        start = stop
        if result == kept:
            number, result, slot = number + 1, 0, 0
            start = step.seek_kept(state, 0, 1)
        elif start == run:
            step.next_kept(state)
            start = 0
