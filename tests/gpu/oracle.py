"""Runs a function on a GPU and in NumPy, and compares the two."""

import numpy as np

import ndx as nd


def make(shape, dtype="d", seed=0):
    """Values that are small and distinct enough to catch a misplaced or repeated element."""
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    if kind in "biu":
        return np.asarray(rng.integers(0, 2 if kind == "b" else 100, shape)).astype(dtype)
    real, imag = rng.uniform(0.5, 1.5, (2, *shape))
    return np.asarray(real + 1j * imag if kind == "c" else real).astype(dtype)


def assert_same(got, want, device, ulps=0):
    if isinstance(want, tuple | list):
        assert isinstance(got, tuple | list)
        for pair in zip(got, want, strict=True):
            assert_same(*pair, device, ulps)
    elif not isinstance(want, np.ndarray | np.generic):
        assert got == want
    else:
        assert type(got) is nd.NDArray and got.device == device
        if ulps and want.dtype.kind in "fc":
            error = ulps * np.finfo(want.dtype).eps
            np.testing.assert_allclose(np.asarray(got), want, error, error, strict=True)
        else:
            np.testing.assert_array_equal(np.asarray(got), want, strict=True)


def check(function, arrays, device, ulps=0):
    """`function(xp, *arrays)` gives the same results, and leaves its arguments the same."""
    copies = [array.copy("K") for array in arrays]
    on_device = [nd.array(array, device=device) for array in arrays]
    with nd.default_device(device):
        got = function(nd, *on_device)
    assert_same([got, on_device], [function(np, *copies), copies], device, ulps)
