"""What the compiler makes of the kernels, as `ptxas` and the PTX itself show it."""

import re
import subprocess

import pytest

import ndx as nd
from ndx.cuda.plan import Strategy
from tests.gpu import test_loops

H100 = 9, 0
CAPABILITIES = [(7, 5), (8, 0), (8, 9), (10, 0), (12, 0)]  # CUDA 13 starts at Turing
MOST_REGISTERS = 64  # so that at least half of an H100's threads are resident
WIDE = r"global(\.nc)?\.(v4\.[a-z]32|v2\.[a-z]64)"


def to_ptx(kernel, capability=H100):
    from ndx.cuda import compiler

    return compiler.to_ptx(kernel, capability)


def ptxas(kernel, capability, folder):
    """The registers that a kernel takes, once it is known to assemble without spilling any."""
    from cuda.pathfinder import find_nvidia_binary_utility

    (folder / "kernel.ptx").write_text(to_ptx(kernel, capability))
    options = ["--verbose", "--warn-on-spills", "--warning-as-error", "kernel.ptx"]
    command = [find_nvidia_binary_utility("ptxas"), "-arch=sm_{}{}".format(*capability), *options]
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return int(re.search(r"Used (\d+) registers", process.stderr)[1])


STREAMING = {
    "elementwise": lambda a, b: (a * b + 1, a > b),
    "full": lambda a, b: ((a * b).sum(),),
    "rows": lambda a, b: (a.max(axis=1),),
    "columns": lambda a, b: ((a - b[0]).sum(axis=0),),
}


@pytest.mark.parametrize("dtype", ["f4", pytest.param("f8", marks=pytest.mark.thorough)])
@pytest.mark.parametrize("name", STREAMING)
def test_streaming_kernels_are_lean(name, dtype, gpu, launched, tmp_path):
    a, b = nd.evaluate(*(nd.full((160, 256), value, dtype, device=gpu) for value in (1, 2)))
    launched.clear()
    nd.evaluate(*STREAMING[name](a, b))
    kernel = launched[0].kernel
    text = to_ptx(kernel)
    assert len(re.findall(rf"ld\.{WIDE}", text)) >= 4  # 64 bytes in flight
    assert not re.search(r"\b(atom|red|fma|div|rem|call)\.|\.local", text)
    assert bool(re.search(rf"st\.{WIDE}", text)) == (name == "elementwise")
    assert ("shfl.sync.down" in text) == (kernel.strategy is Strategy.ROWS)
    assert ptxas(kernel, H100, tmp_path) <= MOST_REGISTERS


@pytest.mark.thorough
@pytest.mark.parametrize("capability", CAPABILITIES, ids=str)
def test_each_strategy_assembles_for_each_architecture(capability, gpu, launched, tmp_path):
    for name in ("half", "gather", "short_rows", "full_sum", "columns", "softmax"):
        test_loops.run(name, gpu)
    assert {run.kernel.strategy for run in launched} == set(Strategy)
    assert all(ptxas(run.kernel, capability, tmp_path) for run in launched)
