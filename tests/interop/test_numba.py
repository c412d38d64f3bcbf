import sys

import numba
import numpy as np
import pytest

import ndx as nd
from tests import isolated


def running_maximum(x):
    for i in range(1, len(x)):
        x[i] = max(x[i], x[i - 1])
    return x


@pytest.mark.parametrize("signature", [None, "f8[:](f8[:])"])
def test_it_reads_and_writes(signature, pending, values):
    function = numba.njit(signature)(running_maximum)
    x, flat = pending(np.ravel), values.ravel()
    waiting = x + 1
    assert np.shares_memory(function(x), x)
    np.testing.assert_array_equal(x, np.maximum.accumulate(flat))
    np.testing.assert_array_equal(waiting, flat + 1)

    references = sys.getrefcount(x)
    function(x)
    assert sys.getrefcount(x) == references
    assert nd.explain(x + 1).kernels  # the memory is private again

    kept = function(x)
    later = x + 1
    kept[:] = 0
    assert later.min() > 1 and not x.any()


def test_tuples_views_constants_and_numpys_functions(pending, values):
    table = nd.array([1.0, 2.0])

    @numba.njit
    def f(pair, other):
        chosen = pair[0] if other.size > 1 else other
        return np.sqrt(chosen) + pair[1][0, 0] * table[1]

    got = f((pending(), pending().T), values)
    np.testing.assert_array_equal(got, np.sqrt(values) + values[0, 0] * 2)


def test_numbas_ufuncs(pending, values):
    double = numba.vectorize(["f8(f8)"])(lambda x: 2 * x)
    np.testing.assert_array_equal(double(pending()), 2 * values)


def test_a_read_only_array_is_not_written():
    x = nd.ones(3)
    x.flags.writeable = False
    with pytest.raises(numba.TypingError, match="readonly"):
        numba.njit(running_maximum)(x)


def test_an_array_on_a_gpu_is_refused(gpu):
    with pytest.raises(TypeError, match="to_device"):
        numba.njit(running_maximum)(nd.ones(3, device=gpu))


@pytest.mark.slow
def test_code_that_was_cached_without_ndx_and_with_it(tmp_path):
    (tmp_path / "cached.py").write_text(
        "from numba import njit\n@njit(cache=True)\ndef first(x): return x[0]\n"
    )
    for library in ("numpy", "ndx", "ndx", "numpy"):
        code = f"import cached, {library} as np; print(cached.first(np.ones(3)))"
        assert isolated.run(code, PYTHONPATH=tmp_path) == "1.0"
