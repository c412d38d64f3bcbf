"""Runs the stages of a schedule."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndx.engine.program import Stage
from ndx.kernels import unfused


def _through_numpy(stage: Stage, buffers: list[np.ndarray]) -> None:
    operation: Any = stage.program.instructions[-1].operation
    seen = [unfused._seen_by_loop(stage, each, buffers) for each in stage.inputs + stage.outputs]
    if not stage.program.reductions:
        result = operation.reference(*seen[:-1])
        seen[-1][...] = result if operation.output is None else result[operation.output]
        return
    axes = tuple(k for k, flag in enumerate(stage.reduced) if flag)
    values = np.broadcast_to(seen[0], stage.shape)
    if getattr(operation, "divides", False):
        seen[-1][...] = values.mean(axes, keepdims=True)
    else:
        seen[-1][...] = unfused._reduce(operation, values, axes, seen[-1].dtype)


class Launcher:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = stages

    def run(self, buffers: list[np.ndarray], addresses: list[int], scalars: list[Any]) -> None:
        for stage in self.stages:
            unfused.run(stage, buffers, scalars, _through_numpy)
