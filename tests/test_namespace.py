"""Every public name of NumPy's exists, looks like NumPy's, and gives NDArrays."""

import inspect
import io
import pickle
import subprocess
import sys
import warnings
from importlib import import_module
from operator import attrgetter
from types import ModuleType

import numpy as np
import pytest

import ndx as nd
from ndx import settings
from tests.differential import SMALL, assert_same, cases, check, outcome
from tools import coverage_page, stubs

SUBMODULES = """linalg fft random char ctypeslib dtypes exceptions lib lib.array_utils lib.format
    lib.mixins lib.npyio lib.recfunctions lib.scimath lib.stride_tricks ma polynomial
    polynomial.chebyshev polynomial.polynomial rec strings testing typing"""
N = 3_003


def public_names(module):
    return getattr(module, "__all__", None) or [name for name in dir(module) if name[0] != "_"]


def signature(function):
    try:
        return [
            (p.name, p.kind, repr(p.default))
            for p in inspect.signature(function).parameters.values()
        ]
    except (TypeError, ValueError):
        return None


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("path", ["", *(f".{name}" for name in SUBMODULES.split())])
def test_every_name_with_its_signature_and_documentation(path):
    ours, numpys = import_module(f"ndx{path}"), import_module(f"numpy{path}")
    assert set(public_names(numpys)) - {"__version__"} <= set(dir(ours)) & set(ours.__all__)
    for name in set(public_names(numpys)) - {"__version__", "ndarray", "f2py"}:
        got, want = getattr(ours, name), getattr(numpys, name)
        if got is want or isinstance(want, ModuleType):
            continue
        # Importing `scipy.special` adds this section to the docstring of NumPy's own `sinc`.
        rewritten = "**Array API Standard Support**" in str(want.__doc__)
        if not rewritten and name not in ("amax", "amin", "ranf", "sample"):
            assert inspect.getdoc(got) == inspect.getdoc(want), name
        assert pickle.loads(pickle.dumps(got)) == got, name
        if callable(want) and name not in ("ranf", "sample"):
            assert signature(got) == signature(want) or signature(want) is None, name


def test_each_way_of_importing():
    names = {}
    exec("from ndx import *\nfrom ndx.lib.stride_tricks import sliding_window_view", names)
    assert names["sum"] is nd.sum and names["random"] is nd.random and names["pi"] == np.pi
    assert names["sliding_window_view"] is attrgetter("lib.stride_tricks.sliding_window_view")(nd)
    assert import_module("ndx.emath") is nd.emath
    for missing in "ndx.nothing", "ndx.lib.nothing", "ndx.lib._npyio_impl":
        with pytest.raises(ModuleNotFoundError):
            import_module(missing)


def test_a_missing_name_has_numpys_advice():
    with pytest.raises(AttributeError, match="module 'ndx' has no attribute 'nothing'"):
        nd.nothing  # noqa: B018
    with pytest.raises(AttributeError, match=r"Use `np.nan` instead"):
        nd.NaN  # noqa: B018


def test_a_new_process_imports_little_and_unpickles_functions():
    functions = [nd.sort, nd.concat, nd.linalg.inv, nd.ma.array, nd.lib.stride_tricks.as_strided]
    script = """import pickle, sys, ndx
print({"numba", "llvmlite", "numpy.random", "numpy.ma", "numpy.fft"} & set(sys.modules))
print(*(function.__name__ for function in pickle.load(sys.stdin.buffer)))"""
    run = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(functions), capture_output=True
    )
    assert run.stdout.decode().splitlines() == ["set()", "sort concatenate inv array as_strided"]


def test_numpys_own_functions_reach_ndxs():
    x = nd.arange(5.0)
    assert {type(np.sort(x)), type(np.linalg.norm(x, keepdims=True))} == {nd.NDArray}
    assert type(np.ones(2, like=x)) is type(nd.arange(2, like=x)) is nd.NDArray


class Duck:
    def __array_function__(self, function, types, args, kwargs):
        return function


@cases("""
    sort(duck)
    shape(duck)
    reshape(duck, 3)
    clip(x, duck, 1)
    concatenate([x, duck])
    block([[x], [duck]])
    isclose(x, duck)
    outer(x, duck)
    copyto(x, duck)
    result_type(x, duck)
    zeros_like(duck)
    linalg.norm(duck)
    fft.fft(duck)
    linspace(duck, 1)
    zeros(3, like=duck)
    full(3, 1, like=duck)
    array([1], like=duck)
    arange(3, like=duck)
    identity(3, like=duck)
""")
def test_another_librarys_array_is_handed_numpys_function(source):
    for x in nd.ones(3), nd.ones(50_000):
        assert eval(f"nd.{source}", {"nd": nd, "duck": Duck(), "x": x}) is attrgetter(
            source.partition("(")[0]
        )(np)


def arrays_in(result):
    if isinstance(result, tuple | list):
        return [array for each in result for array in arrays_in(each)]
    return [result] if type(result) in (np.ndarray, nd.NDArray) else []


@cases("""
    xp.sort(F8, 0), xp.argsort(i4, kind="stable"), xp.unique(i4, True, True), xp.unique_all(u1)
    xp.nonzero(mask), xp.where(Mask), xp.argwhere(Mask), xp.isin(i4, [1, 2]), xp.digitize(f8, [3])
    xp.split(F8, [1]), xp.unstack(cube), xp.flip(F8), xp.moveaxis(cube, 0, 2), xp.rot90(F8)
    xp.broadcast_to(f8, (2, n)), xp.broadcast_arrays(f8[:, None], f4[:2]), xp.diagonal(cube)
    tricks = xp.lib.stride_tricks; tricks.sliding_window_view(f8, 3), tricks.as_strided(f8, [n - 1])
    xp.dot(F8, F8[:3]), F8 @ F8[:60].T, F8.dot(F8[:200].T), xp.einsum("ij,j->ji", F8, f8[:3])
    xp.matmul(F4, F4[:200].T), xp.dot(F8, F4[:200].T), xp.dot(F8, F8[:200].T), xp.kron(f8, [1, 2])
    xp.convolve(f8, [1, 2]), xp.interp(f8, [0, 99], [0, 1]), xp.histogram(f8), xp.median(F8, 1)
    xp.linalg.svd(F8, False), xp.linalg.qr(F8), xp.linalg.lstsq(F8, F8[:, 0]), xp.linalg.pinv(F8)
    xp.fft.fft(f8), xp.fft.irfft(c16), xp.fft.fft2(F8), xp.fft.fftshift(f8), xp.fft.fftfreq(n)
    xp.arange(n), xp.linspace(0, 1, n, retstep=True), xp.logspace(0, 1, n), xp.hanning(n)
    xp.indices((n, 2)), xp.fromfunction(xp.add, (n, 2)), xp.fromiter(range(n), int), xp.eye(40)
    xp.r_[f8, 0, 1:4], xp.c_[f8, i4], xp.r_["0,2", f8, f8], xp.mgrid[:n, 0:1:3j], xp.ogrid[:n, :2]
    F8[xp.ix_(picks % 2, [0, 2])], F8[xp.s_[1:, ::2]], xp.triu_indices(50), xp.expand_dims(f8, 0)
    xp.vectorize(divmod)(i4, 3), xp.vectorize(xp.sum, signature="(n)->()")(F8)
    xp.vectorize(otypes="f")(abs)(i1), xp.frompyfunc(max, 2, 1)(i4, 50).astype(int)
    xp.apply_along_axis(xp.sort, 0, F8), xp.piecewise(f8, [mask], [xp.negative, 1])
    xp.insert(f8, 1, 0), xp.delete(F8, 0, 1), xp.choose(mask, [f8, 0]), xp.block([[F8], [F8]])
    xp.polyfit(f8, f4, 1), xp.polynomial.polynomial.polyval(f8, [1, 2]), xp.emath.sqrt(-f8)
    xp.strings.upper(xp.array(["a"])), xp.char.add(["a"], "b"), xp.ma.filled(f8)
    y = f8 + 1; xp.put(f8, [0], 9); xp.place(f8, mask, [1]); xp.fill_diagonal(F8, 0); f8, F8, y
    y = F8 + 1; xp.put_along_axis(F8, U1 % 3, 0, 1); F8, y
    y = f8 + 1; xp.median(f8, overwrite_input=True); f8, y
    y = f8 + 1; [x.fill(2) for x in xp.nditer(f8[:5], op_flags=["readwrite"])]; f8, y
    y = f8 + 1; xp.ma.masked_less(f8, 3, copy=False)[-1] = 0; xp.asmatrix(f8)[0, 1] = 5; f8, y
    file = io.BytesIO(); xp.save(file, F8 + 1); file.seek(0); xp.load(file)
    f = io.BytesIO(); xp.savez(f, f8, b=I4); f.seek(0); z = xp.load(f); z["b"], [*z.values()]
    f = io.StringIO(); xp.savetxt(f, F8 / 3); f.seek(0); xp.loadtxt(f), xp.genfromtxt(["1 2"])
""")
def test_results_are_ndarrays_and_large_ones_are_private(source, monkeypatch):
    monkeypatch.setattr(settings, "small", min(settings.small, 800))
    check(source, SMALL, io=io)
    with warnings.catch_warnings(action="ignore"):
        got = outcome(source, nd, N, True, {"io": io})
        for array in arrays_in(got):
            assert type(array) is nd.NDArray
            if array.size >= 800 and array.flags.forc and "ma." not in source:
                assert array._node is not None and array._node.storage.pin() is None
        assert_same(got, outcome(source, np, N, False, {"io": io}))


def test_classes_and_scalar_types_are_numpys():
    x = nd.arange(3.0)
    assert (
        nd.uint8 is np.uint8
        and nd.dtype is np.dtype
        and nd.linalg.LinAlgError is np.linalg.LinAlgError
    )
    assert_same(nd.uint8(x + 1), np.array([1, 2, 3], "u1"))
    assert isinstance(nd.nditer(x), nd.nditer) and isinstance(np.vectorize(abs), nd.vectorize)
    assert not isinstance(x, nd.nditer)
    assert nd.broadcast(x, x[:, None]).shape == (3, 3)
    assert list(nd.ndenumerate(x)) == [((0,), 0), ((1,), 1), ((2,), 2)]
    assert nd.polynomial.Polynomial.fit(x, 2 * x, 1)(4.0) == pytest.approx(8)


def test_testing_judges_ndarrays():
    nd.testing.assert_equal({"x": nd.arange(3)}, {"x": [0, 1, 2]})
    with pytest.raises(AssertionError, match="Mismatched elements: 1 / 3"):
        nd.testing.assert_allclose(nd.arange(3.0), nd.array([0, 1, 3]))


def test_memmap_writes_to_its_file(tmp_path):
    path = tmp_path / "x.npy"
    nd.save(path, nd.zeros(4))
    mapped = nd.load(path, mmap_mode="r+")
    mapped[:] = nd.arange(4)
    mapped.flush()
    assert nd.load(path).tolist() == [0, 1, 2, 3]


@cases("""
    array([1], device=device)
    asarray(np.ones(2), device=device)
    zeros(2, device=device)
    empty((2, 2), device=device)
    full(2, 1.5, device=device)
    ones_like(nd.arange(2), device=device)
    full_like([1, 2], 3, device=device)
    arange(2, device=device)
    linspace(0, 1, device=device)
    identity(2, device=device)
    logspace(0, 1, device=device)
    hanning(4, device=device)
    fromiter([1], int, device=device)
    fft.fftfreq(4, device=device)
""")
def test_creation_takes_a_device(source, device):
    for default in "cpu", device:
        with nd.default_device(default):
            for asked in "cpu", device:
                assert eval(f"nd.{source}", {"nd": nd, "np": np, "device": asked}).device == asked
    assert eval(f"nd.{source}", {"nd": nd, "np": np, "device": None}).device == device
    with pytest.raises(ValueError, match="Device not understood"):
        eval(f"nd.{source}", {"nd": nd, "np": np, "device": "tpu"})


def test_the_coverage_page_is_current():
    written, current = coverage_page.PAGE.read_text(), coverage_page.page()
    # The last section lists whatever the installed version of NumPy has.
    last = f"## {coverage_page.NUMPY[0]}"
    assert written.partition(last)[0] == current.partition(last)[0], (
        "run python -m tools.coverage_page"
    )


def test_the_stubs_are_current():
    assert set(dir(nd)) - set(np.__all__) <= stubs.own_names(), "add it to ndx/_own.pyi"
    for file, current in stubs.stubs().items():
        if (written := file.read_text()).startswith(stubs.HEADER):  # from this version of NumPy
            assert written == current, "run python -m tools.stubs"
