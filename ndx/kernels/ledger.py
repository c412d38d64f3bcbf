"""The time spent without kernels. One is compiled when that time would have paid for it."""

import sys
from collections import defaultdict
from collections.abc import Hashable

COMPILE_SECONDS = 0.08
START_SECONDS = 0.4  # to import Numba, and compile the driver
MAX_ENTRIES = 4096

_seconds: defaultdict[Hashable, float] = defaultdict(float)  # the total is under None


def charge(work: Hashable, seconds: float) -> None:
    if len(_seconds) > MAX_ENTRIES:
        _seconds.clear()
    _seconds[work] += seconds
    _seconds[None] += seconds


def pays_for_compile(work: Hashable, coming: float) -> bool:
    """`coming` is the time that the work is about to take without a kernel."""
    started = "ndx.kernels.compiler" in sys.modules or _seconds[None] + coming > START_SECONDS
    return started and _seconds.get(work, 0) + coming > COMPILE_SECONDS
