"""The rules that dispatch uses, against NumPy."""

import itertools
import random

import numpy as np
import pytest

from ndx import shapes

DTYPES = [np.dtype(code) for code in "?bBiqQefdFD"]
OPERAND_TYPES = [*DTYPES, int, float, complex]


def outcome(function, *args, **kwargs):
    """The result, or the type of the error."""
    try:
        return function(*args, **kwargs)
    except (TypeError, ValueError) as error:
        return type(error)


def sample(kind):
    return kind(1) if isinstance(kind, type) else np.ones(1, kind)


def test_broadcast_shapes():
    small = [shape for n in range(3) for shape in itertools.product((0, 1, 2, 3), repeat=n)]
    for operands in itertools.product(small, small, [(), (2, 1, 1), (3,)]):
        expected = outcome(np.broadcast_shapes, *operands)
        assert outcome(shapes.broadcast_shapes, "add", *operands) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ((-1, 3), (5, 1), (5, 3)),
        (("n", 3), (3,), ("n", 3)),
        (("n",), ("n",), ("n",)),
        (("n",), ("m",), (-1,)),
        (("n",), (-1,), (-1,)),
        ((-1,), (0,), (0,)),
        (None, (2,), None),
    ],
)
def test_broadcast_partial_shapes(first, second, expected):
    assert shapes.broadcast_shapes("add", first, second) == expected


@pytest.mark.parametrize(
    ("first", "second", "fix"),
    [
        ((8, 3), (8,), "second operand with [:, None]"),
        ((8,), (8, 3, 2), "first operand with [:, None, None]"),
        ((2, 3), (3, 2), "transpose"),
        ((4, 3), (5, 3), "at axis -2 their sizes are 4 and 5"),
    ],
)
def test_broadcast_error_names_operation_shapes_and_fix(first, second, fix):
    with pytest.raises(ValueError, match="add: operands could not be broadcast together") as caught:
        shapes.broadcast_shapes("add", first, second)
    assert f"{first} and {second}" in str(caught.value)
    assert fix in str(caught.value)


@pytest.mark.parametrize("shape", [(), (2,), (2, 0, 4)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reduced_shape(shape, keepdims):
    def ours(axis):
        axes = shapes.normalize_axes("sum", axis, len(shape))
        return shapes.reduced_shape(shape, axes, keepdims)

    def numpys(axis):
        return np.ones(shape).sum(axis, keepdims=keepdims).shape

    good = [None, 0, -1, 2, np.int8(0), (), (0,), (2, 0)]
    for axis in [*good, 3, -4, (0, 0), (0, -3), 0.0, [0], "0", True]:
        assert outcome(ours, axis) == outcome(numpys, axis), axis


@pytest.mark.parametrize("ufunc", [np.add, np.subtract, np.divide, np.less, np.left_shift])
@pytest.mark.parametrize("dtype", [None, "float32"])
def test_loop_dtypes(ufunc, dtype):
    for operands in itertools.product(DTYPES, OPERAND_TYPES):
        expected = outcome(ufunc, *map(sample, operands), dtype=dtype)
        got = outcome(shapes.loop_dtypes, ufunc, operands, dtype)
        assert got is expected if isinstance(expected, type) else got[-1] == expected.dtype


def test_common_dtype():
    for operands in itertools.product(OPERAND_TYPES, repeat=2):
        assert shapes.common_dtype(*operands) == np.where([True], *map(sample, operands)).dtype


@pytest.mark.parametrize(
    ("name", "dtype", "requested", "expected"),
    [
        ("sum", "uint8", None, "uint64"),
        ("cumprod", "bool", None, "int64"),
        ("sum", "int8", "float32", "float32"),
        ("nanmean", "int8", None, "float64"),
        ("var", "complex64", None, "float32"),
        ("max", "float16", None, "float16"),
        ("any", "float64", None, "bool"),
        ("count_nonzero", "float32", None, "intp"),
    ],
)
def test_reduction_dtype(name, dtype, requested, expected):
    assert shapes.reduction_dtype(name, np.dtype(dtype), requested) == expected


def scrambled(rng, shape):
    """An array that broadcasts to `shape`, with its axes in any order and direction."""
    shape = [rng.choice([size, size, 1]) for size in shape[rng.choice([0, 0, 1]) :]]
    order = rng.sample(range(len(shape)), len(shape))
    array = np.zeros([shape[axis] for axis in order]).transpose(np.argsort(order))
    return array[(..., *(slice(None, None, rng.choice([1, -1])) for _ in shape))]


def test_layout_is_that_of_numpys_iterator():
    rng = random.Random(0)
    for _ in range(2000):
        shape = [rng.randint(1, 3) for _ in range(rng.randint(2, 5))]
        arrays = [scrambled(rng, shape) for _ in range(rng.randint(1, 3))]
        expected = np.nditer([*arrays, None]).operands[-1]
        strides = [shapes.broadcast_strides(a.shape, a.strides, expected.shape) for a in arrays]
        order = shapes.axis_order(expected.shape, *strides)
        assert shapes.dense_strides(expected.shape, 8, order) == expected.strides


def test_an_empty_array_has_numpys_strides():
    assert shapes.dense_strides((2, 0, 3), 8, (0, 1, 2)) == np.empty((2, 0, 3)).strides
