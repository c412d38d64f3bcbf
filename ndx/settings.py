"""The `NDX_*` environment variables, read once when ndx is imported."""

import os
import re

MAX_THREADS = 256
COSTLIEST = 4  # where NumPy is slow, an element counts as this many against `small`


def _read(name: str, pattern: str, accepts: str) -> str | None:
    text = os.environ.get(name)
    if text and not re.fullmatch(pattern, text):
        raise ValueError(f"{name}={text!r} is not valid: it accepts {accepts}")
    return text or None


def _threads() -> int:
    accepts = f"a whole number from 1 to {MAX_THREADS}"
    if text := _read("NDX_NUM_THREADS", "[1-9][0-9]{0,2}", accepts):
        if int(text) > MAX_THREADS:
            raise ValueError(f"NDX_NUM_THREADS={text!r} is not valid: it accepts {accepts}")
        return int(text)
    # Dask, joblib and torchrun set this in their workers, each of which has a share of the cores.
    if share := re.match("[1-9][0-9]*", os.environ.get("OMP_NUM_THREADS", "")):
        return min(int(share[0]), MAX_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


def _cache_dir() -> str:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.abspath(os.environ.get("NDX_CACHE_DIR") or os.path.join(caches, "ndx"))


always_compile = _read("NDX_ENGINE", "auto|compiled", "'auto' or 'compiled'") == "compiled"
# Arrays with fewer elements go straight to NumPy, which is done before a kernel could start.
small = 0 if always_compile else 65_536
device = _read("NDX_DEVICE", "cpu|cuda(:[0-9]+)?", "'cpu', 'cuda' or 'cuda:<number>'") or "cpu"
threads = _threads()
cache_dir = _cache_dir()
