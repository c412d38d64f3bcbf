"""ndx beside NumPy on whole programs, on small arrays, at start-up and as arrays grow.

python -m benchmarks.versus_numpy programs small startup growth
"""

import argparse
import os
import tempfile
import tracemalloc
from statistics import geometric_mean, median

import numpy as np

import ndx as nd
from benchmarks import small
from benchmarks.programs import PROGRAMS
from benchmarks.timing import agree, fastest, in_new_process

RUN_PROGRAM = """
import json, time
start = time.perf_counter()
import numpy, {module} as xp
from benchmarks.programs import PROGRAMS
times = []
for _ in range({runs}):
    numpy.asarray(PROGRAMS[{name!r}](xp))
    times.append(time.perf_counter() - start)
    start = time.perf_counter()
    if len(times) == 1:
        peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(json.dumps([times, peak / 1024]))
"""
FIRST_RESULT = """
import json, time
start = time.perf_counter()
import {module} as xp
imported = time.perf_counter()
float((xp.exp(-xp.arange(1e6) / 1e6) + 1).sum())
print(json.dumps([imported - start, time.perf_counter() - imported]))
"""


def _run(module, name, runs, cache):
    code = RUN_PROGRAM.format(module=module, name=name, runs=runs)
    return in_new_process(code, os.environ | {"NDX_CACHE_DIR": cache})


def programs():
    """`cold` is a new process with an empty cache, `script` one with a full cache, both with their
    imports, and `steady` the fastest later run in one process. The peak is that of `script`."""
    print(f"{'':22}NumPy s    cold  script  steady   peak MiB: NumPy  ndx")
    table = []
    for name, program in PROGRAMS.items():
        assert agree(program(nd), program(np)), name
        with tempfile.TemporaryDirectory() as cache:
            theirs, their_peak = _run("numpy", name, 4, cache)
            cold, _ = _run("ndx", name, 8, cache)
            ours, our_peak = _run("ndx", name, 4, cache)
        table.append([theirs[0] / cold[0], theirs[0] / ours[0], min(theirs[1:]) / min(ours[1:])])
        ratios = (f"{ratio:6.2f}x" for ratio in table[-1])
        print(
            f"{name:22}{min(theirs):7.2f}",
            *ratios,
            f"{their_peak:17.0f}{our_peak:5.0f}",
            flush=True,
        )
    print(
        f"{'geomean':29}",
        *(f"{geometric_mean(column):6.2f}x" for column in zip(*table, strict=True)),
    )


def small_arrays(sizes=(10, 100, 1000, 5000, 20_000, 40_000, 100_000)):
    """ndx's time over NumPy's. Each result is computed, as it would be if it were used."""
    print(f"{'':26}", *(f"{n:8,}" for n in sizes))
    table = []
    for call in small.CALLS:
        table.append([])
        for n in sizes:
            timers = [small.timer(xp, call, n) for xp in (nd, np)]
            number = 1 + 200_000 // (n + 1000)
            fastest(lambda: timers[0].timeit(number), 0.3 * (n > 10_000))  # noqa: B023
            rounds = [[timer.timeit(number) for timer in timers] for _ in range(25)]
            ours, theirs = map(min, zip(*rounds, strict=True))
            table[-1].append(ours / theirs)
        print(f"{call:26}", *(f"{ratio:8.2f}" for ratio in table[-1]), flush=True)
    print(
        f"{'geomean':26}",
        *(f"{geometric_mean(column):8.2f}" for column in zip(*table, strict=True)),
    )


def startup():
    """Medians of nine processes, with a full cache."""
    runs = {module: [] for module in ("numpy", "ndx")}
    for _ in range(10):
        for module, times in runs.items():
            times.append(in_new_process(FIRST_RESULT.format(module=module)))
    for module, times in runs.items():
        importing, first = (median(column) * 1e3 for column in zip(*times[1:], strict=True))
        print(
            f"{module:6} import {importing:4.0f} ms, then a first large result in {first:4.0f} ms"
        )


def growth():
    """The time for each element of a fused expression, and what it allocates beside its result."""
    for n in (8_000_000, 20_000_000, 40_000_000, 80_000_000):
        x, y = nd.random.default_rng(0).random((2, n))

        def run(x=x, y=y):
            return nd.evaluate(nd.exp(-x) * y + nd.sqrt(x * x + y * y))

        seconds = fastest(run, 1)
        nd.release_memory()
        tracemalloc.start()
        extra = -run().nbytes + tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{n:11,} elements: {seconds / n * 1e9:.2f} ns each, {extra:,} bytes beside the result"
        )


PARTS = {"programs": programs, "small": small_arrays, "startup": startup, "growth": growth}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=PARTS)
    for part in parser.parse_args().parts:
        PARTS[part]()
