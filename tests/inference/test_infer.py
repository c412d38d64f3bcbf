"""Spec, infer, custom_op, their errors and their reports."""

import math
import pickle
import threading
import tracemalloc
from collections import namedtuple

import numpy as np
import pytest

import ndx as nd
from ndx import Spec, shapes
from ndx.inference import CannotInfer
from ndx.shapes.solver import Solver


def classifier(x, w):
    return nd.tanh(x @ w) > 0


def test_inputs_outputs_and_table():
    found = nd.infer(classifier, Spec(("batch", 784), "float32"), Spec((-1, 10), "float32"))
    assert found.inputs == (Spec(("batch", 784), "f4"), Spec((784, 10), "f4"))
    assert found.outputs == (Spec(("batch", 10), bool),)
    line = f"test_infer.py:{classifier.__code__.co_firstlineno + 1}"
    assert str(found).splitlines() == [
        "value  operation       shape         dtype    line",
        "x      input           (batch, 784)  float32",
        "w      input           (784, 10)     float32",
        f"%1     matmul(x, w)    (batch, 10)   float32  {line}",
        f"%2     tanh(%1)        (batch, 10)   float32  {line}",
        f"%3     greater(%2, 0)  (batch, 10)   bool     {line}",
        "%3     output          (batch, 10)   bool",
    ]


def test_table_shows_formulas_and_html_is_escaped():
    found = nd.infer(lambda x: nd.tile(x, 2), Spec(("<b>",)))
    assert found.outputs[0].shape == (-1,)
    assert "(2*<b>,)" in str(found)
    page = found._repr_html_()
    assert "(2*&lt;b&gt;,)" in page and "<b>" not in page
    assert page.count("<tr>") == 4


@pytest.mark.parametrize(
    ("shape", "complete"),
    [((), True), ((0,), True), (("n", 2), True), ((-1, 2), False), (None, False)],
)
def test_complete(shape, complete):
    assert nd.infer(nd.exp, Spec(shape)).complete is complete


def test_unknown_dtypes():
    def function(x, y):
        return x.T, x + y, x > y, nd.zeros(3, x.dtype)

    found = nd.infer(function, Spec((2,)), Spec((2,), "i1"))
    assert [spec.dtype for spec in found.outputs] == [None, None, bool, None]
    out = [Spec(None, "f4"), Spec(None), Spec(None), Spec(None)]
    found = nd.infer(function, Spec((2,)), Spec((2,), "i1"), out=out)
    assert [str(spec.dtype) for spec in found.outputs] == ["float32"] * 2 + ["bool", "float32"]
    with pytest.raises(ValueError, match="has dtype bool, but must have dtype float32"):
        nd.infer(nd.isnan, Spec(None), out=Spec(None, "f4"))


def test_structures_and_other_arguments():
    Pair = namedtuple("Pair", "y count")

    def function(x, params, axis):
        return Pair({"out": (x @ params.pop("w")[0]).sum(axis)}, x.shape[0])

    found = nd.infer(function, Spec(("n", 3), "f4"), {"w": [Spec((-1, 2), "f4")]}, 1)
    assert found.arguments[1:] == ({"w": [Spec((3, 2), "f4")]}, 1)
    assert found.result == Pair({"out": Spec(("n",), "f4")}, Spec((), int))
    assert "params['w'][0]" in str(found)


@pytest.mark.parametrize("xp", [np, nd])
def test_real_arrays_lend_their_shapes_and_are_not_written(xp):
    given, captured = xp.ones((4, 3), "f4"), xp.ones((2, 4), "f4")

    def function(x, w):
        x += 1
        return captured @ x @ w

    found = nd.infer(function, given, Spec((-1, 5), "f4"))
    assert found.inputs == (Spec((4, 3), "f4"), Spec((3, 5), "f4"))
    assert found.outputs == (Spec((2, 5), "f4"),)
    assert given.sum() == 12


def test_captured_arrays_take_unknown_indices_and_sizes():
    table = nd.ones((100, 8), "f4")

    def function(ids):
        batch, time = ids.shape
        return table[ids] + table[:time], nd.tile(table[0], (batch, 1)), table.take(ids, axis=0)

    found = nd.infer(function, Spec(("b", 7), int))
    assert [spec.shape for spec in found.outputs] == [("b", 7, 8), ("b", 8), ("b", 7, 8)]
    assert nd.infer(function, Spec(("b", "t"), int)).outputs[0].shape == ("b", -1, 8)


def test_no_data_is_allocated():
    def function(x):
        ones = nd.ones((10**6, 10**6), "f4")
        return nd.pad(x @ ones, 1) + nd.arange(10**6 + 2) + nd.eye(10**6 + 2)[0]

    nd.infer(function, Spec((10**6, -1), "f4"))  # imports
    tracemalloc.start()
    try:
        found = nd.infer(function, Spec((10**6, -1), "f4"))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found.outputs == (Spec((10**6 + 2,) * 2, "f8"),)
    assert peak < 10**6


def test_an_array_like_a_captured_one_takes_stand_ins():
    captured = nd.ones((2, 3))

    def function(x):
        rows = nd.zeros_like(captured)
        rows[0] = x
        return rows

    assert nd.infer(function, Spec((3,))).outputs == (Spec((2, 3), float),)


def test_nothing_is_drawn():
    rng = nd.random.default_rng(0)
    found = nd.infer(lambda x: x + rng.normal(size=(x.shape[0], 3)), Spec(("n", 1), "f4"))
    assert found.outputs == (Spec(("n", 3), "f8"),)
    nd.infer(lambda: rng.random(5))
    assert rng.random() == np.random.default_rng(0).random()


def test_conflict_names_the_operation_its_shapes_and_both_lines():
    def function(x, w):
        y = x.reshape(3, 4)
        return y, x @ w

    with pytest.raises(ValueError) as caught:
        nd.infer(function, Spec((-1, -1)), Spec((5, 2)))
    first = function.__code__.co_firstlineno
    lines = str(caught.value).splitlines()
    assert lines[0].startswith("reshape: cannot reshape")
    assert lines[1:] == [
        "In reshape of shape (-1, 5):",
        f'  File "{__file__}", line {first + 1}',
        "    y = x.reshape(3, 4)",
        "This follows from matmul of shapes (-1, 5) and (5, 2):",
        f'  File "{__file__}", line {first + 2}',
        "    return y, x @ w",
    ]


REFUSALS = {
    "no shape rule for histogram": lambda x: nd.histogram(x),
    "no shape rule for linalg.eig": lambda x: nd.linalg.eig(x),
    "no shape rule for the array attribute .strides": lambda x: x.strides,
    "a branch needs the values of %2": lambda x: x if x.sum() > 0 else -x,
    "a Python number needs the values": lambda x: float(x[0, 0]),
    "a real array needs the values of x": np.asarray,
    "size n is not known here, and len": len,
    "size n is not known here, and a Python integer": lambda x: range(x.shape[0]),
    "size n is not known here, and a Python float": lambda x: math.sqrt(x.shape[0]),
    "size n is not known here, and comparing it with 2": lambda x: x.shape[0] == 2,
    "number of axes of %1 is not known": lambda x: x.squeeze().ndim,
    "dtype is not known": lambda x: x.dtype.kind,
    "could be a mask or integers": lambda x: x[x],
    "from another call of infer": lambda x: nd.infer(lambda y: y + x, Spec(())),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_cannot_be_inferred_is_said(message):
    function = REFUSALS[message]
    with pytest.raises(CannotInfer, match=message):
        nd.infer(lambda x: function(x), Spec(("n", 3)))
    assert type(nd.zeros(2)) is nd.NDArray


def test_comparisons_of_sizes_that_hold_for_any_value():
    def function(x):
        n, twice = x.shape[0], nd.concatenate([x, x]).shape[0]
        assert x.shape == (x * 2).shape and twice == 2 * n
        assert n >= 0 and n + 1 > 0 and n != -1 and twice >= n
        return x * n**-0.5

    assert nd.infer(function, Spec(("n",), "f4")).outputs == (Spec(("n",), "f4"),)


def test_a_stand_in_cannot_outlive_its_call():
    kept = []
    nd.infer(kept.append, Spec((2,)))
    with pytest.raises(CannotInfer, match="used after it returned"):
        kept[0] + 1


def test_other_threads_make_real_arrays():
    made = []

    def function():
        thread = threading.Thread(target=lambda: made.append(nd.zeros(2)))
        thread.start()
        thread.join()

    nd.infer(function)
    assert made[0].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Spec((2, -2)), ValueError, "bad size -2"),
        (lambda: Spec((2.0,)), TypeError, "bad size 2.0"),
        (lambda: Spec((None, 2)), TypeError, "-1 if it is unknown"),
        (lambda: nd.infer(Spec((2,))), TypeError, "must be a function"),
        (lambda: nd.infer(nd.exp, Spec(None), out=(2, 3)), TypeError, "made of Specs"),
        (lambda: nd.infer(nd.modf, Spec(None), out=Spec(())), ValueError, "out describes"),
        (lambda: np.exp(Spec((2,))), TypeError, "pass it to ndx.infer"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_spec_is_a_value():
    spec = Spec([np.int8(2), "n"], float)
    assert {spec} == {eval(repr(spec))} == {pickle.loads(pickle.dumps(spec))}
    assert spec != Spec((2, "n"))


def chain(x, w, length):
    for _ in range(length):
        x = nd.pad(x @ w, ((0, 1), (0, 0))).reshape(-1, 2, 4).reshape(-1, 8)
    return x


def test_rules_run_a_bounded_number_of_times(monkeypatch):
    """Here every size waits for the result's, so the whole chain is solved backward."""
    runs, run = [], Solver._run
    monkeypatch.setattr(Solver, "_run", lambda *args: runs.append(None) or run(*args))

    def count(length):
        runs.clear()
        found = nd.infer(chain, Spec((-1, 8)), Spec((-1, 8)), length, out=Spec((length + 3, 8)))
        assert found.inputs[0].shape == (3, 8)
        return len(runs)

    assert count(300) < 11 * count(30)


def pairwise_rule(inputs, outputs, *, keepdims=False):
    distances = Spec(("m", "n", 1) if keepdims else ("m", "n"), inputs[0].dtype)
    return [Spec(("m", "d")), Spec(("n", "d"))], [distances]


@nd.custom_op(infer=pairwise_rule)
def pairwise(a, b, *, keepdims=False):
    return np.abs(np.asarray(a)[:, None] - np.asarray(b)).sum(-1, keepdims=keepdims)


def test_custom_op_runs_on_data_and_refines_both_ways():
    assert pairwise(nd.ones((2, 3)), nd.zeros((1, 3))).tolist() == [[3], [3]]
    # The program's own "m" has nothing to do with the rule's.
    found = nd.infer(pairwise, Spec((-1, 3), "f4"), Spec(("m", -1)), out=Spec((5, -1)))
    assert found.inputs == (Spec((5, 3), "f4"), Spec(("m", 3)))
    assert found.outputs == (Spec((5, "m"), "f4"),)
    found = nd.infer(lambda x: pairwise(x, x, keepdims=True), Spec(None))
    assert found.outputs[0].shape == (-1, -1, 1)
    with pytest.raises(ValueError, match=r"(?s)pairwise: axis 1 of input 1.*\(2, 3\) and \(2, 4\)"):
        nd.infer(pairwise, Spec((2, 3)), Spec((2, 4)))


def test_custom_rule_is_asked_again_when_more_is_known():
    def rule(inputs, outputs):
        [x] = inputs
        if x.shape is None:
            return inputs, outputs
        half = x.shape[0] // 2 if shapes.dim_size_is_known(x.shape[0]) else -1
        return [None], [Spec((half, *x.shape[1:]))] * 2

    halves = nd.custom_op(lambda x: nd.split(x, 2), infer=rule, nout=2)
    out = (Spec(None), Spec((-1, 7))), Spec((-1, 6))
    found = nd.infer(lambda x: (halves(x), x.T), Spec(None), out=out)
    assert [spec.shape for spec in found.inputs + found.outputs] == [(6, 7), (3, 7), (3, 7), (7, 6)]


def test_custom_rule_with_a_wrong_answer():
    with pytest.raises(TypeError, match=r"must return \(inputs, outputs\), with 1 and 1 Specs"):
        nd.infer(nd.custom_op(abs, infer=lambda inputs, outputs: inputs[0]), Spec((2,)))


@pytest.mark.parametrize(
    ("first", "second", "merged"),
    [
        (None, (), ()),
        ((-1, 0), (2, -1), (2, 0)),
        (("n", -1), (-1, "m"), ("n", "m")),
        (("n", "n"), (3, -1), (3, 3)),
        ((), (1,), ValueError),
        ((0,), (1,), ValueError),
        (("n", "n"), (2, 3), ValueError),
    ],
)
def test_merge(first, second, merged):
    for pair in (first, second), (second, first):
        if merged is ValueError:
            with pytest.raises(ValueError, match="conflict"):
                shapes.merge(*pair)
        else:
            assert shapes.merge(*pair) == merged


@pytest.mark.parametrize(("old", "new"), [((), None), ((0, 3), (-1, 3)), ((1,), (1,))])
def test_legacy_shapes(old, new):
    assert shapes.from_legacy(old) == new
    assert shapes.to_legacy(new) == old


@pytest.mark.parametrize("shape", [(), (2, 0)])
def test_shapes_with_no_legacy_form(shape):
    with pytest.raises(ValueError, match="would read as unknown"):
        shapes.to_legacy(shape)


def test_legacy_scope():
    elsewhere = []
    with shapes.legacy():
        found = nd.infer(lambda x, w: (x @ w, x.sum()), Spec((0, 4)), Spec((0, 2)))
        assert [spec.shape for spec in found.inputs] == [(0, 4), (4, 2)]
        assert "(0, 2)" in str(found) and "scalar" in str(found)
        assert Spec(()).ndim is None
        with shapes.legacy(False):
            assert Spec(()).ndim == 0
        assert found.outputs[0].shape == (0, 2)
        assert nd.zeros((0, 3)).size == 0 and nd.ones(()).shape == ()
        assert nd.nn.one_hot(nd.zeros(0, int), 2).shape == (0, 2)
        assert nd.nn.scan(lambda c, x: (c, x), 0, nd.ones((0, 0)))[1].shape == (0, 0)
        thread = threading.Thread(target=lambda: elsewhere.append(Spec(()).ndim))
        thread.start()
        thread.join()
    assert elsewhere == [0]
    assert found.outputs[0].shape == (-1, 2)


def test_like_functions_on_data():
    x = nd.arange(6)
    np.testing.assert_array_equal(nd.reshape_like(x, np.empty((2, 3))), [[0, 1, 2], [3, 4, 5]])
    assert nd.shares_memory(nd.reshape_like(x, nd.empty((3, 2))), x)
    assert nd.broadcast_like([1, 2], nd.empty((3, 2))).tolist() == [[1, 2]] * 3
    assert nd.broadcast_like(5, nd.empty((0, 2))).shape == (0, 2)
    for function in nd.reshape_like, nd.broadcast_like:
        with pytest.raises(ValueError, match=rf"{function.__name__}: .*\(6,\).*\(4,\)"):
            function(x, nd.empty(4))
