"""Gets machine code into memory: from the disk if it is there, and else by compiling it."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from time import perf_counter
from typing import Any

import numpy as np
from llvmlite import binding

from ndx.engine import cache as disk
from ndx.engine.exclusion import exclusively
from ndx.engine.profiling import COMPILE, note
from ndx.kernels import target
from ndx.kernels.frame import Kernel

_addresses: dict[Kernel | str, int] = {}
_engines: list[binding.ExecutionEngine] = []
compiles = 0


def _key(what: object) -> str:
    generator = disk.fingerprint("ops", "engine", "kernels"), np.__version__  # it gives constants
    return f"{generator}\n{target.IDENTITY}\n{what}"


def _link(object_file: bytes) -> int:
    """Each object gets a linker of its own, since all have the same symbol."""
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target.machine())
    _engines.append(engine)
    engine.add_object_file(binding.ObjectFileRef.from_data(object_file))
    engine.finalize_object()
    return int(engine.get_function_address("ndx_entry"))


def _find(what: Kernel | str, compile: bool, build: Callable[[Any], bytes]) -> int:
    """The address of some code, or 0 if it would need a compile. `build` gets the compiler."""
    global compiles
    if address := _addresses.get(what):
        return address
    cacheable = isinstance(what, str) or what.program.cacheable
    code = disk.load(_key(what)) if cacheable else None
    if code is None and not compile:
        return 0
    with exclusively():
        if what not in _addresses:
            if code is None:
                start = perf_counter()
                code = build(import_module("ndx.kernels.compiler"))
                compiles += 1
                title = what if isinstance(what, str) else what.program.title
                note(COMPILE, title, perf_counter() - start)
                if cacheable:
                    disk.store(_key(what), code)
            _addresses[what] = _link(code)
    return _addresses[what]


def _jit() -> Any:
    return import_module("ndx.kernels.jit")


@cache
def _loop_nest(name: str) -> str:
    text = disk.load(_key(name))
    if text is None:
        text = _jit().loop_nest(name).encode()
        disk.store(_key(name), text)
    return text.decode()


def is_warm(needs_numba: bool) -> bool:
    """Whether a compile will be spared the wait for Numba to start."""
    return "ndx.kernels.jit" in sys.modules or (not needs_numba and _has_cached_nest())


@cache
def _has_cached_nest() -> bool:
    return disk.load(_key("elementwise")) is not None


def address_of_kernel(kernel: Kernel, compile: bool) -> int:
    return _find(kernel, compile, lambda tool: tool.compile_kernel(kernel, _loop_nest(kernel.loop)))


def address_of_mask_loop(name: str, itemsize: int, compile: bool) -> int:
    what = f"{name} {itemsize}"
    return _find(what, compile, lambda tool: tool.assemble(_jit().mask_loop(name, itemsize)))


@cache
def driver() -> Callable[..., int]:
    # Undeclared arguments cost half as much: each is a ctypes object, bytes or None.
    return ctypes.CFUNCTYPE(ctypes.c_int)(_find("driver", True, lambda tool: tool.compile_driver()))
