"""Race Dask with ndx's chunks against Dask with NumPy's.

    python -m benchmarks.dask_race                      # two worker processes, 64 million elements
    python -m benchmarks.dask_race --scheduler threads

Both get the same data, already in the workers' memory, and take turns. A time is the median of
repeated runs after a warm-up, from building the graph until every chunk of the result is computed.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import ndx as nd

Workload = Callable[[da.Array, da.Array], da.Array]


def haversine(a: da.Array, b: da.Array) -> da.Array:
    h = np.sin((a - 0.7) / 2) ** 2 + np.cos(a) * np.cos(0.7) * np.sin((b - 0.2) / 2) ** 2
    return 12742 * np.arcsin(np.sqrt(h))


WORKLOADS: dict[str, Workload] = {
    "polynomial": lambda a, b: ((0.25 * a + 0.75) * a - 1.5) * b - 2,
    "gated sigmoid": lambda a, b: da.where(b > 0.5, 1 / (1 + np.exp(-a)), 0.1 * a),
    "haversine": haversine,
    "mean squared error": lambda a, b: ((a - b) ** 2).mean(),
    "count over a threshold": lambda a, b: (np.exp(-a) + 1 > 2 * b).sum(),
    "row norms": lambda a, b: np.sqrt((a * a + b * b).sum(axis=1)),
}
UNFUSED: dict[str, Workload] = {"a + b": lambda a, b: a + b, "sum": lambda a, b: a.sum()}


@contextmanager
def scheduler(name: str, workers: int) -> Iterator[None]:
    if name == "threads":
        with dask.config.set(scheduler="threads", num_workers=workers):
            yield
    else:
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster):
            yield


def corner(chunk: np.ndarray) -> np.ndarray:
    """The last element, which ndx cannot give without computing the whole chunk."""
    return np.array(np.asarray(chunk)[(-1,) * chunk.ndim], ndmin=chunk.ndim)


def corners(x: da.Array) -> np.ndarray:
    """Computes every chunk, and brings back one element of each."""
    meta = np.empty((0,) * x.ndim, x.dtype)
    return x.map_blocks(corner, chunks=(1,) * x.ndim, meta=meta).compute()


def race(workload: Workload, inputs: list[list[da.Array]], repeats: int) -> list[float]:
    """The seconds for each set of inputs."""
    answers = [corners(workload(*arrays)) for arrays in inputs]
    np.testing.assert_allclose(*answers, rtol=1e-10)
    rounds = []
    for _ in range(repeats):
        rounds.append([])
        for arrays in inputs:
            start = time.perf_counter()
            corners(workload(*arrays))
            rounds[-1].append(time.perf_counter() - start)
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scheduler", choices=["processes", "threads"], default="processes")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rows", type=int, default=64_000, help="of 1000 float64 each")
    parser.add_argument("--chunk-rows", type=int, default=8_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args(arguments)

    with scheduler(options.scheduler, options.workers):
        random = da.random.default_rng(0)
        # Halves of one array, so that the chunks which meet are on the same worker.
        both = random.random((2, options.rows, 1000), chunks=(2, options.chunk_rows, -1))
        inputs = [list(each.persist()) for each in (both, nd.to_dask(both))]
        print(f"{'':24}{'NumPy ms':>10}{'ndx ms':>10}{'speed-up':>10}")
        gains = {}
        for name, workload in (WORKLOADS | UNFUSED).items():
            theirs, ours = race(workload, inputs, options.repeats)
            gains[name] = theirs / ours
            print(f"{name:24}{theirs * 1e3:10.0f}{ours * 1e3:10.0f}{gains[name]:9.2f}x", flush=True)
        fused = statistics.geometric_mean(gains[name] for name in WORKLOADS)
        print(f"{'geomean of fused work':44}{fused:9.2f}x")


if __name__ == "__main__":
    main()
