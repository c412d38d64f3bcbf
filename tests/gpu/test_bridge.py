"""What has no kernel goes to CuPy, with NumPy's arguments, results and errors."""

import io
import pickle

import numpy as np
import pytest

import ndx as nd
from tests.gpu.oracle import check, make

pytestmark = pytest.mark.skipif(np.__version__ < "2.4", reason="the cuda extra needs NumPy 2.4")

# Each is evaluated with the module `xp`, a 4 x 4 matrix `m`, a vector `v` and indices `i`.
CALLS = """
m @ m, m @ v, v @ v, m.dot(v), xp.dot(m, [1, 2, 3, 4]), xp.outer(v, 2), xp.einsum("ij,j", m, v)
xp.tensordot(m, m, axes=1), xp.vecdot(m, v), xp.kron(v, v), xp.inner(v, v), xp.trace(m)
xp.linalg.solve(m, v), xp.linalg.inv(m), xp.linalg.det(m), xp.linalg.norm(m, axis=1)
xp.linalg.svdvals(m), xp.linalg.eigvalsh(m + m.T), xp.linalg.matrix_power(a=m, n=2)
xp.linalg.vector_norm(m, axis=(0, 1), keepdims=True), xp.linalg.matrix_norm(m, ord=1)
xp.linalg.trace(m), xp.linalg.diagonal(m, offset=1), xp.linalg.outer(v, v)
xp.fft.fft(m, axis=0), xp.fft.irfft(xp.fft.rfft(v), n=4), xp.fft.fftshift(v), xp.fft.fftfreq(4)
xp.sort(m, axis=0, kind="quicksort"), m.argsort(stable=True), xp.lexsort((v, i)), xp.unique(i)
m.T.sort(), v[::-1].sort(kind="heapsort"), xp.partition(v, 1)[1], xp.median(m, axis=0)
xp.searchsorted(xp.sort(v), 1.0), xp.digitize(v, [0.8, 1.2]), xp.isin(i, [1, 2]), xp.bincount(i)
v.cumsum(), m.cumprod(axis=1), xp.add.accumulate(v), xp.diff(m, prepend=0), xp.percentile(v, 30)
m[i], m[i, i], m[..., i[:2]], m[[0, -1]], m[m > 1], m[v > 1, 1:], v[np.array([1, 0])], v[i[0]]
m.__setitem__((i[:2], 1), v[:2]), v.__setitem__([0, 1], [5, 6]), m.__setitem__(m > 1, m[m > 1] * 2)
v.take([9, -9], mode="clip"), v.take(i + 4, mode="wrap"), xp.take_along_axis(m, m.argsort())
xp.add.at(v, i, 1.0), v.put([0, 1], 7), xp.choose(i % 2, [v, 0.0])
xp.concatenate([v, [1, 2]]), xp.stack([v, v], axis=1), xp.append(v, 1), xp.unstack(m)
xp.roll(m, 1, 0), xp.flip(m=m), xp.pad(v, 1), xp.tile(v, 2), v.repeat(2)
xp.nonzero(m > 1), xp.where(v > 1), xp.select([v > 1], [v], 0), xp.interp(v, [0, 2], [1, 5])
xp.add(v, [1, 2, 3, 4]), v * (1, 2, 3, 4), xp.sin([1.0, 2.0]), m.clip(0.7, v), xp.round(v, 1)
xp.add(v, 1, out=v, where=v > 1), xp.divmod(v, 0.3, out=(m[0], m[1]), where=v > 1), m.fill(v[0])
m.astype("f", casting="same_kind"), (v * 1j).astype("F").imag, m.view("i8").view("d"), m.ravel("F")
xp.arange(i.sum()), m.reshape(i.max() + 1, -1), v[: i.max()], xp.zeros(i.max())
xp.broadcast_to(v, (2, 4)) + 1, xp.lib.stride_tricks.sliding_window_view(v, 2).sum(axis=1), m.mT
1 in i, 9 in i, None in i, v[[i[0], i[1]]], m.transpose(i[1:3][::-1]), xp.split(v, i[1:3])
xp.maximum.at(m, (i, 1), 2 * v), xp.putmask(v, v > 1, 2), xp.add(m.T, 1, order="C")
setattr(m, "shape", (2, -1)), setattr(v, "dtype", "i8"), v.astype(np.dtypes.Int8DType)
xp.shape(m), xp.ndim(m), xp.result_type(m, 1), m.flags.f_contiguous, m.T.flags["F"]
xp.put_along_axis(v, i[:1], 0, 0), xp.split(v, 2), xp.meshgrid(v, v, indexing="ij")
xp.array([v[0], v[1]]), m.flags.writeable
xp.r_[v, 1, [2, 3], 0:1:3j, v[0]], xp.r_[v.astype("f"), 0.5], xp.r_[i, 2:4], xp.r_[m, m], xp.r_[v]
xp.c_[v, m, [1, 2, 3, 4]], xp.c_[i, :4], xp.c_[m[:1], 0, v[1]], xp.c_[m[None], m[None]]
""".strip().splitlines()


def arrays():
    return [make((4, 4)) + np.eye(4), make((4,), seed=1), np.array([3, 0, 1, 1])]


def function_of(text):
    return eval(f"lambda xp, m, v, i: ({text})")


@pytest.mark.parametrize("text", CALLS, ids=lambda text: text[:24])
def test_call(text, gpu):
    check(function_of(text), arrays(), gpu, ulps=200)


ERRORS = {
    "m[i + 1]": IndexError,
    "m[1, [-5]]": IndexError,
    "m[None, ..., i - 5]": IndexError,
    "v.__setitem__(i + 1, 0)": IndexError,
    "v.take([4])": IndexError,
    "v.put([4], 0)": IndexError,
    "xp.add.at(v, [4], 1)": IndexError,
    "xp.take_along_axis(v, i + 1, 0)": IndexError,
    "xp.linalg.cholesky(-m)": np.linalg.LinAlgError,
    "m + v[:3]": ValueError,
    "i ** -1": ValueError,
    "i.__iadd__(0.5)": TypeError,
    "v & v": TypeError,
    "v.astype(int, casting='safe')": TypeError,
    "i.astype('b') + 300": OverflowError,
    "xp.broadcast_to(v, (2, 4)).__setitem__(..., 0)": ValueError,
    "xp.broadcast_to(v, (2, 4)).__iadd__(1)": ValueError,
    "xp.copyto(xp.broadcast_to(v, (2, 4)), 0)": ValueError,
    "setattr(m.T, 'shape', -1)": AttributeError,
    "v[:0].max()": ValueError,
}


@pytest.mark.parametrize("text", ERRORS)
def test_errors_are_numpys(text, gpu):
    for xp, device in (np, "cpu"), (nd, gpu):
        with pytest.raises(ERRORS[text]):
            function_of(text)(xp, *(xp.asarray(each, device=device) for each in arrays()))


LACKING = {
    "xp.nanpercentile(v, 5)": "nanpercentile on a GPU: CuPy lacks it",
    "xp.linalg.cholesky(m, upper=True)": "cholesky on a GPU: CuPy's has no upper parameter",
    "xp.multiply.reduce(v, initial=2)": "reduce on a GPU: CuPy's has no initial parameter",
    "xp.subtract.reduce(v)": "reduce on a GPU: .*not supported",
    "xp.r_['0,2', v, v]": "r_ and c_ take no string",
    "xp.random.default_rng(0).permuted(v)": "permuted on a GPU",
}


@pytest.mark.parametrize("text", LACKING)
def test_what_cupy_lacks_is_named_with_the_fix(text, gpu):
    with pytest.raises(NotImplementedError, match=LACKING[text] + r'.*to_device\("cpu"\)'):
        function_of(text)(nd, *(nd.array(each, device=gpu) for each in arrays()))


VIEWS = {
    "reshape": lambda x: x.reshape(2, 2),
    "function": lambda x: nd.flip(x),
    "strided": lambda x: nd.lib.stride_tricks.as_strided(x, (2,), (16,)),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_write_through_a_view_comes_after_its_readers(name, gpu):
    x = nd.array([1.0, 2.0, 3.0, 4.0], device=gpu)
    view = VIEWS[name](x)
    before = x + 1
    view[...] = 0
    assert before.tolist() == [2, 3, 4, 5] and x[0] == 0


def test_output_functions_copy_to_the_host(gpu):
    x, file = nd.array([1.5, 2.5], device=gpu), io.BytesIO()
    nd.save(file, x * 2)
    file.seek(0)
    assert np.load(file).tolist() == [3, 5]
    assert nd.array2string(x) == "[1.5 2.5]"
    with pytest.raises(AssertionError, match="Mismatched elements: 1 / 2"):
        nd.testing.assert_allclose(x, [1.5, 2])


DRAWS = {  # a draw: its mean
    "random((100, 50), dtype='f')": 0.5,
    "standard_normal(5001)": 0,
    "normal([0, 4], 1, (2500, 2))": 2,
    "uniform(nd.ones(5000), 3)": 2,
    "integers(1, 4, 5000, dtype='B')": 2,
    "integers(1, 3, 5000, endpoint=True)": 2,
    "poisson(lam=2, size=5000)": 2,
    "choice(3, 5000, p=[0.5, 0.5, 0])": 0.5,
    "choice(nd.arange(3), 5000)": 1,
    "permutation(5)": 2,
    "multinomial(4, [0.5, 0.5], 2500)": 2,
}


@pytest.mark.parametrize("text", DRAWS)
def test_random_numbers(text, gpu):
    def draw(rng):
        return eval(f"rng.{text}")

    want, rng = draw(nd.random.default_rng(0)), nd.random.default_rng(0)
    with nd.default_device(gpu):
        got, again, later = draw(rng), draw(nd.random.default_rng(0)), draw(rng)
    assert (got.device, got.shape, got.dtype) == (gpu, want.shape, want.dtype)
    assert got.tolist() == again.tolist() != later.tolist()
    assert np.asarray(got).mean() == pytest.approx(DRAWS[text], abs=0.1)


def test_a_generators_state_is_numpys(gpu):
    with nd.default_device(gpu):
        nd.random.seed(3)
        state, first = pickle.dumps(nd.random.get_state()), nd.random.rand(2, 3)
        nd.random.set_state(pickle.loads(state))
        assert (first == nd.random.rand(2, 3)).all() and first.device == gpu
        assert type(nd.random.rand()) is float
        with pytest.raises(ValueError, match="scale < 0"):
            nd.random.normal(0, -1, 5)
        x = nd.arange(50)
        nd.random.shuffle(x)
        assert x.tolist() != sorted(x.tolist()) == list(range(50))
