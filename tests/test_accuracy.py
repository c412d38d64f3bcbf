"""The quick form of tools/accuracy.py, and the results that must be exact."""

import numpy as np
import pytest

import ndx as nd
from tools import accuracy

pytestmark = pytest.mark.usefixtures("compiled", "device")

MOST_ULP = 2
WITHIN_ONE_ULP = {"cbrt", "exp2", "hypot", "log", "log1p", "power"}
needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).nmant < 63, reason="long double is the reference"
)


@needs_long_double
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("ufunc", accuracy.measured("f"), ids=lambda ufunc: ufunc.__name__)
def test_real_functions(ufunc, dtype):
    ours, _ = accuracy.worst_errors(ufunc, dtype, 20_000)
    assert ours < (1 if ufunc.__name__ in WITHIN_ONE_ULP else MOST_ULP)


@needs_long_double
@pytest.mark.parametrize("ufunc", accuracy.measured("c"), ids=lambda ufunc: ufunc.__name__)
def test_complex_functions(ufunc, device):
    ours, _ = accuracy.worst_errors(ufunc, "complex128", 10_000)
    # The tangent of a huge angle is the quotient of the library's sine and cosine: see the docs.
    assert ours < (2 * MOST_ULP if ufunc in (np.tan, np.tanh) and not device.is_host else MOST_ULP)


N = np.arange(1, 11)
EXACT = [  # ufunc, operands, result
    (np.exp, [[0, 0]], 1),
    (np.exp2, [np.arange(-149, 128)], np.ldexp(1.0, np.arange(-149, 128))),
    (np.log, [[1, 1]], 0),
    (np.log2, [np.ldexp(1.0, np.arange(-149, 128))], np.arange(-149, 128)),
    (np.log10, [10**N], N),
    (np.power, [0 * N + 10, N], 10**N),
    (np.power, [0 * N - 3, N + 5], (-3) ** (N + 5)),
    (np.power, [0 * N + 2, -13 * N], np.ldexp(1.0, -13 * N)),
    (np.power, [N**2, 0 * N + 1.5], N**3),
    (np.cbrt, [-(N**3)], -N),
    (np.hypot, [3 * N, 4 * N], 5 * N),
    (np.sin, [[np.pi / 2, -np.pi / 2]], [1, -1]),
    (np.cos, [[0, np.pi]], [1, -1]),
    (np.tanh, [[20, -20]], [1, -1]),
    (np.arcsin, [[1, -1]], [np.pi / 2, -np.pi / 2]),
    (np.arccos, [[1, 0, -1]], [0, np.pi / 2, np.pi]),
    (np.arctan, [[1, -1, np.inf]], [np.pi / 4, -np.pi / 4, np.pi / 2]),
    (np.arctan2, [[1, 1, 1, 0], [1, 0, -1, -1]], np.pi * np.array([0.25, 0.5, 0.75, 1])),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("ufunc", "operands", "result"), EXACT, ids=[row[0].__name__ for row in EXACT]
)
def test_well_known_values_are_exact(ufunc, operands, result, dtype):
    got = ufunc(*(nd.array(np.array(x, dtype)) for x in operands))
    np.testing.assert_array_equal(got.tolist(), np.array(result, dtype))
