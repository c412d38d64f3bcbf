"""Race ndx against CuPy, `cupy.fuse`, `torch.compile` and `jax.jit` on a GPU.

    python -m benchmarks.gpu_race                   # every installed engine, 64 million elements
    python -m benchmarks.gpu_race --family reduce --engines ndx,cupy

Each engine has a process of its own. A time is the fastest of repeated calls after a warm-up, with
the inputs on the GPU and the GPU synchronised. A result that differs from NumPy's gets no time.
Each of ndx's kernels is also timed with CUDA events, as a share of the measured copy bandwidth.
"""

import argparse
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import ndx as nd
from benchmarks.workloads import WORKLOADS, Workload, make_input
from ndx.arrays.devices import resolve
from ndx.cuda.device import Unavailable
from ndx.cuda.launch import StageLauncher
from ndx.cuda.plan import reads
from ndx.engine.program import Stage

REPEATS = 10
SAMPLES = 1000  # elements of each result that are compared with NumPy's
FUSIBLE = ("fused", "reduce", "pipeline")  # the families with more than one pass to save
Row = dict[str, Any]


class Engine(NamedTuple):
    put: Callable[[np.ndarray], Any]  # copies an input to the GPU
    compile: Callable[[Callable[..., Any]], Callable[..., Any]]  # takes a workload's `run`
    wait: Callable[[tuple[Any, ...]], Any]  # until the results are in memory


def with_numpy() -> Engine:
    return Engine(np.asarray, lambda run: partial(run, np), lambda _: None)


def with_ndx() -> Engine:
    def wait(results: tuple[Any, ...]) -> None:
        nd.evaluate(*results)
        nd.synchronize()

    return Engine(partial(nd.array, device="cuda"), lambda run: partial(run, nd), wait)


def with_cupy(fused: bool = False) -> Engine:
    gpu = resolve("cuda")

    def compile(run: Callable[..., Any]) -> Any:
        plain = partial(run, gpu.xp)
        return gpu.xp.fuse(kernel_name="workload")(plain) if fused else plain

    return Engine(gpu.xp.asarray, compile, lambda _: gpu.synchronize())


def with_torch(device: str = "cuda") -> Engine:
    import torch

    def compile(run: Callable[..., Any]) -> Any:
        torch.compiler.reset()
        on_tensors = torch.compiler.wrap_numpy(lambda *arrays: run(np, *arrays))
        return torch.compile(on_tensors, dynamic=False, fullgraph=True)  # never NumPy on the host

    torch.set_default_device(device)
    return Engine(torch.as_tensor, compile, lambda _: torch.get_device_module(device).synchronize())


def with_jax(device: str = "gpu") -> Engine:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the parent has a context too
    import jax

    jax.config.update("jax_enable_x64", True)
    put = partial(jax.device_put, device=jax.devices(device)[0])
    return Engine(put, lambda run: jax.jit(partial(run, jax.numpy)), jax.block_until_ready)


ENGINES = {  # name: (the module that it needs, its set-up). The slowest to compile comes last.
    "ndx": ("cupy", with_ndx),
    "cupy": ("cupy", with_cupy),
    "cupy.fuse": ("cupy", partial(with_cupy, fused=True)),
    "jax.jit": ("jax", with_jax),
    "torch.compile": ("torch", with_torch),
}


@cache
def host_input(spec: str, size: int, place: int) -> np.ndarray:
    return make_input(spec, size, np.random.default_rng(place))


def sample(result: Any) -> list[float]:
    """A result's shape and some of its elements, evenly spaced."""
    step = math.prod(result.shape) // SAMPLES | 1
    return [*result.shape, *map(float, result.reshape(-1)[::step].tolist())]


def fastest(call: Callable[[], Any]) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(once() for _ in range(REPEATS))


def prepared(engine: Engine, workload: Workload, size: int) -> Callable[[], tuple[Any, ...]]:
    """A call of the workload that returns when its results are in the GPU's memory."""
    specs = workload.inputs.split()
    inputs = [engine.put(host_input(spec, size, place)) for place, spec in enumerate(specs)]
    function = engine.compile(workload.run)

    def call() -> tuple[Any, ...]:
        results = function(*inputs)
        results = results if isinstance(results, tuple) else (results,)
        engine.wait(results)
        return results

    return call


def measure(name: str, engine: Engine, workload: Workload, size: int) -> Row:
    call = prepared(engine, workload, size)
    row: Row = {"sample": [number for result in call() for number in sample(result)]}
    if name != "numpy":
        row["seconds"] = fastest(call)
    if name == "ndx":
        row["kernels"] = time_kernels(call)
    return row


def rows_of(name: str, workloads: list[Workload], size: int) -> Iterator[Row]:
    engine = with_numpy() if name == "numpy" else ENGINES[name][1]()
    for workload in workloads:
        try:
            yield measure(name, engine, workload, size)
        except Exception as error:  # a peer that cannot express a workload has no time for it
            yield {"error": f"{type(error).__name__}: {error}"}


def on_events(cuda: Any, launch: Callable[[], Any]) -> float:
    start, stop = cuda.Event(), cuda.Event()
    start.record()
    launch()
    stop.record()
    stop.synchronize()
    return float(cuda.get_elapsed_time(start, stop)) / 1e3


def copy_bandwidth(size: int) -> float:
    """Bytes read and written in a second by the driver's own copy."""
    xp = resolve("cuda").xp
    source, target = xp.zeros(size), xp.zeros(size)
    seconds = min(on_events(xp.cuda, partial(xp.copyto, target, source)) for _ in range(REPEATS))
    return 2 * 8 * size / seconds


def time_kernels(call: Callable[[], Any]) -> list[tuple[str, int, float]]:
    """The name, the bytes and the seconds of each kernel that a call launches."""
    launch, runs = StageLauncher.__call__, []

    def timed(self: StageLauncher, addresses: list[int], scalars: list[Any]) -> None:
        seconds = on_events(self.gpu.xp.cuda, partial(launch, self, addresses, scalars))
        runs[-1].append((self.stage.program.title, traffic(self.stage, addresses), seconds))

    with mock.patch.object(StageLauncher, "__call__", timed):
        for _ in range(REPEATS):
            runs.append([])
            call()
    return [min(same, key=lambda each: each[2]) for same in zip(*runs, strict=False)]


def traffic(stage: Stage, addresses: list[int]) -> int:
    """The bytes that a stage cannot avoid moving. Views of the same memory are read once."""
    tables = dict(reads(stage.program, "table"))
    sizes, spans = [], []
    operands = zip(stage.inputs + stage.outputs, stage.program.dtypes, strict=True)
    for number, ((buffer, strides), dtype) in enumerate(operands):
        axes = [(n, step) for n, step in zip(stage.shape, strides, strict=True) if step]
        elements = math.prod(stage.shape if number in tables else [n for n, _ in axes])
        reach = sum((n - 1) * abs(step) for n, step in axes) + dtype.itemsize
        sizes.append(elements * dtype.itemsize)
        spans.append((addresses[buffer], addresses[buffer] + max(reach, sizes[-1])))
    inputs, covered, end = len(stage.inputs), 0, 0
    for low, high in sorted(spans[:inputs]):
        covered, end = covered + max(high - max(low, end), 0), max(end, high)
    return min(covered, sum(sizes[:inputs])) + sum(sizes[inputs:])


def outcome(workload: Workload, row: Row | None, expected: Row | None) -> float | str:
    """Seconds, or why there are none."""
    if row is None or expected is None:
        return "no time"
    if "error" in row:
        return "failed"
    got, want = row["sample"], expected["sample"]
    tolerance = 1e-4 if "f4" in workload.inputs else 1e-9
    same = len(got) == len(want) and np.allclose(got, want, tolerance, tolerance, equal_nan=True)
    return float(row["seconds"]) if same else "wrong"


def report(workloads: list[Workload], rows: dict[str, list[Row]], bandwidth: float) -> bool:
    """Print the tables. Return whether ndx gave every result, and NumPy's."""
    found = {name: dict(enumerate(each)) for name, each in rows.items()}
    expected = found.pop("numpy")
    times = {
        name: [outcome(w, each.get(i), expected.get(i)) for i, w in enumerate(workloads)]
        for name, each in found.items()
    }
    print(f"{'ms per call':24}" + "".join(f"{name:>15}" for name in times))
    for workload, *cells in zip(workloads, *times.values(), strict=True):
        shown = (cell if isinstance(cell, str) else f"{cell * 1e3:.3f}" for cell in cells)
        print(f"{workload.name:24}" + "".join(f"{text:>15}" for text in shown))
    for peer in [name for name in times if name != "ndx"]:
        for title, families in (("all", ("single", *FUSIBLE)), (", ".join(FUSIBLE), FUSIBLE)):
            ratios = [
                theirs / ours
                for w, ours, theirs in zip(workloads, times["ndx"], times[peer], strict=True)
                if w.family in families and isinstance(ours, float) and isinstance(theirs, float)
            ]
            if ratios:
                mean, worst = statistics.geometric_mean(ratios), min(ratios)
                summary = f"geomean {mean:.2f}x, worst {worst:.2f}x"
                print(f"ndx over {peer}, {title}: {summary}, n={len(ratios)}")
    print(f"\nndx's kernels, against a copy at {bandwidth / 1e9:.0f} GB/s")
    for workload, row in zip(workloads, rows["ndx"], strict=False):
        if "error" in row:
            print(f"{workload.name:24}{row['error']}")
        for name, size, seconds in row.get("kernels", ()):
            share = size / seconds / bandwidth
            figures = f"{seconds * 1e3:8.3f} ms{size / 1e6:8.0f} MB{share:6.0%}"
            print(f"{workload.name:24}{figures}  {name:.50}")
    return all(isinstance(cell, float) for cell in times["ndx"])


def run_worker(name: str, seconds: float) -> list[Row]:
    """The rows that an engine's process gives before it ends or runs out of time."""
    command = [sys.executable, "-m", "benchmarks.gpu_race", *sys.argv[1:], "--worker", name]
    try:
        output = subprocess.run(command, stdout=subprocess.PIPE, timeout=seconds).stdout
    except subprocess.TimeoutExpired as expired:
        output = expired.stdout or b""
    return [json.loads(line) for line in output.split(b"\n")[:-1] if line.startswith(b'{"')]


def main() -> None:
    installed = [name for name, (module, _) in ENGINES.items() if importlib.util.find_spec(module)]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--engines", default=",".join(installed), help="ndx always runs")
    parser.add_argument("--size", type=int, default=64_000_000)
    parser.add_argument("--family", help="a family, or one workload's name")
    parser.add_argument("--minutes", type=float, default=9.5, help="then stop, and report")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    workloads = [w for w in WORKLOADS if args.family in (None, w.family, w.name)]
    if args.worker:
        warnings.simplefilter("ignore")
        for row in rows_of(args.worker, workloads, args.size):
            print(json.dumps(row), flush=True)
        return
    engines = dict.fromkeys(filter(None, ["ndx", *args.engines.split(",")]))
    if not workloads or not engines.keys() <= ENGINES.keys():
        parser.error(f"choose a workload or family that exists, and from {', '.join(ENGINES)}")
    try:
        gpu = resolve("cuda")
    except Unavailable as error:
        sys.exit(str(error))
    print(f"{gpu.name}, {args.size:,} elements", flush=True)
    deadline = time.monotonic() + 60 * args.minutes
    bandwidth = copy_bandwidth(args.size)
    gpu.release_memory()
    rows = {name: run_worker(name, deadline - time.monotonic()) for name in ("numpy", *engines)}
    if not report(workloads, rows, bandwidth):
        sys.exit("ndx did not give NumPy's result for every workload")


if __name__ == "__main__":
    main()
