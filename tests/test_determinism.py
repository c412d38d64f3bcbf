"""The same bits for any number of threads, compiled or not, and however the graph is cut."""

from random import Random

import numpy as np
import pytest

import ndx as nd
from ndx import settings
from ndx.kernels import launch
from tests.fuzz import limits

# `cut` is put round every value that could be stored on the way.
EXPRESSIONS = {
    "sum": lambda cut, a, b, axis: cut(a * b).sum(axis),
    "exp": lambda cut, a, b, axis: cut(nd.exp(cut(a - b))) + a,
    "variance": lambda cut, a, b, axis: cut(a + b).var(axis),
    "softmax": lambda cut, a, b, axis: (e := cut(nd.exp(a))) / cut(e.sum(axis, keepdims=True)),
    "product": lambda cut, a, b, axis: cut(a * b / 1000 + 1).prod(axis),
    "scan": lambda cut, a, b, axis: cut(a * b).cumsum(axis),
    # A compensated sum shows the order of its terms only if nearly all of it cancels.
    "noise": lambda cut, a, b, axis: cut((w := nd.exp(a * 20)) - nd.flip(w)).sum(axis),
}
SHAPES = [(70_001,), (3, 20_001), (20_001, 3), (301, 257), (9, 40, 131), (2, 5000, 5)]
CASES = [("sum", "d", SHAPES[2:4]), ("exp", "f", SHAPES[3:4]), ("noise", "d", SHAPES[:1])]
CASES += [
    pytest.param(name, dtype, SHAPES, marks=pytest.mark.slow)
    for name, dtype in [*zip(EXPRESSIONS, "fdfdDDd", strict=True), ("sum", "F"), ("sum", "e")]
]


def bits(expression, cut, compiled, seed):
    with limits.lowered(Random(seed), limits.TASKS) as patch:
        patch.setattr(settings, "always_compile", compiled)
        if not compiled:
            patch.setattr(launch.Launcher, "_link", lambda *_: None)
        limits.forget_plans()
        try:
            return expression(cut).tobytes()
        finally:
            limits.forget_plans()


@pytest.mark.parametrize(("name", "dtype", "shapes"), CASES, ids=str)
def test_the_same_bits_every_way(name, dtype, shapes, monkeypatch):
    monkeypatch.setattr(settings, "small", 30_000)
    for shape in shapes:
        numbers = np.random.default_rng(0).normal(size=(2, *shape))
        a = nd.array(numbers[0] + 1j * numbers[1] if dtype in "FD" else numbers[0], dtype)
        b = nd.array(numbers[1, 0] if len(shape) > 1 else numbers[1], dtype)
        for axis in [None, *range(len(shape))]:

            def expression(cut, a=a, b=b, axis=axis):
                return EXPRESSIONS[name](cut, a, b, axis)

            ways = [(cut, fused) for cut in (lambda x: x, nd.evaluate) for fused in (True, False)]
            found = {bits(expression, *way, seed) for seed, way in enumerate(ways * 2)}
            assert len(found) == 1, (shape, axis)


def test_a_broadcast_of_small_operands_does_not_depend_on_which_are_stored(monkeypatch):
    monkeypatch.setattr(settings, "small", 32_768)
    random = np.random.default_rng(0)
    base, powers = nd.array(random.random((100, 1))), nd.array(random.random(100))
    assert (base**powers).tobytes() == nd.power(base, powers).tobytes()
