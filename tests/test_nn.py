"""ndx.nn against plain loops."""

import math

import numpy as np
import pytest

import ndx as nd
from ndx import nn
from ndx.inference.trees import leaves, map_leaves
from ndx.nn import windows


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def each_window(x, kernel, stride, padding, dilation, fill):
    """The output's spatial shape, and each position with its (batch, channels, *kernel) window."""
    options = [np.broadcast_to(each, x.ndim - 2) for each in (kernel, stride, padding, dilation)]
    kernel, stride, padding, dilation = options
    sizes = (x.shape[2:] + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1

    def window(position):
        values = np.full((*x.shape[:2], *kernel), fill, x.dtype)
        for tap in np.ndindex(*kernel):
            source = position * stride - padding + tap * dilation
            if all(source >= 0) and all(source < x.shape[2:]):
                values[:, :, *tap] = x[:, :, *source]
        return values

    return sizes, [(position, window(position)) for position in np.ndindex(*sizes)]


class Loops:
    @staticmethod
    def linear(x, w, bias=None):
        y = np.zeros((*x.shape[:-1], len(w)), np.result_type(x, w))
        for *row, unit in np.ndindex(y.shape):
            y[*row, unit] = sum(x[*row] * w[unit]) + (0 if bias is None else bias[unit])
        return y

    @staticmethod
    def conv(x, w, bias=None, stride=1, padding=0, dilation=1, groups=1):
        sizes, found = each_window(x, w.shape[2:], stride, padding, dilation, 0)
        y, depth = np.zeros((len(x), len(w), *sizes), x.dtype), w.shape[1]
        for position, window in found:
            for n, f in np.ndindex(y.shape[:2]):
                first = f // (len(w) // groups) * depth
                y[n, f, *position] = (window[n, first : first + depth] * w[f]).sum()
                y[n, f, *position] += 0 if bias is None else bias[f]
        return y

    @staticmethod
    def pool(reduce, fill, x, kernel, stride=None, padding=0, dilation=1):
        sizes, found = each_window(x, kernel, stride or kernel, padding, dilation, fill)
        values = [reduce(window, axis=tuple(range(2, x.ndim))) for _, window in found]
        return np.stack(values, -1).reshape(*x.shape[:2], *sizes)

    @staticmethod
    def max_pool(x, *options):
        return Loops.pool(np.max, -100, x, *options)

    @staticmethod
    def avg_pool(x, *options):
        return Loops.pool(np.mean, 0, x, *options)

    @staticmethod
    def batch_norm(x, mean=None, var=None, weight=None, bias=None):
        y = np.empty_like(x)
        for c in range(x.shape[1]):
            m, v = (x[:, c].mean(), x[:, c].var()) if mean is None else (mean[c], var[c])
            y[:, c] = (x[:, c] - m) / math.sqrt(v + 1e-5)
            if weight is not None:
                y[:, c] = y[:, c] * weight[c] + bias[c]
        return y

    @staticmethod
    def layer_norm(x, weight=1, bias=0, axis=(-1,)):
        y = np.empty_like(x)
        for row in np.ndindex(x.shape[: -len(axis)]):
            y[row] = (x[row] - x[row].mean()) / math.sqrt(x[row].var() + 1e-5) * weight + bias
        return y

    @staticmethod
    def softmax(x, axis=-1):
        def probabilities(row):
            weights = [math.exp(score - max(row)) for score in row]
            return [weight / sum(weights) for weight in weights]

        return np.apply_along_axis(probabilities, axis, x).astype(x.dtype) if x.size else x

    @staticmethod
    def cross_entropy(logits, labels, reduction="mean"):
        losses = np.empty(labels.shape, logits.dtype)
        for where in np.ndindex(labels.shape):
            row = logits[*where[:1], :, *where[1:]]
            losses[where] = -math.log(Loops.softmax(row)[labels[where]])
        return {"mean": np.mean, "sum": np.sum, "none": np.array}[reduction](losses)

    @staticmethod
    def one_hot(labels, depth, dtype="f4"):
        y = np.zeros((*labels.shape, depth), dtype)
        for where in np.ndindex(labels.shape):
            y[*where, labels[where]] = 1
        return y

    @staticmethod
    def lstm(x, w_ih, w_hh, bias=0, state=None):
        h, c = state or np.zeros((2, x.shape[1], w_hh.shape[1]))
        h, c, sequence = h.copy(), c.copy(), np.zeros((len(x), *h.shape))
        for t, n in np.ndindex(x.shape[:2]):
            i, f, g, o = np.split(w_ih @ x[t, n] + w_hh @ h[n] + bias, 4)
            c[n] = c[n] / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
            sequence[t, n] = h[n] = np.tanh(c[n]) / (1 + np.exp(-o))
        return sequence, (h, c)


def integers(*shape):
    return np.random.default_rng(shape).integers(0, 3, shape)


CASES = {  # name: (layer, *arguments)
    "linear": ("linear", normal(2, 3, 4), normal(5, 4), normal(5)),
    "linear_vector": ("linear", integers(4), integers(5, 4)),
    "conv_1d": ("conv", normal(2, 3, 9), normal(4, 3, 3), normal(4), 2, 1, 2),
    "conv_2d": ("conv", normal(2, 4, 6, 7), normal(6, 2, 2, 3), None, (2, 1), (0, 2), (1, 2), 2),
    "conv_3d": ("conv", normal(1, 2, 4, 3, 4), normal(2, 2, 2, 3, 1), normal(2), 1, 1),
    "conv_depthwise": ("conv", integers(2, 3, 5, 5), integers(6, 1, 3, 3), None, 1, 0, 1, 3),
    "conv_no_samples": ("conv", normal(0, 2, 5), normal(3, 2, 2)),
    "max_pool": ("max_pool", normal(2, 3, 7, 6), 2),
    "max_pool_padded": ("max_pool", -1 - integers(2, 2, 9), 3, 2, 1, 2),
    "max_pool_3d": (
        "max_pool",
        normal(1, 2, 4, 5, 3).astype("f4"),
        (2, 3, 1),
        (1, 2, 1),
        (1, 0, 0),
    ),
    "avg_pool": ("avg_pool", normal(2, 3, 7, 6), (3, 2), 2, 1),
    "avg_pool_integers": ("avg_pool", integers(2, 3, 8).astype("i1") * 60, 4),
    "avg_pool_half": ("avg_pool", np.full((1, 1, 4), 60000, "f2"), 2),
    "batch_norm": ("batch_norm", normal(4, 3, 2), normal(3), normal(3) ** 2, normal(3), -normal(3)),
    "batch_norm_own": ("batch_norm", normal(4, 3, 2, 2)),
    "layer_norm": ("layer_norm", normal(2, 3, 4), normal(3, 4), -normal(3, 4), (-2, -1)),
    "layer_norm_plain": ("layer_norm", normal(3, 5).astype("f4")),
    "softmax": ("softmax", normal(3, 4) + 1000, 0),
    "softmax_empty": ("softmax", normal(3, 0)),
    "cross_entropy": ("cross_entropy", normal(5, 3) + 1000, integers(5)),
    "cross_entropy_image": ("cross_entropy", normal(2, 3, 4), integers(2, 4), "none"),
    "cross_entropy_masked": ("cross_entropy", np.array([0, -np.inf, 1]), np.array(2), "sum"),
    "one_hot": ("one_hot", integers(2, 3).astype("u1"), 300),
    "one_hot_empty": ("one_hot", integers(0, 2), 3, bool),
    "lstm": ("lstm", normal(4, 2, 3), normal(8, 3), normal(8, 2), normal(8), (*normal(2, 2, 2),)),
    "lstm_plain": ("lstm", normal(3, 1, 2), normal(12, 2), normal(12, 3)),
    "lstm_no_steps": ("lstm", normal(0, 2, 3), normal(8, 3), normal(8, 2)),
}
TOLERANCES = {"d": 1e-11, "f": 1e-5}


def check(name, device):
    layer, *arguments = CASES[name]
    expected = leaves(getattr(Loops, layer)(*arguments))
    given = map_leaves(
        lambda x: nd.array(x, device=device) if type(x) is np.ndarray else x, arguments
    )
    for got, wanted in zip(leaves(getattr(nn, layer)(*given)), expected, strict=True):
        tolerance = TOLERANCES.get(wanted.dtype.char, 0)
        got = np.asarray(got.to_device("cpu"))
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, strict=True)
    found = nd.infer(getattr(nn, layer), *given)
    assert found.outputs == tuple(nd.Spec(x.shape, x.dtype) for x in expected)


@pytest.mark.parametrize("name", CASES)
def test_layer(name):
    check(name, "cpu")


@pytest.mark.parametrize(
    "name", ["conv_2d", "max_pool", "batch_norm", "softmax", "cross_entropy", "lstm_plain"]
)
def test_layer_as_kernels(name, compiled, device):
    check(name, device)


def test_conv_in_chunks(monkeypatch):
    monkeypatch.setattr(windows, "PATCH_BYTES", 1)
    check("conv_2d", "cpu")


def test_max_pool_keeps_nan_and_is_never_a_view():
    x = nd.array([[[1, np.nan, 3, 4]]])
    np.testing.assert_array_equal(nn.max_pool(x, 2), [[[np.nan, 4]]])
    assert not nd.shares_memory(nn.max_pool(x, 1), x)


def test_dropout():
    x = nd.full((100, 100), 3, "f4")
    y = nn.dropout(x, 0.25, rng=0)
    kept = np.random.default_rng(0).random(x.shape) >= 0.25
    np.testing.assert_array_equal(np.asarray(y), np.where(kept, 4, 0).astype("f4"), strict=True)
    np.testing.assert_array_equal(nn.dropout(x, 0.25, rng=nd.random.default_rng(0)), y)
    assert nn.dropout(x, training=False) is x
    assert not nn.dropout(x * np.inf, 1).any()
    assert 0.4 < (nn.dropout(x) == 0).mean() < 0.6


def test_empty_lists():
    assert nn.one_hot([], 3).shape == (0, 3)
    assert nd.tile(nd.ones((0, 2)), (3, 2)).shape == (0, 4)


@pytest.mark.parametrize("length", [0, 5])
def test_scan(length):
    def step(state, x):
        total = state["total"] + x[0] * state["count"]
        return {"count": state["count"] + 1, "total": total}, (total * x[1], None)

    xs = normal(length).astype("f4"), normal(length, 2).astype("f4")
    state, (ys, nothing) = nn.scan(step, {"total": 0, "count": 1}, xs)
    totals = np.cumsum(xs[0] * np.arange(1, length + 1, dtype="f4"))
    np.testing.assert_allclose(np.asarray(ys), totals[:, None] * xs[1], rtol=1e-6, strict=True)
    assert nothing is None and state["count"] == length + 1
    found = nd.infer(nn.scan, step, {"total": 0, "count": 1}, xs)
    assert found.outputs == (nd.Spec((), "f4"), nd.Spec((), int), nd.Spec((length, 2), "f4"))


IMAGE = np.ones((1, 2, 4, 4))
ERRORS = {
    "x has 4 features, but w": lambda: nn.linear(IMAGE, np.ones((4, 3))),
    "axis 0 of bias has size 1": lambda: nn.linear(IMAGE, np.ones((3, 4)), np.ones(1)),
    "x has 2 channels, but w takes 3": lambda: nn.conv(IMAGE, np.ones((1, 3, 1, 1))),
    "3 filters do not divide": lambda: nn.conv(IMAGE, np.ones((3, 1, 1, 1)), groups=2),
    "window of size 5 does not fit": lambda: nn.conv(IMAGE, np.ones((1, 2, 3, 3)), dilation=2),
    "stride must be at least 1": lambda: nn.max_pool(IMAGE, 2, 0),
    "1 to 3 spatial axes": lambda: nn.max_pool(IMAGE[0, 0], 2),
    "must be 5-dimensional": lambda: nn.avg_pool(IMAGE, (1, 1, 1)),
    "at most half of the kernel": lambda: nn.max_pool(IMAGE, 2, padding=2),
    "both mean and var": lambda: nn.batch_norm(IMAGE, np.ones(2)),
    "axis 4 is out of bounds": lambda: nn.softmax(IMAGE, 4),
    "labels run from 0 to 3": lambda: nn.one_hot([0, 3], 3),
    "labels run from -1 to -1": lambda: nn.cross_entropy(np.ones((1, 3)), [-1]),
    "labels must be integers": lambda: nn.one_hot([0.5], 3),
    "reduction must be one of": lambda: nn.cross_entropy(IMAGE, IMAGE, "max"),
    "p is a probability": lambda: nn.dropout(IMAGE, 2),
    "needs 4 for each column": lambda: nn.lstm(IMAGE[0], np.ones((6, 4)), np.ones((6, 2))),
    "first axes of one size": lambda: nn.scan(lambda *pair: pair, 0, (IMAGE, IMAGE[0])),
    "fn changes them": lambda: nn.scan(lambda c, x: (c + x, c), 0, IMAGE),
    "must return the pair": lambda: nn.scan(lambda c, x: c, 0, IMAGE),
}


@pytest.mark.parametrize("message", ERRORS)
def test_error(message):
    with pytest.raises((ValueError, TypeError), match=message):
        ERRORS[message]()
