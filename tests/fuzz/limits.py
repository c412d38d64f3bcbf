"""Lowers the engine's thresholds, so that arrays of a few elements take every path."""

import math
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from ndx import settings
from ndx.engine import evaluation
from ndx.engine.schedule import schedule
from ndx.kernels import job, launch, plan, pool, unfused
from ndx.kernels.unfused import _chunks

GRAPH = {
    (settings, "small"): [0, 2, 8, 16, 40, 128],
    (evaluation, "WEIGHT_TO_MEASURE"): [8, 20, evaluation.WEIGHT_TO_MEASURE],
    (evaluation, "MAX_WEIGHT"): [8, evaluation.MAX_WEIGHT],
    (evaluation, "MAX_ORPHANED_BYTES"): [0, evaluation.MAX_ORPHANED_BYTES],
    (evaluation, "ROOTS_AT_ONCE"): [1, evaluation.ROOTS_AT_ONCE],
    (pool, "MIN_BYTES"): [1, 64, pool.MIN_BYTES],
    (unfused, "CHUNK"): [1, 8, unfused.CHUNK],
}
# None of these may change a result's bits.
TASKS = {
    (settings, "threads"): [1, 2, 3, 5],
    (job, "TASK_WORK"): [1, 500, job.TASK_WORK],
    (job, "SHARED_WORK"): [0, 0, job.SHARED_WORK],
    (job, "SLAB_ELEMENTS"): [1, 100, job.SLAB_ELEMENTS],
    (job, "STREAM_BYTES"): [0, job.STREAM_BYTES],
    (plan, "WORTH_PEELING"): [0, plan.WORTH_PEELING],
    (plan, "WORTH_PACKING"): [2, plan.WORTH_PACKING],
    (plan, "TRANSPOSED_BLOCK"): [3, plan.TRANSPOSED_BLOCK],
}
BLOCKS = {
    (plan, "LONG_BLOCK"): [64, plan.LONG_BLOCK],
    (plan, "SHORT_BLOCK"): [32, plan.SHORT_BLOCK],
}


def forget_plans():
    schedule.cache_clear()
    launch._job_for.cache_clear()


@contextmanager
def lowered(random, *tables):
    with pytest.MonkeyPatch.context() as patch:
        for table in tables:
            for (module, name), values in table.items():
                patch.setattr(module, name, random.choice(values))
        yield patch


@contextmanager
def tier(compiled):
    """Run every program as a kernel, or else every one step by step with nothing compiled."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(settings, "always_compile", compiled)
        if not compiled:
            patch.setattr(launch.Launcher, "_link", lambda *_: None)
            patch.setattr(launch, "_run_one_operation", _in_numpy)
            # A write goes piece by piece, as a kernel's does, so that an overlap would show.
            patch.setattr(unfused, "_chunks", lambda each: _chunks(replace(each, overwrites=False)))
        forget_plans()
        try:
            yield
        finally:
            forget_plans()


def _in_numpy(stage, buffers):
    """Stands for the kernel of one inexact operation, which would take a compile."""
    operation, dtype, _ = stage.program.instructions[-1]
    *operands, result = (
        np.lib.stride_tricks.as_strided(buffers[each.buffer], stage.shape, each.strides)
        for each in stage.inputs + stage.outputs
    )
    if not stage.program.reductions:
        result[...] = operation.reference(*operands)
        return
    axes = tuple(k for k, reduced in enumerate(stage.reduced) if reduced)
    wide = np.promote_types(dtype, "d") if getattr(operation, "divides", False) else dtype
    found = unfused._reduce(operation, operands[0], axes, wide)
    count = math.prod(stage.shape[k] for k in axes)
    result[...] = found / count if getattr(operation, "divides", False) else found
