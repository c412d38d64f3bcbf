"""The time spent without kernels. One is compiled when that time would have paid for it."""

from collections import defaultdict
from collections.abc import Hashable

from ndx import settings
from ndx.kernels import loader

COMPILE_SECONDS = 0.05
START_SECONDS = 0.4  # for Numba to start
MAX_ENTRIES = 4096

_seconds: defaultdict[Hashable, float] = defaultdict(float)  # the total is under None


def charge(work: Hashable, seconds: float) -> None:
    if len(_seconds) > MAX_ENTRIES:
        _seconds.clear()
    _seconds[work] += seconds
    _seconds[None] += seconds


def pays_for_compile(work: Hashable, coming: float, needs_numba: bool = False) -> bool:
    """`coming` is the time that the work is about to take without a kernel."""
    if settings.always_compile:
        return True
    started = loader.is_warm(needs_numba) or _seconds[None] + coming > START_SECONDS
    return started and _seconds.get(work, 0) + coming > COMPILE_SECONDS
