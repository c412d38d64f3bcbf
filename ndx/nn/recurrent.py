"""Loops along the first axis."""

from typing import Any

import ndx as nd
from ndx.inference import infer
from ndx.inference.loops import Body, infer_scan, split_result
from ndx.inference.spec import ordinary_shape
from ndx.inference.trees import leaves, map_leaves, matching_leaves, with_leaves
from ndx.shapes.interception import active_trace
from ndx.shapes.rules import networks as rules

from .layer import Array, layer, widened


def scan(fn: Body, state: Any, xs: Any) -> tuple[Any, Any]:
    """Run `state, y = fn(state, x)` for each `x` along the first axis of `xs`.

    Returns the last state and the stacked `y`s. Each of `state`, `xs` and `y` is an array, or
    tuples, lists and dicts of arrays. The state must keep its structure and its shapes.
    """
    if not leaves(xs):
        raise ValueError("scan: xs must hold at least one array")
    if trace := active_trace.get():
        return infer_scan(trace, fn, state, xs)
    xs = map_leaves(nd.asarray, xs)
    sequences = leaves(xs)
    if len({x.shape[:1] for x in sequences}) > 1 or sequences[0].ndim == 0:
        shapes = [x.shape for x in sequences]
        raise ValueError(f"scan: xs must have first axes of one size, but has shapes {shapes}")
    if len(sequences[0]) == 0:
        return state, _no_outputs(fn, state, xs)
    shapes, outputs = list(map(nd.shape, leaves(state))), []
    for position in range(len(sequences[0])):
        item = with_leaves(xs, [x[position] for x in sequences])
        state, y = split_result(state, fn(state, item))
        if (found := list(map(nd.shape, leaves(state)))) != shapes:
            raise ValueError(f"scan: the state has shapes {shapes}, but fn changes them to {found}")
        outputs.append(y)
    rows = [matching_leaves(y, each, "scan: fn gives both {} and {} as y") for each in outputs]
    return state, with_leaves(y, map(nd.stack, zip(*rows, strict=True)))


def _no_outputs(fn: Body, state: Any, xs: Any) -> Any:
    """With no step to take, only inference can tell the outputs' shapes."""
    _, specs = infer(lambda state, xs: scan(fn, state, xs), state, xs).result
    device = leaves(xs)[0].device

    def empty(spec: Any) -> Array:
        sizes = [max(size, 0) for size in ordinary_shape(spec) or (0,)]
        return nd.empty(sizes, spec.dtype, device=device)

    return map_leaves(empty, specs)


def _sigmoid(x: Array) -> Array:
    return 0.5 * nd.tanh(0.5 * x) + 0.5  # unlike 1 / (1 + exp(-x)), it cannot overflow


def lstm(
    x: Array,
    w_ih: Array,
    w_hh: Array,
    bias: Array | None = None,
    state: tuple[Array, Array] | None = None,
) -> tuple[Array, tuple[Array, Array]]:
    """One LSTM layer over `x`, as (time, batch, features). Returns every h, and the last (h, c).

    `w_ih` is (4 * hidden, features), `w_hh` is (4 * hidden, hidden) and `bias` is (4 * hidden,),
    with the gates in the order input, forget, cell, output. `state` is the first (h, c), each
    (batch, hidden), and defaults to zeros.
    """
    if state is not None and not (isinstance(state, (tuple, list)) and len(state) == 2):
        raise TypeError("lstm: state must be the pair (h, c)")

    def compute(*arrays: Array) -> tuple[Array, ...]:
        x, w_ih, w_hh, bias, *first = widened(*arrays)
        (time, batch, features), (rows, hidden) = x.shape, w_hh.shape
        zeros = nd.zeros((batch, hidden), x.dtype, device=x.device)
        first = [zeros.copy() if each is None else each for each in first]
        inputs = (x.reshape(time * batch, features) @ w_ih.T).reshape(time, batch, rows)

        def cell(state: list[Array], given: Array) -> tuple[list[Array], Array]:
            h, c = state
            gates = given + h @ w_hh.T
            i, f, g, o = (gates[:, n * hidden : (n + 1) * hidden] for n in range(rules.GATES))
            c = _sigmoid(f) * c + _sigmoid(i) * nd.tanh(g)
            h = _sigmoid(o) * nd.tanh(c)
            return [h, c], h

        last, sequence = scan(cell, first, inputs if bias is None else inputs + bias)
        return sequence, *last

    arrays = x, w_ih, w_hh, bias, *(state or (None, None))
    sequence, h, c = layer("lstm", rules.lstm, compute, arrays, nout=3)
    return sequence, (h, c)
