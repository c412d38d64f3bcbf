"""How many kernels an expression runs, and what it stores."""

import random
import tracemalloc

import numpy as np
import pytest

import ndx as nd
from ndx import settings
from ndx.engine import evaluation
from ndx.kernels import ledger
from tests.fuzz import limits


def softmax(xp, a, b):
    e = xp.exp(a - a.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def read_across_rows(xp, a, b):
    v = xp.exp(b[0])  # each row reads all of it, so it cannot wait in the result's buffer
    return (a[:64] * v).sum(axis=1) + v


def update(xp, a, b):
    a += 0.5 * b * b
    return a


def masked_write(xp, a, b):
    c = a * 2
    c[c > 1] = 1
    c -= b
    return c


def stencil(xp, a, b):
    a[1:-1] = (a[2:] + a[:-2]) / 2
    return a


def unused(xp, a, b):
    xp.sin(a * b)
    return a


CASES = {  # name: (expression, kernels run)
    "chain": (lambda xp, a, b: xp.hypot(a, b) * 2 + 1, 1),
    "count": (lambda xp, a, b: (xp.exp(-a) + 1 > 1.5).sum(), 1),
    "select": (lambda xp, a, b: xp.where(a > b, a - b, xp.clip(b, 0.2, 0.8)), 1),
    "broadcast": (lambda xp, a, b: (a - b[0]) * b[:, :1], 1),
    "transposed": (lambda xp, a, b: a[:64] + b[:64].T, 1),
    "constant": (lambda xp, a, b: xp.ones(a.shape) / xp.ones(a.shape) + a, 1),
    "map_then_sum": (lambda xp, a, b: (a * b).sum(axis=1), 1),
    "sum_then_map": (lambda xp, a, b: xp.sqrt((a * a).sum(axis=0)) + 1, 1),
    "two_reductions": (lambda xp, a, b: a.max(axis=0) - a.min(axis=0), 1),
    "other_axes": (lambda xp, a, b: a[:64].sum(axis=0) + a[:64].sum(axis=1), 2),
    "distances": (lambda xp, a, b: ((a[:, None, :3] - b[:, :3]) ** 2).sum(axis=2), 1),
    "nanmean": (lambda xp, a, b: xp.nanmean(a, axis=0), 1),
    "variance": (lambda xp, a, b: (a * b).var(axis=1), 2),
    "shared_mean": (lambda xp, a, b: (a - a.mean(axis=0)) / a.std(axis=0), 3),
    "softmax": (softmax, 3),
    "read_across_rows": (read_across_rows, 2),
    "update": (update, 1),
    "masked_write": (masked_write, 1),
    "stencil": (stencil, 2),
    "unused": (unused, 0),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_kernel_count(name, compiled, device):
    expression, kernels = CASES[name]
    a, b = np.random.default_rng(0).random((2, 96, 64))
    x, y = nd.evaluate(nd.array(a), nd.array(b))
    with nd.profile() as p:
        got = np.asarray(expression(nd, x, y))
    np.testing.assert_allclose(got, expression(np, a, b), rtol=1e-12, atol=1e-14, strict=True)
    assert (p.kernels, p.fallbacks) == (kernels, 0)


def test_a_held_intermediate_is_stored_by_the_same_kernel(compiled):
    x = nd.array(np.arange(100.0))
    held = x * 2
    with nd.profile() as p:
        assert (held + 1)[-1] == 199
        assert held[-1] == 198
    assert p.kernels == 1


def test_an_operand_is_stored_only_when_it_is_reduced_again(compiled):
    y = nd.array(np.arange(100.0)) * 2
    assert y.sum() == 9900
    assert y._node.args is not None
    assert y.sum() == 9900
    assert y._node.args is None


def test_new_sizes_and_scalars_do_not_recompile(compiled):
    def run(n, scale):
        x = nd.array(np.arange(n, dtype="f8"))
        assert (x * scale + 1).sum() == n * (n - 1) / 2 * scale + n

    run(10, 2.0)
    with nd.profile() as p:
        for n, scale in ((8, 0.5), (999, 3.0), (70_000, -1.0), (5_000_000, 4.0)):
            run(n, scale)
    assert p.compiles == 0


def test_forms_that_differ_in_their_longest_axis_keep_their_own_shapes(compiled):
    for shape in ((9, 3), (20, 3), (3, 3), (2, 3), (3, 9), (9, 9), (20, 20), (20, 9)):
        a = np.arange(np.prod(shape)).reshape(shape)
        x = nd.array(a)
        np.testing.assert_array_equal((x - x[0]).sum(axis=1), (a - a[0]).sum(axis=1), strict=True)


def test_a_program_runs_unfused_until_it_has_paid_for_its_compile(monkeypatch):
    monkeypatch.setattr("ndx.engine.cache.load", lambda key: None)
    monkeypatch.setattr(ledger, "COMPILE_SECONDS", 10)
    x, kinds = nd.array(np.arange(100_000, dtype="u2")), []
    for _ in range(2):
        with nd.profile() as p:
            assert ((x ^ 5) >> 1 | x << 3)[7] == 57
        kinds.append({kind for kind, *_ in p.rows()} - {"compile"})
        monkeypatch.setattr(ledger, "COMPILE_SECONDS", 0)
        monkeypatch.setattr(ledger, "START_SECONDS", 0)
    assert kinds == [{"unfused"}, {"kernel"}]


def test_a_long_chain_is_cut_into_few_kernels_of_bounded_size(compiled):
    x = nd.array(np.zeros(10, "i4"))
    with nd.profile() as p:
        for _ in range(1000):
            x = x + 1
        assert x[0] == 1000
    assert 1000 / evaluation.WEIGHT_TO_MEASURE <= p.kernels <= 25
    assert p.compiles <= 3


def test_a_fused_expression_allocates_only_its_result(compiled):
    x = nd.array(np.ones(1_000_000))
    nd.evaluate(nd.exp(-x) * x + x * x)
    nd.release_memory()
    tracemalloc.start()
    nd.evaluate(nd.exp(-x) * x + x * x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.nbytes <= peak < 1.01 * x.nbytes


@pytest.mark.parametrize("axis", [0, 1])
def test_a_costly_value_waits_in_the_results_buffer(axis, compiled):
    def normalised(xp, a):
        return xp.exp(a) / xp.exp(a).sum(axis, keepdims=True)

    a = np.random.default_rng(0).random((700, 500))
    x = nd.evaluate(nd.array(a))
    assert str(nd.explain(normalised(nd, x))).count("exp(") == 1
    nd.evaluate(normalised(nd, x))
    nd.release_memory()
    tracemalloc.start()
    got = np.asarray(normalised(nd, x))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(got, normalised(np, a), rtol=1e-13)
    assert peak < 1.5 * a.nbytes


STEPS = [
    lambda a, b, axis: a + b,
    lambda a, b, axis: a * b % 97,
    lambda a, b, axis: a - b.sum(axis, keepdims=True),
    lambda a, b, axis: a.cumsum(axis) + b,
    lambda a, b, axis: a.sum(axis, keepdims=True) + b.max(axis, keepdims=True),
]


def test_nothing_reads_the_results_buffer_after_it_is_written(monkeypatch):
    def random_graph(xp, seed):
        choose = random.Random(seed).choice
        values = [*map(xp.array, np.random.default_rng(seed).integers(1, 50, (2, 5, 5)))]
        for _ in range(choose(range(3, 9))):
            values.append(choose(STEPS)(choose(values[-3:]), choose(values), choose((0, 1))))
        return values[-1], choose(values)

    monkeypatch.setattr(settings, "small", 1)
    with limits.tier(compiled=False):
        for seed in range(1000):
            for got, want in zip(random_graph(nd, seed), random_graph(np, seed), strict=True):
                np.testing.assert_array_equal(got, want, strict=True)
