"""Gets a kernel's machine code into memory: from the disk if it is there, without Numba."""

import ctypes
import itertools
from collections.abc import Callable
from functools import cache
from time import perf_counter

from llvmlite import binding

from ndx.engine import cache as disk
from ndx.engine.exclusion import exclusively
from ndx.engine.profiling import COMPILE, note
from ndx.kernels.frame import Kernel
from ndx.kernels.target import IDENTITY
from ndx.kernels.team import Driver

_addresses: dict[Kernel | str, int] = {}
_engines: list[binding.ExecutionEngine] = []
_numbers = itertools.count()
compiles = 0


def _link(code: bytes) -> int:
    """Each object gets a linker of its own, since different processes may pick the same symbol."""
    symbol, _, object_file = code.partition(b"\n")
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine()
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
    _engines.append(engine)
    engine.add_object_file(binding.ObjectFileRef.from_data(object_file))
    engine.finalize_object()
    return int(engine.get_function_address(symbol.decode()))


def _find(
    what: Kernel | str, cacheable: bool, title: str, build: Callable[[str], bytes] | None
) -> int:
    """The address of some code, or 0 if it is not on the disk and there is no `build`."""
    global compiles
    if address := _addresses.get(what):
        return address
    key = f"{disk.fingerprint('ops', 'engine', 'kernels')}\n{IDENTITY}\n{what}"
    code = disk.load(key) if cacheable else None
    if code is None and build is None:
        return 0
    with exclusively():
        if what not in _addresses:
            if code is None:
                assert build
                start = perf_counter()
                code = build(f"ndx_{next(_numbers)}")
                compiles += 1
                note(COMPILE, title, perf_counter() - start)
                if cacheable:
                    disk.store(key, code)
            _addresses[what] = _link(code)
    return _addresses[what]


def address_of_kernel(kernel: Kernel, compile: bool) -> int:
    def build(name: str) -> bytes:
        from ndx.kernels.compiler import compile_kernel

        return compile_kernel(kernel, name)

    return _find(kernel, kernel.program.cacheable, kernel.program.title, build if compile else None)


def address_of_mask_loop(loop: str, itemsize: int, compile: bool) -> int:
    def build(name: str) -> bytes:
        from ndx.kernels.compiler import compile_mask_loop

        return compile_mask_loop(loop, itemsize, name)

    return _find(f"{loop} {itemsize}", True, loop, build if compile else None)


@cache
def driver() -> Driver:
    def build(name: str) -> bytes:
        from ndx.kernels.compiler import compile_driver

        return compile_driver(name)

    # Undeclared arguments cost half as much: each is a `byref`, bytes or None.
    return ctypes.CFUNCTYPE(ctypes.c_int)(_find("driver", True, "driver", build))
