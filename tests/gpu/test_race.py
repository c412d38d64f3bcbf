"""The race's own logic, at a size at which its times mean nothing."""

import numpy as np
import pytest

import ndx as nd
from benchmarks import gpu_race
from benchmarks.workloads import WORKLOADS
from tests.gpu.oracle import make

SIZE = 6000


def race(workloads, engines):
    return {name: list(gpu_race.rows_of(name, workloads, SIZE)) for name in ("numpy", *engines)}


@pytest.fixture(autouse=True)
def one_repeat(monkeypatch):
    monkeypatch.setattr(gpu_race, "REPEATS", 1)


@pytest.mark.thorough
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_every_workload_gives_numpys_result(workload, gpu):
    assert gpu_race.report([workload], race([workload], ["ndx"]), bandwidth=1)


def test_the_report_compares_only_right_results(gpu, capsys):
    workloads = [each for each in WORKLOADS if each.name in ("multiply", "floor_divide")]
    rows = race(workloads, ["ndx", "cupy"])
    assert gpu_race.report(workloads, rows, gpu_race.copy_bandwidth(SIZE))
    assert "ndx over cupy, all: geomean" in capsys.readouterr().out
    rows["ndx"][0]["sample"][-1] += 1e-6
    del rows["cupy"][1]
    assert not gpu_race.report(workloads, rows, bandwidth=1)
    printed = capsys.readouterr().out
    assert "wrong" in printed and "no time" in printed and "geomean" not in printed


TRAFFIC = {  # the elements that must be read and written
    "a * 2 + a": 2000,
    "a + a[0]": 2000,
    "a[1:] - a[:-1]": 1900,
    "a.max(axis=0)": 1100,
}


@pytest.mark.parametrize("text", TRAFFIC)
def test_a_kernels_traffic(text, gpu):
    a = nd.array(make((10, 100), np.float32), device=gpu)
    ((_, size, _),) = gpu_race.time_kernels(lambda: nd.evaluate(eval(text, {"a": a})))
    assert size == 4 * TRAFFIC[text]
