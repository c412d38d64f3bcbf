"""NVIDIA GPUs: ndx's kernels on CuPy's memory, streams and libraries."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from ndx.cuda import counterparts, random
from ndx.cuda.launch import StageLauncher, launch_all
from ndx.cuda.plan import plan
from ndx.engine.device import Buffer, Device, Launch
from ndx.engine.exclusion import exclusively
from ndx.engine.graph import Layout
from ndx.engine.program import Stage
from ndx.ops.operation import KERNEL_DTYPES
from ndx.shapes import axis_order

PACKAGES = {"cupy": "CuPy", "numba_cuda": "numba-cuda"}


class GPU(Device):
    is_host = False

    def __new__(cls, cupy: Any, number: int) -> GPU:
        return super().__new__(cls, f"cuda:{number}")

    def __init__(self, cupy: Any, number: int) -> None:
        self.xp, self.array_type, self.number = cupy, cupy.ndarray, number
        self.selected = cupy.cuda.Device(number)  # CuPy works on the GPU of the enclosing `with`

    @cached_property
    def _properties(self) -> dict[str, Any]:
        return dict(self.xp.cuda.runtime.getDeviceProperties(self.number))

    @property
    def name(self) -> str:
        return str(self._properties["name"].decode())

    @property
    def memory(self) -> int:
        return int(self._properties["totalGlobalMem"])

    @property
    def capability(self) -> tuple[int, int]:
        return self._properties["major"], self._properties["minor"]

    def allocate(self, layout: Layout) -> tuple[Buffer, int]:
        # Out of memory, CuPy's pool frees what it holds, retries, then raises a MemoryError.
        with self.selected:
            memory = self.xp.cuda.alloc(layout.nbytes)
        return self.xp.ndarray(layout.shape, layout.dtype, memory, layout.strides), memory.ptr

    def release_memory(self) -> None:
        with self.selected:
            self.xp.get_default_memory_pool().free_all_blocks()

    def address(self, buffer: Buffer) -> int:
        return int(buffer.data.ptr)

    def owns_memory(self, buffer: Buffer) -> bool:
        return buffer.base is None and type(buffer.data.mem) is self.xp.cuda.memory.PooledMemory

    def lend(self, buffer: Buffer, pin: object) -> Buffer:
        # CuPy looks for overlap only between arrays whose allocations start at the same address.
        cuda, whole = self.xp.cuda, buffer.data.mem
        lent = cuda.UnownedMemory(whole.ptr, whole.size, (buffer, pin), self.number)
        start = cuda.MemoryPointer(lent, buffer.data.ptr - whole.ptr)
        return self.xp.ndarray(buffer.shape, buffer.dtype, start, buffer.strides)

    def prepare(self, stages: Sequence[Stage]) -> Launch:
        return partial(launch_all, self, [StageLauncher(self, stage) for stage in stages])

    def source(self, stage: Stage) -> str:
        with exclusively():
            from ndx.cuda import compiler

        runs = plan(stage, [0] * len(stage.inputs + stage.outputs))
        return "\n".join(compiler.source(run) for run in runs)

    def check_dtype(self, dtype: np.dtype) -> None:
        if dtype.newbyteorder("=") not in KERNEL_DTYPES:
            raise TypeError(
                f"{self} holds only bools and numbers of up to 64 bits, not {dtype}. "
                'Keep this array on the CPU, with device="cpu".'
            )

    def from_host(self, array: np.ndarray) -> Buffer:
        self.check_dtype(array.dtype)
        order = axis_order(array.shape, array.strides)  # CuPy itself would keep only C or F
        with self.selected:
            copy = self.xp.array(array.transpose(order), order="C", blocking=True)
        return _untranspose(copy, order)

    def to_host(self, buffer: Buffer) -> np.ndarray:
        order = axis_order(buffer.shape, buffer.strides)
        with self.selected:
            return _untranspose(buffer.transpose(order).get(), order)

    def synchronize(self) -> None:
        self.selected.synchronize()

    def call(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict) -> Any:
        with self.selected:
            return counterparts.call(self.xp, function, args, kwargs)

    def create(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict) -> Any:
        if random.generator_of(function, args):
            return self.call(function, args, kwargs)
        return self._uploaded(function(*args, **kwargs))

    def _uploaded(self, result: Any) -> Any:
        if type(result) in (list, tuple):
            return type(result)(map(self._uploaded, result))
        fits = type(result) is np.ndarray and result.dtype in KERNEL_DTYPES
        return self.from_host(result) if fits else result

    def compress(self, values: Buffer, mask: Buffer) -> Buffer:
        with self.selected:
            return values[mask]


def _untranspose(array: Any, order: tuple[int, ...]) -> Any:
    inverse = tuple(map(order.index, range(len(order))))
    return array if inverse == tuple(range(len(order))) else array.transpose(inverse)


class Unavailable(RuntimeError):
    """There is no GPU to be had."""


def check_installed() -> None:
    missing = [name for module, name in PACKAGES.items() if not importlib.util.find_spec(module)]
    if missing:
        raise Unavailable(
            f"a GPU needs {' and '.join(missing)}, which ndx's cuda extra installs: "
            'run pip install ".[cuda]" in its checkout'
        )


def import_cupy() -> Any:
    check_installed()
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        raise Unavailable(
            f"a GPU needs CuPy, which is installed but fails to load: {error}"
        ) from error


@cache
def gpus() -> tuple[GPU, ...]:
    """Every GPU. If there is none, `Unavailable` says what is missing."""
    cupy = import_cupy()
    runtime = cupy.cuda.runtime
    try:
        return tuple(GPU(cupy, number) for number in range(runtime.getDeviceCount()))
    except runtime.CUDARuntimeError as error:
        if not runtime.driverGetVersion():
            raise Unavailable("a GPU needs NVIDIA's driver, and none is installed") from error
        raise Unavailable(f"NVIDIA's driver offers no GPU: {error}") from error
