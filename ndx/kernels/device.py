"""The CPU: NumPy's memory and libraries, and ndx's kernels on all cores."""

from __future__ import annotations

import platform
import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from ndx.engine.device import Device, Launch
from ndx.engine.exclusion import cached_property, exclusively
from ndx.engine.graph import dense_layout
from ndx.engine.program import Stage
from ndx.kernels.pool import MEMORY, POOL
from ndx.numpy_internals import address_of


@cache
def _module(name: str) -> ModuleType:
    """One of those that need llvmlite, which `import ndx` does not wait for."""
    with exclusively():
        return import_module(f"ndx.kernels.{name}")


class Holder(np.ndarray):
    """The base of an exported array, and so of all that is made from it."""

    __slots__ = ("pin",)
    pin: object


class Host(Device):
    xp = np
    array_type = np.ndarray
    is_host = True
    allocate = staticmethod(POOL.allocate)
    address = staticmethod(address_of)  # type: ignore[assignment]

    @cached_property
    def _description(self) -> str:
        path = Path("/proc/cpuinfo")
        return path.read_text() if path.exists() else ""

    @property
    def name(self) -> str:
        model = re.search(r"model name\s*: (.*)", self._description)
        return model[1] if model else platform.processor() or platform.machine()

    @cached_property
    def memory(self) -> int:
        return MEMORY

    def release_memory(self) -> None:
        POOL.release()

    def owns_memory(self, buffer: np.ndarray) -> bool:
        return buffer.flags.owndata

    def lend(self, buffer: np.ndarray, pin: object) -> np.ndarray:
        # NumPy would skip a lone holder, whose base has the type of the array made from it.
        holder = buffer.view(Holder).view(Holder)
        holder.pin = pin
        return holder.view(np.ndarray)

    def prepare(self, stages: Sequence[Stage]) -> Launch:
        return _module("launch").Launcher(stages).run

    def source(self, stage: Stage) -> str:
        return _module("compiler").source(_module("plan").plan(stage).kernel)

    def compress(self, values: np.ndarray, mask: np.ndarray) -> np.ndarray:
        transfer = _module("masks").transfer

        def room_for(count: int) -> np.ndarray:
            shape = count, *values.shape[mask.ndim :]
            layout = dense_layout(shape, values.dtype, tuple(range(len(shape))), self)
            return POOL.allocate(layout)[0]

        chosen = transfer(values, mask, room_for, inwards=False)
        return values[mask] if chosen is None else chosen

    def expand(self, target: np.ndarray, mask: np.ndarray, values: np.ndarray) -> None:
        """`target[mask] = values`, for a mask of the leading axes and values of the same dtype."""
        transfer = _module("masks").transfer

        def fitting(count: int) -> np.ndarray | None:
            fits = values.shape == (count, *target.shape[mask.ndim :])
            return values if fits and values.flags.c_contiguous else None

        apart = not (np.may_share_memory(target, values) or np.may_share_memory(target, mask))
        if not (apart and target.flags.writeable) or transfer(target, mask, fitting, True) is None:
            target[mask] = values

    def from_host(self, array: np.ndarray) -> np.ndarray:
        return array

    def to_host(self, buffer: np.ndarray) -> np.ndarray:
        return buffer

    def synchronize(self) -> None:
        """A kernel on the CPU has finished when its launch returns."""


CPU = Host("cpu")
