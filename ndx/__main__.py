"""`python -m ndx`: lists the devices, and races a few expressions against NumPy."""

import sys
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

import ndx as nd

SHAPE = 2000, 2000
RACES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "(exp(-a) + 1 > b).sum()": lambda xp, a, b: (xp.exp(-a) + 1 > b).sum(),
    "sin(a) ** 2 + cos(b) ** 2": lambda xp, a, b: xp.sin(a) ** 2 + xp.cos(b) ** 2,
    "where(a > b, a - b, 0.5 * b)": lambda xp, a, b: xp.where(a > b, a - b, 0.5 * b),
    "(a - a.mean(0)) / a.std(0)": lambda xp, a, b: (a - a.mean(0)) / a.std(0),
    "a[a > b]": lambda xp, a, b: a[a > b],
}


def _fastest(call: Callable[[], Any], seconds: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = perf_counter()
        nd.evaluate(call())
        nd.synchronize()
        times.append(perf_counter() - start)
    return min(times)


def main() -> int:
    print(f"ndx {nd.__version__}, NumPy {np.__version__}")
    for device in nd.devices():
        print(f"  {device}: {device.name}, {device.memory / 2**30:.0f} GiB")
    inputs = 2 * np.random.default_rng(0).random((2, *SHAPE))
    arrays = [nd.array(each) for each in inputs]
    print(f"\n{SHAPE[0]} x {SHAPE[1]} float64 on {arrays[0].device}; a first run compiles kernels")
    print(f"{'':30}{'NumPy':>10}{'ndx':>10}")
    wrong = 0
    for name, race in RACES.items():
        theirs, ours = partial(race, np, *inputs), partial(race, nd, *arrays)
        _fastest(ours, 0.6)  # ndx compiles what proves hot
        slow, fast = _fastest(theirs, 0.1), _fastest(ours, 0.1)
        same = np.allclose(np.asarray(ours()), theirs(), rtol=1e-12, atol=1e-12)
        verdict = "same answer" if same else "WRONG ANSWER"
        print(f"{name:30}{slow * 1e3:7.1f} ms{fast * 1e3:7.1f} ms{slow / fast:6.1f}x  {verdict}")
        wrong += not same
    return wrong


if __name__ == "__main__":
    sys.exit(main())
