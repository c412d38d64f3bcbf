"""The layers of ndx.nn. The same rules check real arrays before a layer runs."""

from collections.abc import Sequence
from operator import index
from typing import Any

from ..axes import normalize_axes, normalize_axis
from ..equations import equate
from ..partial import Size
from ..solver import ShapeVar
from ..symbolic import Expression
from .elementwise import same_shape
from .ranks import find_ranks, share_rank

PerAxis = int | tuple[int, ...]  # one value for all spatial axes, or one for each
GATES = 4  # an LSTM's input, forget, cell and output gates


def per_axis(value: PerAxis, count: int) -> tuple[int, ...]:
    return value if isinstance(value, tuple) else (value,) * count


def _refine_each(sizes: Sequence[Size], **arrays: ShapeVar | None) -> None:
    for name, array in arrays.items():
        if array is not None:
            array.refine(sizes, name)


def linear(out: ShapeVar, x: ShapeVar, w: ShapeVar, bias: ShapeVar | None) -> bool:
    w.set_ndim(2, "w")
    _refine_each(w.shape[:1], bias=bias)
    ndim = share_rank((x, out))
    if ndim is None:
        return False
    if ndim == 0:
        raise ValueError("x needs an axis of features")
    equate(x.shape[-1], w.shape[1], "x has {} features, but w, as (out, in), takes {}")
    out.refine((*x.shape[:-1], w.shape[0]))
    return True


def _spatial_ndim(arrays: Sequence[ShapeVar], **options: PerAxis) -> int | None:
    """How many axes follow batch and channels, from the arrays or from an option's length."""
    for name, value in options.items():
        if isinstance(value, tuple):
            arrays[0].set_ndim(len(value) + 2, f"with {name}={value}, x")
    ndim = share_rank(arrays, "like x, every array")
    if ndim is not None and not 3 <= ndim <= 5:
        raise ValueError("x must have a batch axis, a channel axis and 1 to 3 spatial axes")
    return None if ndim is None else ndim - 2


def _window_counts(sizes: Sequence[Size], kernel: Sequence[Size], *options: PerAxis) -> list[Size]:
    """How many windows fit along each spatial axis, given stride, padding and dilation."""
    counts = []
    for size, taps, stride, padding, dilation in zip(
        sizes, kernel, *(per_axis(option, len(sizes)) for option in options), strict=True
    ):
        if taps == 0:
            raise ValueError("a kernel cannot have size 0")
        span, padded = dilation * (taps - 1) + 1, size + 2 * padding
        if type(slack := padded - span) is int and slack < 0:
            raise ValueError(f"a window of size {span} does not fit an axis padded to {padded}")
        counts.append(slack // stride + 1)
    return counts


def conv(
    out: ShapeVar,
    x: ShapeVar,
    w: ShapeVar,
    bias: ShapeVar | None,
    stride: PerAxis,
    padding: PerAxis,
    dilation: PerAxis,
    groups: int,
) -> None:
    if bias is not None:
        bias.set_ndim(1, "bias")
    if _spatial_ndim((x, w, out), stride=stride, padding=padding, dilation=dilation) is None:
        return
    batch, channels, *sizes = x.shape
    filters, depth, *kernel = w.shape
    takes = "{}" if groups == 1 else f"{{}} over its {groups} groups"
    equate(channels, depth * groups, f"x has {{}} channels, but w takes {takes}")
    if type(filters) is int and filters % groups:
        raise ValueError(f"{filters} filters do not divide into {groups} groups")
    _refine_each((filters,), bias=bias)
    out.refine((batch, filters, *_window_counts(sizes, kernel, stride, padding, dilation)))


def pool(
    out: ShapeVar,
    x: ShapeVar,
    kernel: PerAxis,
    stride: PerAxis,
    padding: PerAxis,
    dilation: PerAxis,
) -> None:
    options = {"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation}
    count = _spatial_ndim((x, out), **options)
    if count is None:
        return
    kernel = per_axis(kernel, count)
    if any(2 * p > k for p, k in zip(per_axis(padding, count), kernel, strict=True)):
        raise ValueError(f"padding {padding} may be at most half of the kernel {kernel}")
    out.refine((*x.shape[:2], *_window_counts(x.shape[2:], kernel, stride, padding, dilation)))


def batch_norm(out: ShapeVar, x: ShapeVar, *parameters: ShapeVar | None) -> bool:
    named = dict(zip(("mean", "var", "weight", "bias"), parameters, strict=True))
    _refine_each((None,), **named)
    if not same_shape(out, x):
        return False
    if len(x.shape) < 2:
        raise ValueError("x must have a batch axis and a channel axis")
    _refine_each(x.shape[1:2], **named)
    return True


def layer_norm(
    out: ShapeVar,
    x: ShapeVar,
    weight: ShapeVar | None,
    bias: ShapeVar | None,
    axes: tuple[Any, ...],
) -> bool:
    _refine_each((None,) * len(axes), weight=weight, bias=bias)
    if ranked := same_shape(out, x):
        sizes = [x.shape[axis] for axis in normalize_axes("layer_norm", axes, len(x.shape))]
        _refine_each(sizes, weight=weight, bias=bias)
    return ranked


def softmax(out: ShapeVar, x: ShapeVar, axis: int) -> bool:
    if ranked := same_shape(out, x):
        normalize_axis("softmax", axis, len(x.shape))
    return ranked


def cross_entropy(out: ShapeVar, logits: ShapeVar, labels: ShapeVar, reduced: bool) -> bool:
    if reduced:
        out.refine(())
    else:
        same_shape(out, labels)
    if not find_ranks(labels, (logits,), lambda ndim: ndim - 1):
        return False
    shape = logits.shape
    if not shape:
        raise ValueError("logits need an axis of classes")
    labels.refine(shape[:1] + shape[2:] if len(shape) > 1 else (), "labels")
    return reduced or same_shape(out, labels)


def one_hot(out: ShapeVar, labels: ShapeVar, depth: Size) -> None:
    if find_ranks(out, (labels,), lambda ndim: ndim + 1):
        out.refine((*labels.shape, depth if isinstance(depth, Expression) else index(depth)))


def lstm(
    sequence: ShapeVar,
    last_h: ShapeVar,
    last_c: ShapeVar,
    x: ShapeVar,
    w_ih: ShapeVar,
    w_hh: ShapeVar,
    bias: ShapeVar | None,
    h: ShapeVar | None,
    c: ShapeVar | None,
) -> None:
    x.set_ndim(3, "x, as (time, batch, features),")
    w_hh.set_ndim(2, "w_hh")
    (time, batch, features), (rows, hidden) = x.shape, w_hh.shape
    equate(rows, GATES * hidden, "w_hh has {} rows, but needs 4 for each column, which is {}")
    w_ih.refine((rows, features), "w_ih")
    _refine_each((rows,), bias=bias)
    _refine_each((batch, hidden), h=h, c=c, last_h=last_h, last_c=last_c)
    sequence.refine((time, batch, hidden))


def first_axis(item: ShapeVar, sequence: ShapeVar, length: Size) -> bool:
    """`sequence` is `length` items, one after another."""
    if sequence.ndim == 0:
        raise ValueError("a scalar has no first axis to scan along")
    if ranked := find_ranks(item, (sequence,), lambda ndim: ndim - 1):
        equate(sequence.shape[0], length, "the first axes have sizes {} and {}")
        item.refine(sequence.shape[1:])
    return ranked
