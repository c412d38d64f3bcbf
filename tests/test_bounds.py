"""Kernels work on raw addresses, and stay inside their arrays."""

import numpy as np
import pytest

import ndx as nd
from tests.fuzz import limits, nests

# Each way that an operand can lie takes a compile, so most rows have only the dense one.
QUICK = [
    ("map", "d", nests.STEPS), ("write", "b", (1,)), ("sum", "f", (1,)),
    ("gather", "d", (1,)), ("compress", "d", (1,)), ("expand", "d", (1,)),
]  # fmt: skip
SLOW = [
    pytest.param(name, dtype, nests.STEPS, marks=pytest.mark.slow)
    for name, dtype in zip(nests.PROGRAMS, nests.DTYPES * 2, strict=False)
]


@pytest.mark.parametrize(("name", "dtype", "steps"), QUICK + SLOW, ids=str)
def test_guarded_memory(name, dtype, steps):
    with limits.tier(compiled=True):
        for seed in range(60):
            nests.run_nest(seed, name, dtype, steps)


INDEXING = {
    "read": lambda x, index: x[index],
    "take": lambda x, index: nd.take(x, index),
    "take_into": lambda x, index: nd.take(x, index, out=x),
    "write": lambda x, index: x.__setitem__(index, 1),
    "update": lambda x, index: nd.add.at(x, index, 1),
}


@pytest.mark.parametrize("name", INDEXING)
@pytest.mark.parametrize("stray", [500, -501, 2**62, -(2**63)])
def test_an_index_out_of_range_raises_at_once_and_writes_nothing(name, stray, compiled):
    x, index = nd.arange(500.0), nd.arange(500)
    index[-1] = stray
    with pytest.raises(IndexError):
        INDEXING[name](x, index + 0)
    np.testing.assert_array_equal(x, np.arange(500.0))


@pytest.mark.slow
def test_more_than_2_to_the_31_elements(compiled):
    size = 2**31 + 77
    x = nd.ones(size, np.int8)
    x[-3] = 5
    x += 1
    assert (x[0], x[2**31], x[-1]) == (2, 2, 2)
    assert x.sum() == 2 * size + 4
    assert x.argmax() == size - 3
    assert x[::-1].argmax() == 2
    assert x[nd.array([size - 3, -3, 2**31])].tolist() == [6, 6, 2]
    assert x[77:].reshape(2, -1).sum(axis=1).tolist() == [2**31, 2**31 + 4]
    assert x[x > 2].tolist() == [6]
