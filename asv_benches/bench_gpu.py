"""The workloads on a GPU, in ndx and in CuPy, and the cost of one launch. Skipped without a GPU."""

import ndx as nd
from benchmarks.gpu_race import ENGINES, prepared
from benchmarks.workloads import WORKLOADS

BY_NAME = {workload.name: workload for workload in WORKLOADS}


def require_a_gpu():
    if len(nd.devices()) == 1:
        raise NotImplementedError("there is no GPU")  # asv's way to skip


class Workloads:
    params = list(BY_NAME), ["ndx", "cupy"]
    param_names = "workload", "engine"
    size = 64_000_000

    def setup(self, name, engine):
        require_a_gpu()
        self.call = prepared(ENGINES[engine][1](), BY_NAME[name], self.size)
        self.call()

    def time_call(self, name, engine):
        self.call()


class Launches:
    """Arrays so small that the host's work is all that counts."""

    def setup(self):
        require_a_gpu()
        self.x = nd.evaluate(nd.ones(1000, device="cuda"))
        self.time_hundred_fused_kernels()

    def time_hundred_fused_kernels(self):
        for _ in range(100):
            nd.evaluate(self.x * 2 + 1)
        nd.synchronize()
