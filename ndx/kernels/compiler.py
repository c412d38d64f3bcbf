"""Compiles with Numba, down to machine code that needs nothing but libc and libm.

Every private Numba name that the CPU uses is here, or among the driver's `OPTIONS`.
"""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba import config, njit, types
from numba.core.compiler_lock import global_compiler_lock

from ndx.engine.exclusion import AROUND_FORK, exclusively
from ndx.kernels import driver, loops, mask_loops
from ndx.kernels.frame import Kernel
from ndx.kernels.intrinsics import KERNEL, WORDS
from ndx.kernels.mask_loops import ITEMSIZE

# A child would inherit the lock from a thread that it does not have.
with exclusively():
    AROUND_FORK.append((global_compiler_lock._lock.acquire, global_compiler_lock._lock.release))


def _machine_code(function: Callable[..., None], name: str, *arguments: Any) -> bytes:
    """The name of the function's symbol, a newline, and an object file."""
    copy = FunctionType(function.__code__, function.__globals__, name)
    copy.__qualname__ = name
    if config.DISABLE_JIT:
        raise RuntimeError("ndx compiles its kernels with Numba: unset NUMBA_DISABLE_JIT")
    (compiled,) = njit(types.none(*arguments), **driver.OPTIONS)(copy).overloads.values()
    _, _, (code, _) = compiled.library.serialize_using_object_code()
    return bytes(compiled.fndesc.mangled_name.encode() + b"\n" + code)


def compile_kernel(kernel: Kernel, name: str) -> bytes:
    KERNEL.set(kernel)
    return _machine_code(getattr(loops, kernel.loop), name, WORDS, *[types.int64] * 3)


def compile_mask_loop(loop: str, itemsize: int, name: str) -> bytes:
    ITEMSIZE.set(itemsize)
    return _machine_code(getattr(mask_loops, loop), name, WORDS, WORDS, types.int64, types.int64)


def compile_driver(name: str) -> bytes:
    return _machine_code(driver.drive, name, WORDS, WORDS, types.int64, types.int64)


def source(kernel: Kernel) -> str:
    return f"{kernel}\n\n@njit\n{inspect.getsource(getattr(loops, kernel.loop))}"
