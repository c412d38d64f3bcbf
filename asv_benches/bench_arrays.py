"""Large arrays, one class for each family of workloads, and small ones."""

import importlib

from benchmarks import small
from benchmarks.race import ENGINES, inputs_of
from benchmarks.timing import fastest
from benchmarks.workloads import WORKLOADS

LIBRARIES = ["ndx", "numpy"]
BY_NAME = {workload.name: workload for workload in WORKLOADS}


def _params(family):
    return (
        [each.name for each in WORKLOADS if each.family == family],
        [300_000, 6_000_000],
        LIBRARIES,
    )


class _Large:
    param_names = "workload", "elements", "library"

    def setup(self, name, size, library):
        self.call = ENGINES[library](BY_NAME[name], inputs_of(BY_NAME[name], size))
        self.call()

    def track_milliseconds(self, name, size, library):
        fastest(self.call, 0.6 * (library == "ndx"))  # ndx compiles what proves hot
        return 1e3 * fastest(self.call, 0.2)

    track_milliseconds.unit = "ms"


class Elementwise(_Large):
    params = _params("single")


class Comparison(_Large):
    params = _params("comparison")


class Reduction(_Large):
    params = _params("reduce")


class Fused(_Large):
    params = _params("fused")


class Pipeline(_Large):
    params = _params("pipeline")


class Small:
    params = [10, 1000, 20_000], LIBRARIES
    param_names = "elements", "library"

    def setup(self, n, library):
        self.timers = [
            small.timer(importlib.import_module(library), call, n) for call in small.CALLS
        ]

    def time_mix_of_calls(self, n, library):
        for timer in self.timers:
            timer.timeit(20)
