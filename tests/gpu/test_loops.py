"""Each way of dividing work among threads gives NumPy's values."""

from functools import partialmethod

import numpy as np
import pytest

import ndx as nd
from ndx.cuda import plan
from ndx.engine.schedule import schedule
from tests.gpu.oracle import check, make

SUM_ULPS = 16


def shifted(xp, a):
    a[1:] += a[:-1]
    a[::-2] = 2 * a[::2]
    a[a > 3] = 0


def stencil(xp, a):
    a[1:-1, 1:-1] = 0.25 * (a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2])


def softmax(xp, a):
    e = xp.exp(a - a.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def together(xp, *results):
    return nd.evaluate(*results) if xp is nd else results


EXACT = {  # name: (function, each input's shape and dtype, the kernels that run)
    "tail": (lambda xp, a, b: a * b + 1, [(2051, "f")] * 2, "elementwise"),
    "bytes": (lambda xp, a, b: (a > 50) & b, [(4099, "B"), (4099, "?")], "elementwise"),
    "half": (lambda xp, a: a * a + 0.1, [(1029, "e")], "elementwise"),
    "complex": (lambda xp, a, b: a - b + 2j, [(77, "F"), (77, "D")], "elementwise"),
    "misaligned": (lambda xp, a: a[1:] - a[:-1], [(1030, "f")], "elementwise"),
    "broadcast": (
        lambda xp, a, b, c: a * b - c,
        [(7, 5, 8, "d"), (5, 1, "i"), (8, "f")],
        "elementwise",
    ),
    "strided": (lambda xp, a: a[::-2, :33] + a.T[:17, 1:], [(34, 34, "h")], "elementwise"),
    "zero_d": (lambda xp, a, b: a * b + 2, [("d",), ("d",)], "elementwise"),
    "empty": (lambda xp, a: (a + 1, a.sum(axis=0), a.all()), [(0, 3, "d")], ""),
    "large_scalars": (lambda xp, a: a + (2**64 - 5) > 2**63, [(9, "L")], "elementwise"),
    "two_results": (lambda xp, a: together(xp, a + 1, a < 1), [(99, "d")], "elementwise"),
    "overlap": (shifted, [(1001, "d")], None),
    "stencil": (stencil, [(19, 37, "f")], None),
    "gather": (lambda xp, a, i: a[i - 50] * 2, [(60, "F"), (7, 9, "i")], None),
    "full_max": (lambda xp, a: (a * 2).max(), [(70_001, "f")], "rows partials"),
    "full_count": (lambda xp, a, b: (a > b).sum(), [(50_003, "d")] * 2, "rows partials"),
    "first_of_ties": (lambda xp, a: a.argmax(), [(70_001, "b")], "rows partials"),
    "long_rows": (lambda xp, a: a.argmin(axis=1), [(3, 5001, "d")], "rows"),
    "teams_in_a_warp": (lambda xp, a: a.sum(axis=1), [(131, 37, "i")], "rows"),
    "short_rows": (lambda xp, a: a.sum(axis=1), [(1001, 3, "d")], "lines"),
    "columns": (lambda xp, a: a.argmax(axis=0), [(70, 132, "f")], "columns"),
    "few_columns": (lambda xp, a: a.min(axis=0), [(20_000, 3, "d")], "columns partials"),
    "outer_and_inner": (lambda xp, a: a.sum(axis=(0, 2)), [(9, 5, 11, "B")], "rows"),
    "middle": (lambda xp, a: (a > 98).any(axis=1), [(5, 41, 7, "q")], "columns"),
    "product_in_order": (lambda xp, a: a.prod(axis=1), [(5, 300, "d")], "lines"),
    "many_scans": (lambda xp, a: (a * 2).cumsum(axis=0), [(21, 2050, "f")], "lines"),
}
ROUNDED = {
    "full_sum": (lambda xp, a: (a * a).sum(), [(50_001, "d")], "rows partials"),
    "complex_mean": (lambda xp, a: a.mean(axis=0), [(9001, 5, "F")], "columns partials"),
    "finishing": (lambda xp, a, b: xp.sqrt(a.sum(axis=1) + b), [(9, 99, "f"), (9, "f")], "rows"),
    "deviation": (lambda xp, a: a.std(axis=0), [(99, 10, "d")], "columns columns"),
    "softmax": (softmax, [(7, 260, "f")], "rows rows elementwise"),
}
CASES = EXACT | ROUNDED


def run(name, gpu):
    function, specs, _ = CASES[name]
    arrays = [make(shape, dtype, seed) for seed, (*shape, dtype) in enumerate(specs)]
    check(function, arrays, gpu, SUM_ULPS * (name in ROUNDED))


@pytest.mark.parametrize("name", CASES)
def test_values_and_kernels(name, gpu, launched):
    run(name, gpu)
    if (kernels := CASES[name][2]) is not None:
        assert [each.kernel.strategy for each in launched] == kernels.split()


@pytest.mark.thorough
@pytest.mark.parametrize("name", CASES)
def test_on_the_second_gpu(name, second_gpu):
    run(name, second_gpu)


@pytest.mark.thorough
@pytest.mark.parametrize("name", CASES)
def test_with_64_bit_indices(name, gpu, launched, monkeypatch, request):
    monkeypatch.setattr(plan, "NARROW", 0)
    schedule.cache_clear()
    request.addfinalizer(schedule.cache_clear)
    run(name, gpu)
    assert all(each.kernel.index == np.int64 for each in launched)


def test_more_than_2_to_the_31_elements(gpu, request, monkeypatch):
    if request.config.option.gpu != "real":  # only the ends of the grid: the rest leaves zeros
        kernel = request.getfixturevalue("stand_in").ptx.Kernel
        monkeypatch.setattr(kernel, "launch", partialmethod(kernel.launch, ends=2))
        monkeypatch.setattr(request.getfixturevalue("stand_in"), "POISON", 0)
    size = 2**31 + 2**21 + 5
    x = nd.evaluate(nd.zeros(size, np.int8, device=gpu))
    x[-3:] = [5, 7, 6]
    assert (int(x.sum()), int(x.argmax())) == (18, size - 2)
    assert (x * 2)[-4:].tolist() == [0, 10, 14, 12]
    rows = x[5:].reshape(-1, 1024)
    assert (rows * nd.arange(1024, device=gpu).astype(np.int8))[-1, -3:].tolist() == [-15, -14, -6]


@pytest.mark.parametrize("shape, axis", [((50_001,), 0), ((3, 1001), 1), ((3000, 128), 0)])
def test_a_sum_has_the_same_bits_stored_fused_or_misaligned(shape, axis, gpu):
    values = np.random.default_rng(0).standard_normal(shape).astype("f")
    x = nd.array(values, device=gpu)
    misaligned = nd.array(np.r_[values.flat[0], values.ravel()], device=gpu)[1:].reshape(shape)
    sums = [each.sum(axis).tobytes() for each in (x, x, (x * 2) * 0.5, misaligned)]
    assert len(set(sums)) == 1


def test_arithmetic_is_not_contracted(gpu):
    x = nd.full(5, 1 + 2**-27, device=gpu)
    assert (x * x - (1 + 2**-26)).tolist() == [0] * 5


REDUCTIONS = "sum prod mean var max min argmax argmin any all nansum nanmax nanargmin count_nonzero"
AXES = {
    "full": ((20_001,), None),
    "rows": ((5, 133), 1),
    "short": ((200, 5), 1),
    "columns": ((40, 128), 0),
}


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", "?bBhHiIlLefdFD")
@pytest.mark.parametrize("name", REDUCTIONS.split())
def test_every_reduction_and_dtype(name, dtype, gpu):
    for shape, axis in AXES.values():
        a = make(shape, dtype)
        if name == "prod":  # powers of two and of i multiply exactly in any order
            a = np.where(make(shape, "?"), 1j if dtype in "FD" else 1, 1).astype(dtype)
            a.flat[::2999] = 2
        elif a.dtype.kind in "fc" and name not in ("sum", "mean", "var"):
            a.flat[7::301] = np.nan
        ulps = SUM_ULPS * (name in ("sum", "mean", "var", "nansum"))
        check(lambda xp, a, axis=axis: getattr(xp, name)(a, axis=axis), [a], gpu, ulps)


def random_view(rng, shape):
    """A base array's shape, and the function that takes a view of `shape` from it."""
    order, steps = rng.permutation(len(shape)), rng.choice([1, 1, 1, -1, 2], len(shape))
    starts = rng.integers(0, 2, len(shape)) * (rng.random() < 0.3)
    sizes = np.array(shape)[order]
    crop = tuple(slice(int(start), None) for start in starts)
    stride = tuple(slice(None, None, int(step)) for step in steps)
    back = tuple(map(int, np.argsort(order)))
    return tuple(sizes * abs(steps) + starts), lambda base: base[crop][stride].transpose(back)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(200))
def test_random_shapes_strides_and_axes(seed, gpu):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 3, 4, 8, 17, 32, 128, 131, 9000], rng.integers(1, 5))
    while shape.prod() > 100_000:
        shape[shape.argmax()] //= 4
    broadcast = np.where(rng.random(len(shape)) < 0.4, 1, shape)
    sizes, views = zip(*(random_view(rng, each) for each in (shape, broadcast, shape)), strict=True)
    axes = tuple(map(int, np.flatnonzero(rng.random(len(shape)) < 0.5)))
    name = rng.choice(["sum", "max", "argmin"])
    axis = (*axes, None)[0] if name == "argmin" else axes

    def program(xp, *bases):
        a, b, target = (view(base) for view, base in zip(views, bases, strict=True))
        target[...] = a ^ b
        return getattr(a + b, name)(axis=axis)

    check(program, list(map(make, sizes, rng.choice(list("bhiq"), 3), range(3))), gpu)
