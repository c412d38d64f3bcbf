"""The routines that are built from ndx's own operations, and the calls that they leave to NumPy."""

import warnings

import numpy as np
import pytest

import ndx as nd
from ndx import settings
from ndx.kernels import launch
from ndx.routines import joining
from tests.differential import SMALL, assert_same, cases, check, outcome

N = 3_003
# Large arrays cross no bridge in these. They have NumPy's very bits, unless marked.
FUSED = """
xp.isclose(f8, f8 * (1 + 1e-5)), xp.isclose(i4, 3, atol=1), xp.isclose(2.0, f4, 0.5)
xp.isclose(Odd[:, :1], odd[:7]), xp.isclose(Odd[:, :1], odd[:7], equal_nan=True)
xp.isclose(u1, u1[::-1], atol=3), xp.isclose(F8.T, F8.T[0])
xp.allclose(f8, f8 + 1e-9), xp.allclose(odd, odd), xp.allclose(odd, odd, equal_nan=True)
xp.array_equal(f8, i4), xp.array_equal(odd, odd), xp.array_equal(odd, odd, equal_nan=True)
xp.array_equal(f8, F8)
xp.nan_to_num(odd), xp.nan_to_num(Odd.T.astype("f4"), nan=-1, posinf=2.5, neginf=0)
xp.round(f8 / 7, 3), xp.around(f8 * 7, -1), (f4 / 7).round(2), (F8.T / 2).round(), odd.round(9)
xp.round(f8 / 7e3, 15), xp.round(odd * 1e307, 5), xp.round(f4 / 7, 11)
xp.fix(odd), xp.isposinf(odd), xp.isneginf(Odd.T)
xp.sinc(odd), xp.sinc(f4 / 200), xp.sinc(i4 - 1)  # inexact
xp.angle(c16), xp.angle(odd), xp.angle(c8, deg=True)  # inexact
xp.polyval([0.1, -2, 3], odd), xp.polyval(np.array([1, 2], "i1"), u1), xp.polyval([0.3], f4)
xp.select([f8 < 9, f8 < 50], [f8, -i4], 7), xp.select([F8.T > 3], [1]), xp.select([b1], [f4], 0.1)
xp.tril(F8), xp.triu(cube, -2), xp.tril(B1, 1)
xp.take(f8, picks), F8.take(picks), xp.take(np.arange(98.0), U1), xp.take(i4, picks, axis=0)
xp.searchsorted([0, 1.5, 1.5, 9], odd), xp.searchsorted(f8[:97], I4, "right")
f4[:9].searchsorted(u1), xp.searchsorted(f8[96::-1][::-1], f8 + 0.5)
xp.searchsorted(np.array([-inf, 0, inf]), Odd + 0, side="right"), xp.searchsorted(i1[:50:7], f4)
xp.digitize(odd, [-1, 0, 1.5]), xp.digitize(U1, xp.arange(0, 99, 7), right=True)
xp.interp(f8 / 7, [1, 2, 4.5, 13], [3, -0.0, 0.1, 7]), xp.interp(odd, [-2.5, 0.3], [1, 5], -1, nan)
xp.interp(I4, f4[5:90:3], xp.sqrt(f4[5:90:3])), xp.interp(odd, [-1, 1.5], [1, 5], right=2)
xp.einsum("ij,ij->i", F8, I4), xp.einsum("i,i", f4, f4 + 1), xp.einsum("ijk->j", cube)  # approx
xp.einsum("ijk, k, ik -> ij", cube, i1[:3], cube[:, 0] + 1), xp.einsum("ij,j", I1, i1[:3])
xp.copyto(f8, -i4); f8
xp.copyto(F4, 0.1, where=Mask); F4
y = f8 + 1; xp.copyto(f8, f8[::-1], where=mask); f8, y
xp.copyto(i4, f8 / 3, "unsafe", mask); i4
xp.putmask(f8, mask, -f8); xp.putmask(I2, Mask, 5); f8, I2
xp.diff(f8), xp.diff(U1, 2, axis=0), xp.diff(b1), xp.diff(F8.T), xp.ediff1d(F8)
xp.diff(f4, prepend=0), xp.diff(F8, axis=0, prepend=F8[:2], append=1.5)
xp.trapezoid(f8), xp.trapezoid(F8, dx=0.5, axis=0), xp.trapezoid(f8, i4)  # approx
xp.average(f8), xp.average(i4, weights=u1), xp.average(F8, 1, [1, 2, 3], keepdims=True)  # approx
xp.ptp(f8), xp.ptp(I1 - 100, axis=0), xp.ptp(Odd, 1, keepdims=True)
xp.cumulative_sum(i4), xp.cumulative_prod(F8, axis=1)
xp.outer(f8, i4[:5]), xp.outer(xp.arange(40), xp.arange(30.0)), xp.outer(np.ones(3), F4)
xp.cross(F8 / 7, F8[::-1]), xp.cross(I4, xp.array([1, 2, 3], "i1")), xp.cross(cube, cube[0] + 1)
xp.linalg.norm(f8), xp.linalg.norm(I4), xp.linalg.norm(F4, axis=1), xp.linalg.norm(c16)  # approx
[xp.linalg.norm(F8 - 5, k, 0, True) for k in (0, 1, 3, inf, -inf)]  # approx
xp.linalg.norm(cube, "fro", (1, 2)), xp.linalg.vector_norm(cube, axis=(0, 2), ord=1)  # approx
xp.concatenate([f8 + 1, i4, np.ones(2)]), xp.concatenate((F8, F4[:, :1]), axis=-1)
xp.stack([f8, -f8]), xp.stack([F4, F4 * 2], -1), xp.stack((b1, u1), axis=1)
xp.hstack([f8, f8]), xp.hstack([F8, I4]), xp.vstack([F8, xp.ones(3)]), xp.dstack([F8, F8 + 1])
xp.column_stack([F8, F8[:, 0] * 2]), xp.append(f4, 1.5), xp.append(F8, i4), xp.append(F8, F8, 1)
xp.roll(f8, 5), xp.roll(F8, -4), xp.roll(cube, (1, -7, 3), (2, 1, 1)), xp.roll(F8, 3, axis=1)
z = f8[:70, None] * 99 + f8[:65]; [xp.roll(xp.roll(z, i, 0), -1, 1) for i in (1, 0, -2)]
a = xp.roll(f8, 1); f8[5] = -1; b = xp.roll(f8, -1); f8 += 1; a, b, xp.roll(f8, 1), xp.roll(a, 1)
a = xp.roll(f8, 1); np.asarray(f8)[0] = -1; b = xp.roll(f8, 1); a[:2] = 0; a, b, xp.roll(a, -1)
a = xp.roll(f8[1:], 1); a, xp.roll(f8[:-1], 1), xp.roll(f8[1:].view("i8"), 1), xp.roll(F8, -1, 0)
xp.pad(f8 + 1, 2), xp.pad(I4, ((1, 0), (2, 3)), constant_values=2.5), xp.pad(cube, (0, 1))
xp.meshgrid(f8, xp.arange(3)), xp.meshgrid(i4[:20], f8[:30], f4[:4], indexing="ij")
xp.meshgrid(np.arange(20), f8[:30], F4[:2])
xp.tile(f8, 2), xp.tile(f8, (3, 1)), xp.tile(F8, (2, 1, 2)), xp.tile(xp.arange(3), n)
xp.repeat(f8[:, None], 3, -1), F8.T[None].repeat(2, axis=0)
xp.zeros_like(F8.T), xp.ones_like(i4, bool), xp.full_like(I1, 2.7, order="F")
xp.full_like(f4, fill_value=nan), xp.empty_like(cube.T).strides, xp.empty((n, 2), order="F").strides
xp.zeros((n, 2), "i1"), xp.ones([2, n], order="F"), xp.full(n, 3), xp.full((n, 1), 2.5, "f4")
xp.reshape(F8, -1), xp.ravel(F8.T, "F"), xp.transpose(cube, (1, 0, 2)), xp.swapaxes(cube, 0, 2)
xp.copy(F8.T), xp.astype(f8, "i2"), xp.clip(f8, 3, 9), xp.clip(i4, max=5), xp.squeeze(F8[None])
xp.ascontiguousarray(F8.T), xp.asfortranarray(F8, "f4"), xp.array(F8.T), xp.asarray(a=f8)
"""
# These give NumPy some or all of the work.
BRIDGED = """
xp.gradient(f8 / 7), xp.gradient(I4, 0.3), xp.gradient(F4.T, 2, 0.1, edge_order=2)
xp.gradient(cube, axis=1), xp.gradient(f8, xp.arange(n) ** 2), xp.gradient(F8[:, :2])
xp.gradient(F8, 1, 2, 3)  # raises
xp.isclose(f8, list(range(n))), xp.isclose(f8, 3, atol=f8), xp.isclose(f8, 3, atol=inf)
xp.isclose(f8, F8)  # raises
xp.histogram(f8), xp.histogram(F4 / 7, 33, (1, 9.1)), xp.histogram(odd, 5, (-2.5, 1.5), True)
xp.histogram(i4, [1, 5, 5, 20, 97]), xp.histogram(u1, 96), xp.histogram(f4 / 3, f8[:20] / 3)
xp.histogram(odd, [-inf, 0, inf]), xp.histogram(f8, "auto"), xp.histogram(f8, 3, weights=i4)
xp.histogram(i8 + 2**60, [0, 2**60 + 9]), xp.histogram(f8 * 0), xp.histogram(i1, [1, 50, 127])
xp.histogram(f4 / 970, 9, (np.float64(0), 0.1)), xp.histogram(i2, 7, (np.float32(0), 50 - 1e-9))
xp.histogram(odd)  # raises
xp.histogram(f8, [3, 1])  # raises
xp.searchsorted([3, 1, 2], f8), xp.searchsorted([1, nan], odd), xp.searchsorted([1, 2], F8.T)
xp.digitize(f8, [50, 9, 1]), xp.interp(f8, [1, 1, 9], [0, 1, inf]), xp.interp(f8, [1, 9], [1j, 2])
xp.digitize(f8, [1, 9, 2])  # raises
xp.interp(f8, [1, 2], [1, 2, 3])  # raises
xp.einsum("ij,ik", F8, F8), xp.einsum("ij->ji", F8), xp.einsum("i,i", b1, b1), xp.einsum("...i", F8)
xp.einsum("ij,ij->j", F8, F8[:1]), xp.einsum("ii", F8[:3]), xp.einsum("ijk->ki", cube)
xp.einsum("ij,j", F8, f8)  # raises
xp.einsum("ij - > i", F8)  # raises
xp.einsum("ij,j->k", F8, f8[:3])  # raises
xp.isclose(u1, 300), xp.isclose(300, u1), xp.isclose(f8, np.ma.masked_less(np.arange(n), 3))
xp.nan_to_num(odd, copy=False) is odd, odd, xp.nan_to_num(i4), xp.nan_to_num(odd * 1j)
xp.round(i4, -1), xp.round(f2 / 7, 1), xp.round(c16 / 7, 1), xp.round(f8, 30), xp.round(F8.T / 7, 1)
xp.round(f8 / 7, 1, out=f4) is f4, f4
xp.isposinf(c16)  # raises
xp.select([f8], [f8])  # raises
xp.select([], [])  # raises
xp.select([mask], [u1], 300), xp.select([mask, True], [f8, 2])
xp.take(f8, picks * 3)  # raises
xp.take(f8, picks * 3, mode="wrap"), xp.take(F8, picks % 3, axis=1), xp.take(f8, [1, 2])
xp.copyto(i4, f8)  # raises
xp.copyto(u1, 300)  # raises
xp.copyto(f8, F8, where=mask)  # raises
xp.copyto(xp.broadcast_to(f8, (2, n)), 1)  # raises
y = f8 + 1; xp.putmask(f8, mask, [1, 2]); xp.putmask(i4, mask, 2.5); f8, i4, y
xp.diff(f8, 0) is f8, xp.diff(F8, 4), xp.diff(f8, prepend=[1, 2]), xp.ediff1d(f8, to_end=1)
xp.diff(f8, axis=1)  # raises
xp.average(f8, weights=f8 - f8)  # raises
xp.average(F8, weights=[1, 2, 3])  # raises
xp.average(F8, 0, F8, returned=True), xp.average(cube, (0, 1))  # approx
xp.ptp(b1)  # raises
xp.cross(F8.T, F8.T[::-1], axis=0), xp.cross(F8, [1, 0, 0])
xp.linalg.norm(F8, 2), xp.linalg.norm(F8, 1), xp.linalg.norm(F8, "nuc")  # approx
xp.linalg.norm(cube, 2)  # raises
xp.linalg.norm(f8, "fro")  # raises
xp.concatenate([F8.T, F8.T]), xp.concatenate([F8, F8], None), xp.concatenate([f8, [1]], dtype="f4")
xp.concatenate([f8, F8])  # raises
xp.concatenate([F8, F8], axis=2)  # raises
xp.stack([f8, f8[1:]])  # raises
xp.stack([f8, f8], axis=2)  # raises
xp.vstack([F8, f8])  # raises
xp.vstack(row for row in (f8, f8))  # raises
xp.stack([f8] * 20), xp.hstack([f8, 1]), xp.concatenate(cube), xp.vstack([f8, f8], dtype="f4")
parts = np.empty(2, object); parts[0], parts[1] = f8, -f8; xp.stack(parts)
xp.roll(F8.T, 1, 0), xp.roll(F8, [1, 2], 0), xp.roll(F8, 1, (0, 1))
xp.roll(f8, 1, 1)  # raises
xp.pad(F8, 1, "edge"), xp.pad(F8.T, 1), xp.pad(f8, 1, constant_values=(1, 2))
xp.pad(f8, -1)  # raises
xp.pad(u1, 1, constant_values=-1)  # may raise
xp.meshgrid(f8, [1, 2]), xp.meshgrid(f8, f8, sparse=True), xp.meshgrid(f8), xp.meshgrid()
xp.tile(f8, 1), xp.tile(f8, 0), xp.tile(F8, [1, 2]), xp.repeat(f8, u1 % 3), xp.repeat(f8, 0)
xp.repeat(f8, 2), F8.repeat(3, axis=0), xp.repeat(F8.T, 2)
xp.repeat(f8, -1)  # raises
xp.zeros_like(f8, "U2"), xp.ones_like(f8, shape=3), xp.full_like(F8, [1, 2, 3])
xp.zeros_like(xp.broadcast_to(f8, (2, n))), xp.zeros_like([1, 2]), xp.full((n, 2), [1, 2])
xp.full_like(u1, 300)  # raises
xp.zeros((n, -1))  # raises
xp.zeros((n, True))  # raises
xp.ones(float(n))  # raises
xp.clip(f8, 3)  # raises
xp.array([f8, f8 + 1]), xp.array([np.zeros(n), f8 + 1]), xp.array(f8, ndmin=2), xp.array([])
xp.asarray(f8, "f4", copy=False)  # raises
xp.asarray(f8) is f8, xp.array(f8) is f8, xp.atleast_1d(f8) is f8, xp.atleast_2d(f8)
xp.array()  # raises
"""


@pytest.fixture(autouse=True)
def lower_threshold(monkeypatch):
    monkeypatch.setattr(settings, "small", min(settings.small, 800))
    monkeypatch.setattr(joining, "WORTH_COPYING", 1)
    monkeypatch.setattr(launch, "EAGER_COMPILES", 0)  # these tests are of the steps, not of fusion


def arrays_in(result):
    if isinstance(result, tuple | list):
        return [array for each in result for array in arrays_in(each)]
    return [result] if isinstance(result, np.ndarray) else []


@cases(FUSED)
def test_fused(source):
    check(source, SMALL)
    for pending in False, True:
        with warnings.catch_warnings(action="ignore"), nd.profile() as profile:
            got, want = (outcome(source, xp, N, pending, {}) for xp in (nd, np))
            assert_same(got, want, "approx" in source)
        assert not profile.fallbacks, profile
        for ours, numpys in zip(arrays_in(got), arrays_in(want), strict=True):
            assert type(ours) is nd.NDArray
            if "#" not in source:
                np.testing.assert_array_equal(ours, numpys)


@cases(BRIDGED)
def test_bridged(source):
    for n, pending in (SMALL, False), (N, False), (N, True):
        check(source, n, pending)


KERNELS = {
    "isclose": (lambda x: nd.isclose(x + 1, x).sum(), 1),
    "allclose": (lambda x: nd.allclose(x + 1, x), 1),
    "round": (lambda x: nd.round(nd.nan_to_num(x * 3), 2).sum(), 1),
    "ptp": (lambda x: nd.ptp(x * 2), 1),
    "norm": (lambda x: nd.linalg.norm(x - 1), 1),
    "polyval": (lambda x: nd.polyval([1, 2, 3, 4], x).max(), 1),
    "outer": (lambda x: nd.outer(x, x[:4]).sum(), 1),
    "meshgrid": (lambda x: nd.hypot(*nd.meshgrid(x, x[:4])).sum(), 1),
    "like": (lambda x: (nd.ones_like(x + 1) + nd.zeros(len(x))).sum(), 1),
    "stack": (lambda x: nd.stack([x * 2 + 1, nd.sqrt(x)]), 2),
    "roll": (lambda x: (nd.roll(x, 1) + nd.roll(x, -1) + nd.roll(nd.roll(x, 1), -1)).sum(), 2),
    "rolls of rolls": (lambda x: sum(nd.roll(nd.roll(x, k), 0) for k in (-1, 0, 1)).sum(), 2),
    "interp": (lambda x: nd.interp(x / 9, [0, 50, 99], [1, 4, 2]).sum(), 1),
    "einsum": (lambda x: nd.einsum("i,i", x + 1, x), 1),
    "shape": (lambda x: (nd.shape(y := x + 1), nd.size(y), nd.result_type(y, 1j)), 0),
    "dtype": (lambda x: (nd.iscomplexobj(y := x + 1), nd.can_cast(y, "f4"), nd.real(y)), 0),
}


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_count(name):
    run, kernels = KERNELS[name]
    x = nd.arange(float(N))
    with nd.profile() as profile:
        run(x)
    assert (profile.kernels, profile.fallbacks) == (kernels, 0)


def test_a_histogram_that_ends_at_zero_reports_no_underflow():
    with warnings.catch_warnings(action="error"), np.errstate(under="warn"):
        assert nd.histogram(-nd.arange(float(N)), [-4, 0])[0].tolist() == [5]


def test_a_full_reduction_stores_its_argument_only_when_it_is_used_again():
    y = nd.arange(float(N)) * 2
    first = nd.linalg.norm(y)
    assert y._node.args is not None
    assert nd.linalg.norm(y) == first
    assert y._node.args is None


def test_a_pending_grid_keeps_the_values_that_it_was_made_from():
    for x in nd.arange(50.0), nd.arange(float(N)), np.arange(float(N)):
        grid, _ = nd.meshgrid(x, nd.arange(50))
        product = nd.outer(x, nd.ones(50))
        x[:] = -1
        assert grid.min() == product.min() == 0
