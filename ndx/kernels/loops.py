"""The three loop nests, which `@njit` compiles once for each kernel.

They only count. Each `step` is an intrinsic that expands to the vector instructions of the program
being compiled, as `Steps` describes. A kernel does the units of work from `first` up to `last`.
"""

from typing import Any

from ndx.kernels.frame import BLOCK, BLOCKS, COUNT, GROUP, KEPT, MERGING, ROWS, RUN, TILE
from ndx.kernels.intrinsics import least, step


def elementwise(frame: Any, arguments: Any, first: int, last: int) -> None:
    """No reduction: the lanes run along the innermost axis."""
    step.enter(frame, arguments)
    run = frame[RUN]
    start = step.seek_kept(first, run)
    while first < last:
        stop = least(run, start + last - first)
        i = start - step.misalignment(start)
        while i < stop:
            step.visit(i, start, stop, 0, 0)
            i += step.lanes()
        step.next_kept()
        first += stop - start
        start = 0


def along(frame: Any, arguments: Any, first: int, last: int) -> None:
    """One result at a time: element n of it is folded in lane n % lanes, and the lanes merge."""
    step.enter(frame, arguments)
    run, kept, count, block, blocks = (
        frame[RUN],
        frame[KEPT],
        frame[COUNT],
        frame[BLOCK],
        frame[BLOCKS],
    )
    number = first // kept
    result = first - number * kept
    step.seek_kept(result, 1)
    while first < last:
        step.start()
        if frame[MERGING]:
            step.restore_partial(result)
            done = 1
            while done < blocks:
                step.merge_partial(done * kept + result)
                done += 1
        else:
            done = number * block
            end = least(done + block, count)
            start = step.seek_reduced(done, run)
            while done < end:
                stop = least(run, start + end - done)
                i = start - (done & step.lanes() - 1)
                while i < stop:
                    step.visit(i, start, stop, 0, done - start)
                    i += step.lanes()
                done += stop - start
                start = 0
                if done < end:
                    step.next_reduced()
            step.merge_lanes()
        if blocks > 1 and not frame[MERGING]:
            step.save_partial(first)
        else:
            step.finish(0, 0, 0)
        first += 1
        result += 1
        step.next_kept()
        if result == kept:
            number, result = number + 1, step.seek_kept(0, 1)


def across(frame: Any, arguments: Any, first: int, last: int) -> None:
    """A result in each lane. A tile of columns is folded a few rows at a time, from the top."""
    step.enter(frame, arguments)
    run, kept, count, block, blocks = (
        frame[RUN],
        frame[KEPT],
        frame[COUNT],
        frame[BLOCK],
        frame[BLOCKS],
    )
    rows, tile, group, merging = frame[ROWS], frame[TILE], frame[GROUP], frame[MERGING]
    number = first // kept
    result = first - number * kept
    start = step.seek_kept(result, run)
    slots = kept // run * ((run - 1) // step.lanes() + 1)  # a block's vectors of partial results
    slot = 0
    while first < last:
        stop = least(run, start + least(tile, last - first))
        done = begin = number * block
        end = begin + 1 if merging else least(begin + block, count)
        top = step.seek_reduced(done, rows)
        while done < end:
            bottom = least(rows, top + least(group, end - done))
            after = done + bottom - top
            i = start
            while i < stop:
                here = number * slots + slot + step.vectors(i - start)
                if merging:
                    step.restore_partial(here)
                    row = 1
                    while row < blocks:
                        step.merge_partial(row * slots + here)
                        row += 1
                else:
                    if done == begin:
                        step.start()
                    else:
                        step.restore_tile(i - start)
                    row = top
                    while row < bottom:
                        step.visit(i, start, stop, row, done - top + row)
                        row += 1
                if after < end:
                    step.save_tile(i - start)
                elif blocks > 1 and not merging:
                    step.save_partial(here)
                else:
                    step.finish(i, start, stop)
                i += step.lanes()
            done, top = after, bottom
            if top == rows and done < end:
                step.next_reduced()
                top = 0
        slot += step.vectors(stop - start + step.lanes() - 1)
        first += stop - start
        result += stop - start
        start = stop
        if result == kept:
            number, result, slot = number + 1, 0, 0
            start = step.seek_kept(0, 1)
        elif start == run:
            step.next_kept()
            start = 0
