"""What inference finds forward and backward, and what it must leave open."""

import numpy as np
import pytest

import ndx as nd
from ndx import Spec, nn

_ = -1

# A row is the function, the inputs' shapes and the result's as given, then both as found.
FLOWS = {
    "matmul": (lambda x, w: x @ w, [("b", 784), (_, 10), None], [("b", 784), (784, 10), ("b", 10)]),
    "matmul_rank": (lambda x, w: x @ w, [None, (3, 4), (5, 2, _)], [(5, 2, 3), (3, 4), (5, 2, 4)]),
    "one_or_five": (lambda a, b: a + b, [(_, 3), (5, 1), None], [(_, 3), (5, 1), (5, 3)]),
    "only_source": (lambda a, b: a + b, [(_, 3), (1, 1), (5, _)], [(5, 3), (1, 1), (5, 3)]),
    "result_of_one": (lambda a, b: a * b, [(_,), (_,), (1,)], [(1,), (1,), (1,)]),
    "two_names": (lambda a, b: a + b, [("m",), ("n",), None], [("m",), ("n",), (_,)]),
    "either_rank": (lambda a, b: a + b, [None, (3,), (3,)], [None, (3,), (3,)]),
    "scalar": (lambda a, b: a + b, [None, None, ()], [(), (), ()]),
    "empty": (lambda a, b: a + b, [(0, 3), (_, 1), None], [(0, 3), (_, 1), (0, 3)]),
    "name_gets_size": (lambda a, b: a @ b, [("n", "n"), (4, 2), None], [(4, 4), (4, 2), (4, 2)]),
    "remainder": (
        lambda a, b: nd.concatenate([a, b]),
        [(2, 3), None, (7, _)],
        [(2, 3), (5, 3), (7, 3)],
    ),
    "two_remainders": (
        lambda a, b: nd.concatenate([a, b]),
        [(_,), (_,), (7,)],
        [(_,), (_,), (7,)],
    ),
    "many_parts": (
        lambda a, b: nd.concatenate([a] * 300 + [b] + [a] * 5),
        [(2, 3), None, (617, _)],
        [(2, 3), (7, 3), (617, 3)],
    ),
    "twice": (lambda a: nd.concatenate([a, a]), [None, (8,)], [(4,), (8,)]),
    "stack": (
        lambda a, b: nd.stack([a, b], 1),
        [(_, 3), None, (4, _, _)],
        [(4, 3), (4, 3), (4, 2, 3)],
    ),
    "split": (lambda x: nd.split(x, 3, axis=1)[2], [None, (2, 4)], [(2, 12), (2, 4)]),
    "reshape": (lambda x: x.reshape(6, 5), [(2, _, 5), None], [(2, 3, 5), (6, 5)]),
    "reshape_two_open": (lambda x: x.reshape(6), [(_, _), None], [(_, _), (6,)]),
    "reshape_empty": (lambda x: x.reshape(0, 5), [(0, _), None], [(0, _), (0, 5)]),
    "flatten": (lambda x: x.reshape(x.shape[0], -1), [("b", 4, 5), None], [("b", 4, 5), ("b", 20)]),
    "merge_and_part": (
        lambda x: x.reshape(-1, 8).reshape(x.shape[0], -1, 8),
        [("b", "t", 8), None],
        [("b", "t", 8), ("b", "t", 8)],
    ),
    "transpose": (lambda x: x.transpose(1, 2, 0), [None, (3, 4, 2)], [(2, 3, 4), (3, 4, 2)]),
    "expand_dims": (lambda x: nd.expand_dims(x, 1), [None, (2, _, 3)], [(2, 3), (2, 1, 3)]),
    "squeeze": (lambda x: nd.squeeze(x, 0), [None, (3,)], [(1, 3), (3,)]),
    "squeeze_all_open": (nd.squeeze, [(_, 3), None], [(_, 3), None]),
    "squeeze_all": (nd.squeeze, [(_, 3), (3,)], [(1, 3), (3,)]),
    "sum": (lambda x: x.sum(1), [None, (2, 4)], [(2, _, 4), (2, 4)]),
    "sum_all": (nd.sum, [None, None], [None, ()]),
    "einsum": (
        lambda a, b: nd.einsum("bij,bjk->bik", a, b),
        [None, (1, 3, _), (5, 2, 4)],
        [(5, 2, _), (1, 3, 4), (5, 2, 4)],
    ),
    "dot": (nd.dot, [(2, _), (3,), None], [(2, 3), (3,), (2,)]),
    "slice": (lambda x: x[1:, ::2], [(_, _), (4, 3)], [(5, _), (4, 3)]),
    "neighbours": (lambda x: x[1:] - x[:-1], [(_,), (4,)], [(5,), (4,)]),
    "gather": (lambda x: x[[0, 0, 1], None], [(_, "d"), None], [(_, "d"), (3, 1, "d")]),
    "mask": (lambda x: x[x[:, 0] > 0], [(9, 2), None], [(9, 2), (_, 2)]),
    "same_mask": (lambda x: x[m := x > 0] + x[m], [(9,), (4,)], [(9,), (4,)]),
    "unique": (nd.unique, [(9, 2), None], [(9, 2), (_,)]),
    "nothing_to_find": (nd.flatnonzero, [(0,), None], [(0,), (0,)]),
    "broadcast_to": (lambda x: nd.broadcast_to(x, (4, 1)), [(_, _), None], [(_, 1), (4, 1)]),
    "broadcast_like": (nd.broadcast_like, [(3,), None, ("b", _)], [(3,), ("b", 3), ("b", 3)]),
    "reshape_like": (nd.reshape_like, [(12,), (_, 4), None], [(12,), (3, 4), (3, 4)]),
    "diag": (lambda x: nd.diag(x, 1), [None, (4, _)], [(3,), (4, 4)]),
    "tile": (lambda x: nd.tile(x, (2, 3)), [(_, _), (4, 0)], [(2, 0), (4, 0)]),
    "repeat": (lambda x: x.repeat(3, axis=0), [(_, 2), (12, _)], [(4, 2), (12, 2)]),
    "pad": (lambda x: nd.pad(x, ((1, 2), (0, 0))), [None, (8, 3)], [(5, 3), (8, 3)]),
    "zeros": (lambda x: nd.zeros((2 * x.shape[0], 3)), [(_,), (8, _)], [(4,), (8, 3)]),
    "zeros_any_rank": (lambda x: nd.zeros(x.shape), [None, (8, 2)], [(8, 2), (8, 2)]),
    "size_any_rank": (lambda x: nd.ones(x.shape[-1]), [None, (3,)], [None, (3,)]),
    "rank_comes_later": (
        lambda x: nd.ones(x.shape[-1]) * x.transpose(1, 0).sum(),
        [None, (3,)],
        [(_, 3), (3,)],
    ),
    "arange": (lambda x: nd.arange(x.shape[0]), [("n",), None], [("n",), ("n",)]),
    "ones_like": (nd.ones_like, [None, (2, 0)], [(2, 0), (2, 0)]),
    "solve": (nd.linalg.solve, [(_, _), (3, 2), None], [(3, 3), (3, 2), (3, 2)]),
    "linear": (nn.linear, [("b", 8), None, None, (_, 3)], [("b", 8), (3, 8), (3,), ("b", 3)]),
    "conv": (
        nn.conv,
        [None, (8, 3, 3, 5), (2, _, 6, 6)],
        [(2, 3, 8, 10), (8, 3, 3, 5), (2, 8, 6, 6)],
    ),
    "conv_kernel": (nn.conv, [(2, 3, 9), None, (_, 4, 7)], [(2, 3, 9), (4, 3, 3), (2, 4, 7)]),
    "conv_strided": (
        lambda x, w: nn.conv(x, w, stride=(2, 1), groups=2),
        [None, (8, 3, 3, 3), ("b", _, 6, 6)],
        [("b", 6, _, 8), (8, 3, 3, 3), ("b", 8, 6, 6)],
    ),
    "conv_same": (
        lambda x, w: nn.conv(x, w, padding=1),
        [("b", 3, "t"), (8, _, 3), None],
        [("b", 3, "t"), (8, 3, 3), ("b", 8, "t")],
    ),
    "max_pool": (lambda x: nn.max_pool(x, 2), [("b", _, 9), (_, 3, _)], [("b", 3, 9), ("b", 3, 4)]),
    "batch_norm": (
        nn.batch_norm,
        [(2, 3, 4), None, None, None],
        [(2, 3, 4), (3,), (3,), (2, 3, 4)],
    ),
    "layer_norm": (nn.layer_norm, [("b", 4), None, None], [("b", 4), (4,), ("b", 4)]),
    "cross_entropy": (nn.cross_entropy, [("b", 10), None, None], [("b", 10), ("b",), ()]),
    "one_hot": (lambda labels: nn.one_hot(labels, 5), [None, (0, _)], [(0,), (0, 5)]),
    "lstm": (
        lambda *arrays: nn.lstm(*arrays)[0],
        [("t", "b", 3), None, None, None, (_, _, 5)],
        [("t", "b", 3), (20, 3), (20, 5), (20,), ("t", "b", 5)],
    ),
    "scan": (
        lambda h, xs, w: nn.scan(lambda h, x: (nd.tanh(x @ w), h), h, xs)[1],
        [(_, 5), ("t", "b", 3), (_, _), None],
        [("b", 5), ("t", "b", 3), (3, 5), ("t", "b", 5)],
    ),
}


@pytest.mark.parametrize("name", FLOWS)
def test_facts_flow_both_ways(name):
    function, (*inputs, result), expected = FLOWS[name]
    found = nd.infer(function, *map(Spec, inputs), out=Spec(result))
    assert [spec.shape for spec in found.inputs + found.outputs] == expected


def accumulate_in_place(xp, x):
    x += x[0]
    total = x.sum()
    total += x[0]  # a scalar is rebound, so it may grow
    return total


# Calls that the random programs do not make. x is a float32 matrix of shape (3, 4).
CALLS = """
xp.add(x, 1, out=xp.zeros((2, 3, 4)), where=x > 0)
xp.multiply(x, 2, dtype="f8")
xp.add.accumulate(x > 0, 1)
xp.add.reduceat(x, [0, 2], axis=1)
xp.sum(x, 0, "f8", None, True)
xp.sum(x, axis=1, out=xp.empty(3), where=x > 0)
xp.max(x[:0], 0, initial=0)
xp.std(x, 1, ddof=1)
xp.median(x, 0)
xp.average(x, 1, xp.ones(4), returned=True)
xp.quantile(x, [0.1, 0.9], axis=0)
xp.percentile(x, 50, keepdims=True)
xp.linalg.norm(x, axis=1, keepdims=True)
xp.linalg.inv(xp.eye(3, dtype=int))
xp.linalg.det(x[None, :, :3])
xp.linalg.matmul(x, x.mT)
xp.vdot(x, x)
xp.tensordot(x, x)
xp.einsum(x, [0, 1], x, [2, 1], [2, 0])
xp.argpartition(x, 1)
xp.roll(xp.fliplr(x), 1, 0)
xp.append(x, 1)
xp.dstack([x, x])
xp.hsplit(x, 2)
xp.unstack(x, axis=1)
xp.diagflat(x[0], 1)
xp.meshgrid(x[0], x[:, 0], xp.arange(2))
xp.meshgrid(x[0], x[:, 0], sparse=True, indexing="ij")
xp.searchsorted(x[0], x)
xp.isin(x, [1, 2])
xp.isposinf(xp.nan_to_num(x))
xp.allclose(x, x[0]), xp.array_equal(x, x[0])
xp.full_like(x, 2, shape=(2, 0), dtype=int)
xp.full((2, 4), x[0])
xp.identity(2), xp.tri(2, 3, dtype=bool)
xp.arange(0.5, 3), xp.arange(5, 0, -2, dtype="f4"), xp.arange(stop=3)
xp.linspace(x[0], 1, 5, axis=1, retstep=True)
xp.array([[x[0, 0], 1], [2, 3]], ndmin=3)
xp.logspace(x[0], 1, 2), xp.logspace(0, 1, base=x[:, 0]), xp.geomspace(x + 1, 2), xp.hanning(4)
xp.ascontiguousarray(x[0, 0], "f8")
xp.zeros(xp.shape(x) + (xp.ndim(x), xp.size(x, 1)), xp.result_type(x, 1j))
x.astype("i2").astype(str), x.flatten(), x.clip(max=1), x.real, x.trace()
x[True], x[[]], x[np.int8(1), np.array([[1], [2]])]
xp.random.normal(x, 1), xp.random.randn(*x.shape), xp.random.randint(3, size=2)
xp.random.default_rng(0).random(x.shape, "f4"), xp.random.default_rng(0).binomial(3, 0.5, (2, 1))
xp.random.default_rng(0).permutation(3), xp.random.uniform(high=x[0], size=(2, 4))
[row for row in x]
accumulate_in_place(xp, x)
""".strip().splitlines()


@pytest.mark.parametrize("text", CALLS)
def test_call_agrees_with_numpy(text):
    function = eval(f"lambda xp, x: ({text})")
    expected = function(np, np.arange(12, dtype="f4").reshape(3, 4))
    expected = expected if isinstance(expected, (tuple, list)) else [expected]
    found = nd.infer(function, nd, Spec((3, 4), "f4"))
    assert found.outputs == tuple(Spec(x.shape, x.dtype) for x in map(np.asarray, expected))


UFUNCS = {each for each in vars(np).values() if type(each) is np.ufunc}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["?", "i1", "f4", "c16", "m8[s]"])
def test_every_ufunc(dtype):
    x = np.ones((2, 2), dtype)
    for ufunc in UFUNCS:
        arguments = [x] * ufunc.nin
        try:
            expected = ufunc(*arguments)
        except TypeError:
            with pytest.raises(TypeError):
                nd.infer(ufunc, *arguments)
        else:
            results = expected if ufunc.nout > 1 else [expected]
            outputs = nd.infer(ufunc, *arguments).outputs
            assert outputs == tuple(Spec(each.shape, each.dtype) for each in results), ufunc


CONFLICTS = {
    "broadcast": (lambda a, b: a + b, [(8, 3), (8,)], None, "index the second operand"),
    "inner": (lambda a, b: a @ b, [("n", 3), (4, 5)], None, "sizes 3 and 4"),
    "count": (lambda x: x.reshape(7), [(2, _)], None, "cannot reshape"),
    "remainder": (lambda a, b: nd.concatenate([a, b]), [(5,), (_,)], (3,), "concatenate"),
    "which_part": (lambda a, b: nd.vstack([a] * 40 + [b]), [(3,), (4,)], None, "of array 40 "),
    "result": (lambda a, b: a @ b, [(2, 3), (3, 4)], (2, 5), r"In matmul of shapes \(2, 3\)"),
    "rank": (lambda x: x.T, [(2, 3)], (6,), "must be 1-dimensional"),
    "index": (lambda x: x[3], [(3, _)], None, "index 3 is out of bounds"),
    "axis": (lambda x: x.sum(2), [(_, _)], None, "axis 2 is out of bounds"),
    "too_many_found": (nd.flatnonzero, [(3,)], (4,), "4 values cannot be selected out of 3"),
    "in_place": (lambda a, b: a.__iadd__(b), [(3,), (2, 3)], None, "could not broadcast"),
    "sections": (lambda x: nd.split(x, 2)[0], [(5,)], None, "2 equal parts"),
    "channels": (nn.conv, [(1, 3, 8), (4, 2, 3)], None, "x has 3 channels, but w takes 2"),
    "state": (
        lambda h, xs: nn.scan(lambda h, x: (h[1:], x), h, xs),
        [(3,), (_,)],
        None,
        "the new state",
    ),
}


@pytest.mark.parametrize("name", CONFLICTS)
def test_conflict(name):
    function, shapes, result, message = CONFLICTS[name]
    with pytest.raises(ValueError, match=message):
        nd.infer(function, *map(Spec, shapes), out=None if result is None else Spec(result))
