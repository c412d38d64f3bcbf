"""Every reduction over every dtype, through real kernels, and how accurate the sums are."""

import math
from fractions import Fraction

import numpy as np
import pytest

import ndx as nd
from tests.differential import assert_same

NAMES = ["sum", "mean", "max", "min", "any", "all", "argmax", "argmin"]
# One kernel of the first computes a result at a time, one of the second a result in each lane.
AXES = {"along": 1, "across": 0}


def edge_values(dtype):
    """Rows that hold the dtype's extremes, zeros and NaN in turn, and rows without them."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(1)
    values = rng.integers(1, 4, (19, 37)).astype(dtype)
    if dtype.kind in "fc":
        edges = [0.0, -1.5, np.inf, -np.inf, np.nan, np.nan]
    else:
        edges = [0, 0] if dtype.kind == "b" else [0, np.iinfo(dtype).min, np.iinfo(dtype).max]
    for k, edge in enumerate(edges):
        values[2 * k, 36 - 5 * k] = values[2 * k + k % 2, 3 * k] = edge
    return (
        values + 1j * rng.integers(-1, 2, values.shape).astype(dtype)
        if dtype.kind == "c"
        else values
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("loop", AXES)
@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u2", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16"]
)
def test_as_numpy(dtype, loop, compiled, device):
    values = edge_values(dtype)
    x = nd.array(values)
    results = nd.evaluate(*(getattr(x, name)(axis=AXES[loop]) for name in NAMES))
    for name, result in zip(NAMES, results, strict=True):
        assert_same(result, getattr(values, name)(axis=AXES[loop]), approximate=name == "mean")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("loop", AXES)
@pytest.mark.parametrize("name", ["prod", "cumsum", "cumprod"])
@pytest.mark.parametrize("dtype", ["i1", "f2", "f8"])
def test_what_runs_in_order_has_numpys_bits(dtype, name, loop, compiled, device):
    values = edge_values(dtype) if dtype == "i1" else (edge_values(dtype) / 1.7).astype(dtype)
    got, want = (getattr(xp.array(values), name)(axis=AXES[loop]) for xp in (nd, np))
    if (name, dtype, loop) == ("prod", "f2", "across"):  # only here does NumPy round each step
        want = values.astype("f4").prod(axis=0).astype("f2")
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_long_sum_is_correctly_rounded(dtype, compiled):
    rng = np.random.default_rng(2)
    values = (rng.standard_normal(300_001) * 10 ** rng.uniform(-3, 3, 300_001)).astype(dtype)
    assert nd.array(values).sum() == np.dtype(dtype).type(math.fsum(values.tolist()))


@pytest.mark.parametrize("outlier", [0, 1e9])
def test_a_variance_far_from_zero_is_as_accurate_as_numpys(outlier, compiled):
    values = np.random.default_rng(3).random(20_000) + 1e9
    values[0] += outlier
    exact = list(map(Fraction, values.tolist()))
    truth = float(sum(x * x for x in exact) / len(exact) - (sum(exact) / len(exact)) ** 2)
    assert abs(nd.array(values).var() - truth) <= max(abs(values.var() - truth), math.ulp(truth))


@pytest.mark.parametrize("shape", [(70_001,), (9001, 3), (9001, 2), (130, 70)])
@pytest.mark.parametrize("share", [0, 0.5, 0.999, 1])
def test_masks_choose_and_assign(shape, share, compiled):
    rng = np.random.default_rng(4)
    a = rng.random(shape)
    for mask in rng.random(shape) < share, rng.random(len(a)) < share:
        x, expected = nd.array(a), a.copy()
        with nd.profile() as p:
            chosen = x[nd.array(mask)]
            x[nd.array(mask)] = -chosen
        expected[mask] *= -1
        np.testing.assert_array_equal(chosen, a[mask], strict=True)
        np.testing.assert_array_equal(x, expected)
        assert {"compress", "expand"} <= {name for _, name, *_ in p.rows()}
