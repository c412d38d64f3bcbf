"""Each library is given large arrays that are still pending, and must answer as for NumPy's."""

import io
from importlib.util import find_spec

import numpy as np
import pytest
from pytest import importorskip

import ndx as nd
from tests import isolated


def same(got, expected):
    np.testing.assert_allclose(np.asarray(got), np.asarray(expected), 1e-11, 1e-12, strict=True)


PLOTS = {
    "plot": lambda axes, make: axes.plot(make().ravel()[:999], make().T.ravel()[:999]),
    "imshow": lambda axes, make: axes.imshow(make()),
    "hist": lambda axes, make: axes.hist(make(np.ravel), bins=20),
    "scatter": lambda axes, make: axes.scatter(make()[0], make()[1], c=make()[2], s=make()[3]),
    "pcolormesh": lambda axes, make: axes.pcolormesh(make()),
    "contourf": lambda axes, make: axes.contourf(make(np.sort), levels=3),
}


@pytest.fixture
def plain(values):
    """As `pending`, for NumPy."""
    return lambda pick=lambda x: x: np.array(pick(values))


def pixels(name, make):
    figure, file = importorskip("matplotlib.figure").Figure((2, 2), dpi=40), io.BytesIO()
    PLOTS[name](figure.add_subplot(), make)
    figure.savefig(file, format="raw")
    return file.getvalue()


@pytest.mark.parametrize("name", PLOTS)
def test_matplotlib(name, pending, plain):
    assert pixels(name, pending) == pixels(name, plain)


@pytest.mark.parametrize("name", ["plot", "imshow", "hist", "scatter"])
def test_matplotlib_copies_from_a_gpu(name, gpu, values):
    small = values[:9, :9]
    got = pixels(name, lambda pick=lambda x: x: nd.array(pick(small), device=gpu) + 1)
    assert got == pixels(name, lambda pick=lambda x: x: pick(small) + 1)


def assigned(frame, how, mask, value):
    (getattr(frame, how) if how else frame)[mask] = value
    return frame


PANDAS = {  # of pandas, a frame with shuffled labels, and a 1-d array of its length
    "Series": lambda pd, df, x: pd.Series(x),
    "DataFrame": lambda pd, df, x: pd.DataFrame(x.reshape(-1, 4)),
    "columns": lambda pd, df, x: pd.DataFrame({"x": x, "big": x > 2}),
    "index": lambda pd, df, x: df.set_index(x),
    "assign": lambda pd, df, x: df.assign(x=x),
    "mask": lambda pd, df, x: df[x > 2],
    "mask of a Series": lambda pd, df, x: df.a[x > 2],
    "loc": lambda pd, df, x: df.loc[x > 2, "a"],
    "iloc": lambda pd, df, x: df.iloc[x > 2],
    "iloc of a Series": lambda pd, df, x: df.a.iloc[x > 2],
    "iloc of rows and columns": lambda pd, df, x: df.iloc[x > 2, 0],
    "positions": lambda pd, df, x: df.iloc[(x * 9).astype(int)],
    "labels": lambda pd, df, x: df.loc[(x * 9).astype(int)],
    "write by mask": lambda pd, df, x: assigned(df, "", x > 2, 0),
    "write by loc": lambda pd, df, x: assigned(df, "loc", x > 2, 0),
    "write by iloc": lambda pd, df, x: assigned(df, "iloc", x > 2, 0),
    "arithmetic": lambda pd, df, x: df.a * x + (x - df.a) + np.maximum(x, df.a),
    "where": lambda pd, df, x: df.a.where(x > 2, x),
    "groupby": lambda pd, df, x: df.groupby(x.astype(int)).sum(),
    "grouped column": lambda pd, df, x: df.assign(x=x).groupby(df.a % 3).x.mean(),
    "rolling": lambda pd, df, x: pd.Series(x, copy=False).rolling(3).max(),
    "shared memory": lambda pd, df, x: pd.DataFrame({"x": x}, copy=False).rank(),
    "Index": lambda pd, df, x: pd.Index(x.astype(int)).unique(),
    "isin": lambda pd, df, x: df.a.isin(x.astype(int)),
    "cut": lambda pd, df, x: pd.Series(pd.cut(x, 4)),
    "unique": lambda pd, df, x: pd.Series(pd.unique(x.astype(int))),
    "factorize": lambda pd, df, x: pd.Series(pd.factorize(x.astype(int))[0]),
    "value_counts": lambda pd, df, x: pd.Series(x.astype(int)).value_counts(),
    "sort_values": lambda pd, df, x: pd.Series(x).sort_values(),
    "to_datetime": lambda pd, df, x: pd.Series(pd.to_datetime(x.astype(int), unit="D")),
}


@pytest.mark.parametrize("name", PANDAS)
def test_pandas(name, pending, plain):
    pd = importorskip("pandas")

    def result(x):
        frame = pd.DataFrame({"a": np.arange(len(x))}, np.arange(len(x))[::-1])
        return pd.DataFrame(PANDAS[name](pd, frame, x))

    pd.testing.assert_frame_equal(result(pending(np.ravel)), result(plain(np.ravel)))


SCIPY = {
    "special": lambda special, x: special.gammaln(x),
    "linalg": lambda linalg, x: linalg.svdvals(x),
    "ndimage": lambda ndimage, x: ndimage.gaussian_filter(x, 2),
    "fft": lambda fft, x: fft.rfft(x),
    "signal": lambda signal, x: signal.lfilter([1, 2], [3], x),
    "stats": lambda stats, x: stats.skew(x),
    "sparse": lambda sparse, x: sparse.csr_array(x).T @ (x + 1),
    "spatial": lambda spatial, x: spatial.KDTree(x).query(x[:3] + 1)[0],
    "interpolate": lambda module, x: module.CubicSpline(np.arange(256), x)(x[0]),
    "optimize": lambda optimize, x: optimize.nnls(x[:, :4], x[:, 5])[0],
}


@pytest.mark.parametrize("name", SCIPY)
def test_scipy(name, pending, values):
    module = importorskip(f"scipy.{name}")
    same(SCIPY[name](module, pending()), SCIPY[name](module, values))


ESTIMATORS = {
    "linear_model": lambda m: m.LogisticRegression(max_iter=300),
    "tree": lambda m: m.DecisionTreeClassifier(max_depth=2, random_state=0),
    "cluster": lambda m: m.KMeans(2, n_init=1, random_state=0),
    "svm": lambda m: m.SVC(),
    "neighbors": lambda m: m.KNeighborsClassifier(),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learn(name, pending, plain):
    module, selection = importorskip(f"sklearn.{name}"), importorskip("sklearn.model_selection")

    def predictions(make):
        x, test, y, _ = selection.train_test_split(make(), make()[:, 0] > 2, random_state=0)
        model = ESTIMATORS[name](module)
        return [
            *model.fit(x, y).predict(test),
            *model.fit(make(), make()[:, 1] > 2).predict(make()),
        ]

    assert predictions(pending) == predictions(plain)


def test_h5py(pending, values, tmp_path):
    with importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file["a"] = pending()
        packed = file.create_dataset("b", data=pending().T, compression="gzip")
        packed[:] = pending().T + 1
        file.attrs["row"] = pending()[0]
        same(nd.asarray(file["a"]), values)
        same(packed, values.T + 1)
        same(file.attrs["row"], values[0])
        same(file["a"][pending() > 2], values[values > 2])
        target = pending() * 0
        waiting = target + 1
        file["a"].read_direct(target.to_numpy())
        same(target, values)
        same(waiting, np.ones_like(values))


@pytest.mark.parametrize("pick", [lambda x: x, np.transpose, lambda x: np.dstack([x] * 3)])
def test_pillow(pick, pending, values):
    image = importorskip("PIL.Image").fromarray((pending(pick) * 80).astype(np.uint8))
    same(nd.asarray(image), (pick(values) * 80).astype(np.uint8))


XARRAY = {  # of xarray, and an array with the dimensions t and s
    "arithmetic": lambda xr, a: np.sqrt(a * a + 1) - a.isel(t=0, drop=True),
    "sum": lambda xr, a: a.sum("t"),
    "mean": lambda xr, a: a.where(a > 1.5).mean("s"),
    "std": lambda xr, a: a.std("t", ddof=1),
    "max": lambda xr, a: a.max("s"),
    "argmax": lambda xr, a: a.argmax("s"),
    "median": lambda xr, a: a.median("s"),
    "quantile": lambda xr, a: a.quantile([0.1, 0.9], "s"),
    "cumsum": lambda xr, a: a.cumsum("t"),
    "groupby": lambda xr, a: a.groupby("month").mean(),
    "anomaly": lambda xr, a: a.groupby("month") - a.groupby("month").mean(),
    "rolling": lambda xr, a: a.rolling(t=5, center=True).mean(),
    "rolling windows": lambda xr, a: a.rolling(t=3).construct("w").max("w"),
    "coarsen": lambda xr, a: a.coarsen(t=4).max(),
    "weighted": lambda xr, a: a.weighted(a.month).mean("t"),
    "isel": lambda xr, a: a.isel(t=slice(3, None, 2), s=5),
    "outer isel": lambda xr, a: a.isel(t=[3, 1], s=[5, 0, 2]),
    "vectorised isel": lambda xr, a: a.isel(t=xr.Variable("p", [3, 1]), s=xr.Variable("p", [5, 0])),
    "isel by its own": lambda xr, a: a.isel(s=a.argmax("s")),
    "sel": lambda xr, a: a.sel(t=[7, 9]),
    "shift": lambda xr, a: a.shift(t=1).fillna(0).diff("s"),
    "concat": lambda xr, a: xr.concat([a, a + 1], "run").transpose(),
    "stack": lambda xr, a: a.stack(z=("t", "s")).unstack(),
    "dot": lambda xr, a: xr.dot(a, a, dim="s"),
    "Dataset": lambda xr, a: xr.Dataset({"a": a, "b": a + 1}).mean("t").b,
}


def labelled(xr, x):
    coordinates = {"t": np.arange(256), "month": ("t", np.arange(256) % 3)}
    return xr.DataArray(x, coordinates, ("t", "s"))


@pytest.mark.parametrize("name", XARRAY)
def test_xarray(name, pending, values):
    xr = importorskip("xarray")
    got = XARRAY[name](xr, labelled(xr, pending()))
    with xr.set_options(use_numbagg=False):  # it takes seconds to compile
        expected = XARRAY[name](xr, labelled(xr, values))
    assert type(got.data) is nd.NDArray and got.dims == expected.dims
    same(got.values, expected.values)


def test_xarray_leaves_a_chain_pending(pending):
    a = labelled(importorskip("xarray"), pending())
    with nd.profile() as p:
        result = np.sqrt(a * a + 1)
    assert not p.events and len(nd.explain(result.data).kernels) == 1
    assert "array([" in repr(result) and "array([" in result._repr_html_()


EINOPS = {
    "rearrange": lambda e, x: e.rearrange(x, "(a b) c -> b (c a)", a=4),
    "rearrange a list": lambda e, x: e.rearrange([x, x + 1], "n a b -> a (n b)"),
    "reduce": lambda e, x: e.reduce(x, "(a b) c -> a c", "mean", a=4),
    "repeat": lambda e, x: e.repeat(x, "a b -> a (2 b) 3"),
    "einsum": lambda e, x: e.einsum(x, x, "a b, a c -> b c"),
    "pack": lambda e, x: e.pack([x, x[:, 0]], "a *")[0],
    "unpack": lambda e, x: e.unpack(x, [(228,), (6, 10)], "a *")[1],
}


@pytest.mark.parametrize("name", EINOPS)
def test_einops(name, pending, values):
    einops = importorskip("einops")
    got = EINOPS[name](einops, pending())
    assert type(got) is nd.NDArray
    same(got, EINOPS[name](einops, values))


def test_pytorch_shares_memory_both_ways(pending, values):
    torch = importorskip("torch")
    x = pending()
    waiting = x + 1
    tensor = torch.from_dlpack(x)
    later = x + 2
    tensor.zero_()
    assert not x.any()
    same(waiting, values + 1)
    same(later, values + 2)

    back = nd.from_dlpack(tensor)
    before = back + 1
    tensor += 5
    assert back[0, 0] == 5 and before[0, 0] == 1


def test_pytorch_gets_a_copy_of_negative_strides(pending, values):
    torch = importorskip("torch")
    same(torch.from_dlpack(pending()[::-1]), values[::-1])
    with pytest.raises(BufferError, match="negative strides"):
        pending()[::-1].__dlpack__(copy=False)


# JAX warns at every fork once it has started, which would be in other tests.
@pytest.mark.slow
@pytest.mark.skipif(not find_spec("jax"), reason="needs JAX")
def test_jax():
    isolated.run("""
        import jax.numpy as jnp, numpy as np, ndx as nd
        x = nd.array(np.arange(100_000, dtype=np.float32)) * 2
        theirs = jnp.from_dlpack(x)
        assert theirs.unsafe_buffer_pointer() == x.ctypes.data and theirs[-1] == 199_998
        assert (jnp.from_dlpack(x + 1) == theirs + 1).all()
        back = nd.from_dlpack(result := theirs + 3)
        assert back.ctypes.data == result.unsafe_buffer_pointer() and (back == x + 3).all()
    """, JAX_PLATFORMS="cpu")  # fmt: skip


# SciPy reads the setting when it is imported.
@pytest.mark.slow
@pytest.mark.skipif(not find_spec("sklearn"), reason="needs scikit-learn")
def test_scipy_and_scikit_learn_compute_with_ndx():
    isolated.run("""
        import numpy as np, ndx as nd, sklearn
        from scipy import fft, special, stats
        from sklearn import decomposition, discriminant_analysis, linear_model, metrics
        from sklearn import preprocessing
        sklearn.set_config(array_api_dispatch=True)
        values = np.random.default_rng(0).random((8192, 10))
        CASES = {
            "softmax": lambda x: special.softmax(x, axis=1),
            "logsumexp": lambda x: special.logsumexp(x, axis=1),
            "zscore": lambda x: stats.zscore(x),
            "skew": lambda x: stats.skew(x),
            "rfft": lambda x: fft.rfft(x),
            "PCA": lambda x: decomposition.PCA(3, svd_solver="full").fit_transform(x),
            "scaler": lambda x: preprocessing.MinMaxScaler().fit_transform(x),
            "Ridge": lambda x: linear_model.Ridge(solver="svd").fit(x, x[:, 0]).predict(x),
            "LDA": lambda x: (
                discriminant_analysis.LinearDiscriminantAnalysis().fit(x, x[:, 0] > 2).transform(x)
            ),
            "r2": lambda x: metrics.r2_score(x, x * x, multioutput="raw_values"),
        }
        for name, case in CASES.items():
            with nd.profile() as p:
                got = case(nd.array(values) * 2 + 1)
                assert type(got) is nd.NDArray, name
                np.testing.assert_allclose(got, case(values * 2 + 1), 1e-8, 1e-10, err_msg=name)
            assert p.kernels + p.fallbacks > 1, name
    """, SCIPY_ARRAY_API="1")  # fmt: skip
