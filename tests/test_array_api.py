"""What `ndx.array_api` adds to ndx. The standard's own suite tests the functions themselves."""

import numpy as np
import pytest

import ndx as nd
import ndx.array_api as xp
from tests.differential import LARGE, cases


def test_an_array_names_its_namespace():
    x = nd.ones(2)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is xp
    assert xp.__array_api_version__ == "2025.12"
    with pytest.raises(ValueError, match=r"'2019\.12'.*not supported"):
        x.__array_namespace__(api_version="2019.12")


def test_every_name_is_there_and_documented():
    for module in (xp, xp.linalg, xp.fft):
        functions = [each for name in module.__all__ if callable(each := vars(module)[name])]
        assert [each for each in functions if not each.__doc__] == []
    assert xp.nanmean is nd.nanmean
    assert not hasattr(xp, "no_such_name")


@pytest.mark.parametrize("n", [3, LARGE])
@cases("""
    xp.sum(x)
    xp.argmax(x)
    xp.count_nonzero(x)
    xp.any(x)
    xp.vecdot(x, x)
    xp.add(x[0], 1)
    xp.take(x, xp.asarray(0))
    xp.searchsorted(x, 1.0)
    xp.linalg.vector_norm(x)
    xp.linalg.matrix_rank(x)
    xp.linalg.slogdet(xp.eye(2)).sign
""")
def test_0d_arrays_stand_for_scalars(source, n):
    got, want = (eval(source, {"xp": each, "x": each.ones(n)}) for each in (xp, np))
    assert (type(got), got.shape, got.dtype) == (nd.NDArray, (), np.asarray(want).dtype)
    assert got == want


def test_it_fuses(compiled, device):
    x = xp.asarray([1.0, -2.0, 3.0])
    with nd.profile() as p:
        y = xp.astype(xp.where(x > 0, xp.multiply(x, 2), xp.abs(x)), xp.float32)
        assert xp.result_type(y, 1.0) == xp.finfo(y).dtype == xp.float32
        assert xp.can_cast(y, xp.float64)
        assert float(xp.max(y)) == 6
    assert (p.kernels, p.fallbacks) == (1, 0)


def test_a_descending_sort_is_stable():
    x = xp.asarray([[1.0, 0.0, 2.0, -0.0, 1.0]])
    assert xp.argsort(x, descending=True).tolist() == [[2, 0, 4, 1, 3]]
    assert xp.argsort(x.T, axis=0).tolist() == [[1], [3], [0], [4], [2]]
    assert str(xp.sort(x, descending=True).tolist()) == "[[2.0, 1.0, 1.0, 0.0, -0.0]]"
    assert xp.sort(xp.asarray([2, 1, 3])).tolist() == [1, 2, 3]


def test_astype_copies_unless_told_not_to():
    x = xp.ones(2)
    assert xp.astype(x, xp.float64, copy=False, device="cpu") is x
    assert not np.shares_memory(xp.astype(x, xp.float64), x)
    assert xp.iinfo(xp.astype(x, xp.int8)).max == 127


def test_frequencies_take_a_dtype():
    for name in ("fftfreq", "rfftfreq"):
        got = getattr(xp.fft, name)(8, d=0.5, dtype=xp.float32)
        want = getattr(np.fft, name)(8, 0.5).astype("f4")
        np.testing.assert_array_equal(np.asarray(got), want, strict=True)


def test_inspection(device):
    info = xp.__array_namespace_info__()
    assert info.default_device() == xp.zeros(1).device == device
    assert device in info.devices()
    assert info.capabilities()["boolean indexing"]
    assert info.default_dtypes(device=device)["real floating"] == xp.ones(1).dtype
    assert [*info.dtypes(kind=("bool", "real floating"))] == ["bool", "float32", "float64"]
    with pytest.raises(ValueError, match="Device not understood"):
        info.dtypes(device="tpu")


@pytest.mark.skipif(
    not np.from_dlpack(np.ones(1)).flags.writeable, reason="this NumPy's imports are read-only"
)
@pytest.mark.parametrize("n", [3, LARGE])
def test_dlpack_shares_memory_both_ways(n):
    x = xp.arange(n) * 2
    early = x + 1
    theirs = np.from_dlpack(x)
    ours = xp.from_dlpack(theirs)
    late = x + 1, ours + 1
    theirs[0] = -5
    assert (x[0], ours[0], early[0], late[0][0], late[1][0]) == (-5, -5, 1, 1, 1)
    assert x.__dlpack_device__() == theirs.__dlpack_device__()
    assert not np.shares_memory(np.from_dlpack(x, copy=True), theirs)
    assert not np.shares_memory(xp.from_dlpack(theirs, copy=True), theirs)


def test_dlpack_copies_negative_strides():
    x = xp.arange(3)[::-1]
    assert np.from_dlpack(x).strides == (8,)
    with pytest.raises(BufferError, match="negative strides"):
        np.from_dlpack(x, copy=False)
