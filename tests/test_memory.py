"""Memory, the depth of the graph and the number of compiles all have bounds."""

import gc
import sys
import tracemalloc

import numpy as np
import pytest

import ndx as nd
from ndx import settings
from ndx.engine.graph import Layout
from ndx.kernels import ledger, pool
from ndx.kernels.device import CPU
from ndx.kernels.pool import POOL
from tests import isolated
from tests.fuzz import limits


@pytest.fixture
def deferred(monkeypatch):
    """Every array is large, and nothing is compiled."""
    monkeypatch.setattr(settings, "small", 0)
    with limits.tier(compiled=False):
        yield


def test_an_impossible_result_raises_on_its_own_line():
    x = nd.ones(2**22)
    with pytest.raises(MemoryError, match="Unable to allocate"):
        x[:, None] * x


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_under_a_memory_cap():
    isolated.run("""
        import resource, ndx as nd
        from ndx.kernels.pool import POOL

        x = nd.arange(1 << 16, dtype="u1")
        def outer(megabytes):
            return nd.evaluate(x[: megabytes * 16, None] + x)

        outer(30)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (30 << 20), -1))
        assert outer(45)[3, 4] == 7  # only once the pool has let go of the first
        try:
            outer(1000)
        except MemoryError:
            assert not POOL.blocks
        else:
            raise SystemExit("no MemoryError")
        x += 1
        assert outer(2)[3, 4] == 9
    """)


def test_the_pool_keeps_within_a_memory_cap():
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, -1))
        from ndx.kernels.pool import MAX_BYTES
        print(MAX_BYTES)
    """
    assert int(isolated.run(code, OPENBLAS_NUM_THREADS=1)) <= 256 << 20


def pooled_bytes():
    return sum(block.capacity for block in POOL.blocks)


def test_the_pool_is_bounded_and_gives_memory_back(deferred, monkeypatch):
    monkeypatch.setattr(pool, "MAX_BYTES", 1 << 20)
    nd.release_memory()
    for size in range(5000, 200_000, 7000):
        nd.evaluate(nd.ones(size))
        assert pooled_bytes() <= 1 << 20
    nd.evaluate(nd.ones(5000))
    assert pooled_bytes()
    nd.release_memory()
    assert not pooled_bytes()


def test_an_idle_pool_empties_itself(monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.01)
    idle = pool.Pool()
    idle.allocate(Layout((50_000,), np.dtype("d"), (8,), CPU))
    while watcher := idle.watcher:
        watcher.join()
    assert not idle.blocks


HOLDS = {
    "slice": lambda x: x[5:],
    "export": lambda x: np.asarray(x)[5:],
    "memoryview": lambda x: np.asarray(x[5:].data),
    "dlpack": lambda x: np.from_dlpack(x[5:]),
    "bridge": lambda x: nd.flip(x[5:]),
    "subclass": lambda x: x[5:].view(np.recarray),
}


@pytest.mark.parametrize("name", HOLDS)
def test_memory_is_not_reused_while_anything_sees_it(deferred, name):
    nd.release_memory()
    held = HOLDS[name](nd.ones(10_000) * 2)
    gc.collect()
    nd.evaluate(nd.ones(10_000) * 3)
    assert set(held.tolist()) == {2}


LOOPS = {
    "chain": lambda x, y: x + y,
    "in place": lambda x, y: x.__iadd__(y),
    "dead results": lambda x, y: (y * 2, x + 1)[1],
    "new operands": lambda x, y: x + nd.arange(1, 2),
    "shared terms": lambda x, y: x + x - x + 1,
}


def peak_after(loop, steps):
    x, y = nd.zeros(4), nd.evaluate(nd.ones(4))
    for _ in range(steps):
        x = loop(x, y)
    assert x.tolist() == [steps] * 4
    return tracemalloc.get_traced_memory()[1]


@pytest.mark.parametrize(
    ("name", "steps"),
    [*((name, 3000) for name in LOOPS), pytest.param("chain", 10**6, marks=pytest.mark.slow)],
)
def test_a_long_loop_runs_in_constant_memory(deferred, name, steps):
    peak_after(LOOPS[name], 300)
    tracemalloc.start()
    try:
        assert peak_after(LOOPS[name], steps) < 200_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("length", [5000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_a_long_chain_takes_linear_work(deferred, length, keep):
    def calls_for(length):
        calls, x, kept = [0], nd.arange(2), []
        sys.setprofile(lambda *event: calls.append(calls.pop() + 1))
        try:
            for _ in range(length):
                x = x + 1
                kept += [x] * keep
            assert x.tolist() == [length, length + 1]
        finally:
            sys.setprofile(None)
        return calls[0]

    assert calls_for(length) < 11 * calls_for(length // 10)


def test_an_expression_that_keeps_changing_is_not_compiled(monkeypatch):
    monkeypatch.setattr(settings, "always_compile", False)
    monkeypatch.setattr(settings, "small", 0)
    monkeypatch.setattr(ledger, "charge", lambda work, _, add=ledger.charge: add(work, 0.01))
    random, x = np.random.default_rng(0), np.arange(1000)
    with nd.profile() as profile:
        for functions in random.choice(["add", "subtract", "bitwise_xor", "multiply"], (60, 8)):
            got, expected = nd.array(x), x
            for name in functions:
                got, expected = getattr(nd, name)(got, 3), getattr(np, name)(expected, 3)
            assert np.array_equal(np.asarray(got), expected)
    assert profile.compiles == 0
