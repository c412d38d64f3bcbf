"""Compiles the loop nests and the mask loops with Numba, as far as LLVM's text.

Every private Numba name that the CPU uses is here.
"""

from collections.abc import Callable
from typing import Any

from numba import config, njit, types
from numba.core.compiler_lock import global_compiler_lock

from ndx.engine.exclusion import AROUND_FORK, exclusively
from ndx.kernels import loops, mask_loops
from ndx.kernels.intrinsics import WORDS

OPTIONS: dict[str, Any] = {
    "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy",
}  # fmt: skip

# A child would inherit the lock from a thread that it does not have.
with exclusively():
    AROUND_FORK.append((global_compiler_lock._lock.acquire, global_compiler_lock._lock.release))


def _llvm(function: Callable[..., None], second: Any) -> str:
    """A module in which the function is called `ndx_entry`."""
    if config.DISABLE_JIT:
        raise RuntimeError("ndx compiles its kernels with Numba: unset NUMBA_DISABLE_JIT")
    arguments = WORDS, second, types.int64, types.int64
    compiled: Any = njit(types.none(*arguments), **OPTIONS)(function)
    symbol = compiled.overloads[arguments].fndesc.mangled_name
    return str(compiled.inspect_llvm(arguments).replace(f"@{symbol}(", "@ndx_entry("))


def loop_nest(name: str) -> str:
    return _llvm(getattr(loops, name), types.CPointer(types.int8))


def mask_loop(name: str, itemsize: int) -> str:
    mask_loops.ITEMSIZE.set(itemsize)
    return _llvm(getattr(mask_loops, name), WORDS)
