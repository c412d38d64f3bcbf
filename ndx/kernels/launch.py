"""Decides when a schedule is worth compiling, and runs it either way."""

import math
from collections.abc import Sequence
from functools import lru_cache
from time import perf_counter
from typing import Any

import numpy as np

from ndx import settings
from ndx.engine.profiling import KERNEL, OPEN, UNFUSED, note
from ndx.engine.program import Stage
from ndx.kernels import ledger, loader, unfused
from ndx.kernels.job import Job
from ndx.numpy_internals import address_of

STEP_SECONDS = 5e-10  # that NumPy takes for an add of one element
# An inexact operation needs a kernel anyway, so the first programs that have one are fused at once.
EAGER_COMPILES = 24


class Launcher:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = stages
        self.job: Job | None = None  # once all its kernels are in memory
        self.parts: list[Launcher] = []
        self.searched = False

    def run(self, buffers: list[np.ndarray], addresses: list[int], scalars: list[Any]) -> None:
        job = self.job or self._link(len(buffers), len(scalars))
        if job is None:
            self._run_in_parts(buffers, addresses, scalars)
        elif not OPEN:
            job.run(addresses, scalars)
        else:
            start = perf_counter()
            job.run(addresses, scalars)
            seconds, work = perf_counter() - start, [_work(stage) for stage in self.stages]
            for stage, share in zip(self.stages, work, strict=True):
                note(KERNEL, stage.program.title, seconds * share / sum(work))

    def _link(self, buffers: int, scalars: int) -> Job | None:
        due = settings.always_compile or all(map(_is_due, self.stages))
        if due or not self.searched or (self.parts and all(part.job for part in self.parts)):
            self.searched, job = True, Job(self.stages, buffers, scalars)
            if job.link(compile=due):
                self.job = job
        return self.job

    def _run_in_parts(
        self, buffers: list[np.ndarray], addresses: list[int], scalars: list[Any]
    ) -> None:
        if len(self.stages) > 1:
            self.parts = self.parts or [Launcher([stage]) for stage in self.stages]
            for part in self.parts:
                part.run(buffers, addresses, scalars)
            return
        (stage,), start, compiles = self.stages, perf_counter(), loader.compiles
        unfused.run(stage, buffers, scalars, _run_one_operation)
        seconds = perf_counter() - start
        note(UNFUSED, stage.program.title, seconds)
        if loader.compiles == compiles:
            ledger.charge(stage.program, seconds)


def _work(stage: Stage) -> int:
    return math.prod(stage.shape) * stage.program.cost


def _is_due(stage: Stage) -> bool:
    program = stage.program
    if loader.compiles < EAGER_COMPILES and program.has_inexact:
        return True
    coming = math.prod(stage.shape) * len(program.instructions) * STEP_SECONDS
    return ledger.pays_for_compile(program, coming)


@lru_cache(256)
def _job_for(stage: Stage) -> Job:
    job = Job([stage], len(stage.inputs) + 1, 0)
    job.link(compile=True)
    return job


def _run_one_operation(stage: Stage, buffers: list[np.ndarray]) -> None:
    _job_for(stage).run([address_of(buffer) for buffer in buffers], [])
