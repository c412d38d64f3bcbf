from collections import namedtuple
from contextlib import nullcontext

import numpy as np
import pytest

import ndx as nd

Pair = namedtuple("Pair", "low high")


def chain(x):
    return np.sqrt(x * x + 1) - np.abs(x)


def iterate(x):
    while x.max() > 0.5:
        x = x / 2
    return x


def update(x):
    before = x + 1
    x[1:] += x[:-1]
    return before


def overlapping(a, b):
    before = a * 2
    b[...] = 7
    return before, a + 1


def twice(x):
    return x, x


def buffers(x):
    return np.frombuffer(x.data), np.frombuffer(x.data)


CASES = {  # name: (function, its arguments given a fresh array, kernels run)
    "chain": (chain, lambda x: (x,), 1),
    "strided view": (chain, lambda x: (x[::-1, 1:].T,), 1),
    "small": (chain, lambda x: (x[0].copy(),), 0),
    "small to large": (lambda v: abs(v[:, None] - v).max(axis=1), lambda x: (x[0].copy(),), 1),
    "several results": (lambda x: Pair(x - 1, x + 1), lambda x: (x,), 1),
    "a tuple of arguments": (lambda p: p.low * p.high + 1, lambda x: (Pair(x, x + 1),), 1),
    "a scalar result": (lambda x: (x * 2).max(), lambda x: (x,), 1),
    "control flow": (iterate, lambda x: (x,), None),
    "writes in place": (update, lambda x: (x,), None),
    "the same array twice": (overlapping, twice, None),
    "views of one array": (overlapping, lambda x: (x[1:], x[:2]), None),
    "one memory, two owners": (overlapping, buffers, None),
    "a view of another dtype": (overlapping, lambda x: (x, x.view("S8")), None),
    "NumPy's arrays inside": (lambda x: x * np.arange(288) + np.ones(x.shape), lambda x: (x,), 1),
    "strings": (lambda s: s[::2], lambda x: (np.array(["a", "b", "c"]),), 0),
}


@pytest.mark.parametrize("name", CASES)
def test_it_gives_what_numpy_gives(name, values):
    function, arguments, kernels = CASES[name]
    ours, theirs = values.copy(), values.copy()
    with nd.profile() as p:
        got = nd.fuse(function)(*arguments(ours))
    expected = function(*arguments(theirs))
    assert type(got) is type(expected)
    for x, y in zip(got, expected, strict=True) if isinstance(got, tuple) else [(got, expected)]:
        assert type(x) is type(y)
        np.testing.assert_array_equal(x, y, strict=True)
    np.testing.assert_array_equal(ours, theirs)
    assert kernels in (None, p.kernels)


def test_nothing_is_copied(values):
    same, part = nd.fuse(lambda x: (x, x[::2]))(x=values)
    assert same is values and np.shares_memory(part, values)


def test_arrays_in_lists_and_dicts_come_back_as_numpys(values):
    log = []

    @nd.fuse
    def f(x, log):
        log.append(x + 1)
        return {"log": log, "again": log[0]}

    result = f(values, log)
    assert result["log"] is log and result["again"] is log[0] and type(log[0]) is np.ndarray


@pytest.mark.parametrize("fails", [False, True])
def test_what_the_function_keeps_is_safe_from_later_writes(values, fails):
    kept, expected = [], values + 1

    @nd.fuse
    def f(x):
        kept.extend([x, x + 1])
        assert not fails

    with pytest.raises(AssertionError) if fails else nullcontext():
        f(values)
    later = kept[0] + 1
    values[...] = 0
    np.testing.assert_array_equal(kept[1], expected)
    np.testing.assert_array_equal(later, expected)


def test_one_fused_function_fuses_into_another(values):
    inner = nd.fuse(chain)
    with nd.profile() as p:
        got = nd.fuse(lambda x: inner(x + 1) * 2)(values)
    np.testing.assert_array_equal(got, chain(values + 1) * 2)
    assert p.kernels == 1


def test_a_read_only_argument_stays_so(values):
    values.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        nd.fuse(update)(values)


@pytest.mark.parametrize("bad", [3, lambda: (yield)])
def test_what_it_cannot_take(bad):
    with pytest.raises(TypeError, match="fuse"):
        nd.fuse(bad)
