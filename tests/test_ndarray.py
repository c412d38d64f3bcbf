"""NDArray's methods and attributes are NumPy's, whether it is small, stored or pending."""

import inspect
import io
import pickle
import pickletools
import sys
import warnings

import numpy as np
import pytest

import ndx as nd
from tests.differential import LARGE, SMALL, cases, check_everywhere

ATTRIBUTES = """
    F4.shape, F4.ndim, F4.size, F4.strides, F4.itemsize, F4.nbytes, F4.dtype, len(F4)
    F8.T, cube.mT, f8.T
    f8.mT  # raises
    len(xp.array(1))  # raises
    f8.real is f8, f8.imag, f8.imag.flags.writeable, c8.real, c8.imag, c8.imag.base is c8
    before = c8 + 0; c8.real = 2; c8.imag = f8; before, c8
    f8.imag = 0  # raises
    f8.base, f8[1:].base is f8, f8[1:][::2].base is f8, F8.T.base is F8, f8[picks].base
    f8.view("i8").base is f8, xp.reshape(F8, -1).base is F8, (f8 + 1).base, f8.copy().base
    before = F8 + 1; F8.shape = 3, -1; before, F8, F8 + 1, F8.base, F8.flags.owndata
    view = F8[1:]; F8.shape = -1; before = view + 1; F8[3] = 0; view, before
    f8.shape = 2, 2  # raises
    F8.T.shape = -1  # raises
    before = f8 + 1; f8.dtype = "i4"; after = f8 + 1; f8[:] = 1; before, after, f8
    f8.dtype = [("a", "i4"), ("b", "i4")]; f8[0]["a"] = 5; f8["a"]
    f8.size = 3  # raises
    f8.name = "x"  # raises
    hash(f8)  # raises
    f8.data.shape, f8.data.format, f8.data.readonly, F8.T.data.strides
    before = f8 + 1; f8.data[0] = -1.0; before, f8
    f8.ctypes.data == f8.__array_interface__["data"][0], F8.ctypes.shape[1]
    f8.device == "cpu", f8.to_device("cpu") is f8
    f8.to_device("tpu")  # raises
"""
FLAGS = """
    repr(F8.flags), repr(F8.T.flags), repr((F8.T + 1).flags), repr(f8[::2].flags)
    [F8.flags[key] for key in "C F O W A B CA FA FNC FORC X OWNDATA F_CONTIGUOUS".split()]
    flags = (F8.T + 1).flags; flags.forc, flags.fnc, flags.carray, flags.behaved, flags.num
    f8.flags == (f8 + 1).flags, f8.flags == F8.flags
    f8.flags["Z"]  # raises
    f8.flags.owndata = False  # raises
    f8.setflags(write=False); f8.flags.writeable, f8[1:].flags.writeable, (+f8).flags.writeable
    f8.flags["W"] = False; np.asarray(f8).flags.writeable, f8.copy().flags.writeable
    f8.setflags(write=False); f8.setflags(write=True); f8[0] = 0; f8
    f8.setflags(write=False); f8[1:].setflags(write=True)  # raises
    view = f8[1:]; view.flags.writeable = False; f8 += 1; view, f8.flags.writeable
    f8.setflags(write=False); f8[:] = 0  # raises
    f8.setflags(write=False); f8[mask] = 0  # raises
    f8.setflags(write=False); f8[:] = f8  # raises
    f8.setflags(write=False); f8.fill(0)  # raises
    f8.setflags(write=False); f8.sort()  # raises
    f8.setflags(write=False); xp.cumsum(i8, out=f8)  # raises
    f8.setflags(write=False); f8.flat[0] = 1  # raises
"""
METHODS = """
    F8.all(), F8.any(0), F8.argmax(1), F8.argmin(), F8.max(0), F8.min(), F8.sum(1), I1.prod(1)
    F8.mean(0), F8.var(1), F8.std(), I4.cumsum(0), I4.cumprod(1), F8.trace(), F8.diagonal()
    F8.argsort(0, kind="stable"), f8[f8.argpartition(3)][3], f8.nonzero(), f8.searchsorted(0)
    before = f8 + 1; f8[::-1].sort(), before, f8
    before = f8 + 1; f8.partition(2), before, f8[2]
    f8.astype("i2"), i4.astype(bool), f8.astype(">f4"), c8.astype("f8"), i1[:9].astype(str)
    f8.astype("f8", copy=False) is f8, F8.astype("f8", "C", copy=False) is F8
    F8.astype("f8", "F", copy=False), F8.T.astype("f4", "A"), f8.astype(np.dtypes.Int8DType)
    f8.astype("i4", casting="safe")  # raises
    i4.byteswap(), c8.byteswap().view("u8")
    before = i4 + 1; i4.byteswap(inplace=True) is i4, before, i4
    (i8 % 2).choose([f8, -1]), f8.compress(mask), F8.compress([True, False, True], axis=1)
    f8.clip(3, 50), f8.clip(max=i4[::-1]), u1.clip(-1, 300), i1.clip(2.5), f8.clip()
    before = f8 + 1; f8.clip(3, 5, out=f8) is f8, before, f8
    c8.conj(), c8.conjugate(), f8.conj() is f8, b1.conj()
    F8.T.copy(), F8.T.copy("K"), F8.copy("F"), F8.T.copy("A"), copy.copy(F8.T), copy.deepcopy(F8.T)
    F8.copy("Z")  # raises
    x = xp.array([[1], [2, 3]], object); y = copy.deepcopy(x); y[0].append(0); x[0], y[0]
    F8.dot([1, 2, 3]), F8.T.dot(F8), f8.dot(f8), F8.T @ F8, [1, 2, 3] @ F8.T
    before = F8 + 1; alias = F8; F8 @= xp.eye(3) * 2; alias is F8, before, F8
    before = i4 + 1; i4.fill(2.5), before, i4
    u1.fill(256)  # raises
    f8.fill([1, 2])  # raises
    F8.flatten(), F8.flatten("F"), F8.T.ravel(), F8.T.ravel("K").base is F8
    c16.getfield("f8", 8), c16.getfield("f8").base is c16
    before = c16 + 1; c16.setfield(0, "f8", 8); before, c16
    f4.item(3), I4.item(1, 2), I4.item((1, 2)), c8[:1].item(), I1[:2].tolist(), F2.tobytes("F")
    f8.item()  # raises
    before = f8 + 1; f8.put([0, -1], [5, 6]); f8.put(picks + n, i4, mode="clip"); before, f8
    f8.put([n], 1)  # raises
    F8.repeat(2, axis=1), f8.repeat(i8 % 2), F8[None].squeeze(), cube.swapaxes(0, 2)
    F8.reshape(3, -1), F8.reshape((-1,), order="F"), F8.reshape(-1, copy=True).base is F8
    F8.T.reshape(-1, copy=False)  # raises
    cube.transpose(1, 0, 2), cube.transpose((2, 0, 1)), cube.transpose(xp.array([0, 2, 1]))
    (f8 / 7).round(2), (f4 / 2).round(), i4.round(-1), (c16 / 3).round(decimals=1), b1.round()
    out = xp.zeros(n); (f8 / 7).round(1, out) is out, out
    f8.take(picks), F8.take([2, 0], axis=1), F8.take(4), f8.take(picks * 3, mode="wrap")
    f8.take(picks + n)  # raises
    f8.view("u1"), f8.view(np.int64), F8.view(), f8.view(dtype="i4"), f8.view(xp.ndarray)
    before = f8 + 1; f8.view("i8")[:] = 0; before, f8
    view = c16.view("f8,f8"); cell = view[0]; before = c16 + 1; cell["f0"] = 0; before, c16
    view = F8.view(np.matrix); before = F8 + 1; view[0] = 0; type(view), before, F8
    F8.T.view("u1")  # raises
"""
RESIZING = """
    before = f8 + 1; f8.resize(n + 5); before, f8, f8 + 1, f8.flags.owndata
    F8.resize((2, 2)); F8
    x = xp.array(F8, order="F"); x.resize(n, 2); x
    view = F8[0]; F8.resize(3, len(F8)); F8[0, 0] = -1; F8, view
    view = f8[1:]; f8.resize(3)  # raises
    f8[1:].resize(3)  # raises
    f8[::2].resize(3)  # raises
    alias = f8; f8.resize(3, refcheck=False); alias
    f8.resize(-1)  # raises
"""
FLAT = """
    F8.T.flat[1], F8.T.flat[2:5], F8.flat[[0, -1]], f8.flat[mask], f8.flat[picks], len(F8.flat)
    flat = F8.T.flat; next(flat), next(flat), flat.index, flat.coords, flat.base.shape
    list(F8[:2].T.flat), F8.T.flat.copy(), xp.array(F8.T.flat), np.asarray(F8.flat), F8.flat == 2
    isinstance(F8.flat, xp.flatiter), F8.flat.base is F8, xp.add(F8.flat, 1), xp.sum(F8.flat)
    before = F8 + 1; F8.flat[::4] = -1; F8.T.flat[xp.array([1, 2])] = f8[:2]; before, F8
    flat = F8.flat; before = F8 + 1; flat[0] = -1; before, F8
    before = F8 + 1; F8.flat = [1, 2]; before, F8
    F8.flat[F8.size]  # raises
"""
PYTHON = """
    repr(F8), str(F8), repr(i1), repr(f8[:0]), repr(xp.array(1.5)), f"{f4}", f"{f4!r:.20}"
    f"{xp.array(2.5):.3f}", f"{xp.array(n):>9d}", "%.1f %d" % (xp.array(2.5), xp.array(n))
    f"{f8:.2f}"  # raises
    bool(f8[:1]), int(xp.array(2.9)), float(xp.array(n)), complex(xp.array(1j)), [4, 5][xp.array(1)]
    bool(f8)  # raises
    bool(f8[:0])  # raises
    int(f8)  # raises
    operator.index(xp.array(1.0))  # raises
    round(xp.array(2.5) + 0), round(xp.array(2.567) * 2, 1)
    round(f8)  # raises
    list(f8[:3]), list(F8[:2]), list(reversed(f8[:3])), sum(i1[:3]), max(f8[:5])
    first, *_ = F8[:3]; before = F8 + 1; first[:] = 0; before, F8
    iter(xp.array(1))  # raises
    3 in f8, 0 in f8, [1, 2, 3] in F8, "a" in f8, None in f8
    bytes(i2), bytes(I2.T)
    del f8[0]  # raises
    pow(i8, 2), pow(2, i8 % 5), pow(i8, 2, None), divmod(i8, 7), divmod(100, f4)
    pow(i8, 2, 5)  # raises
    f8 == None, f8 != "a", i1 == [1], f8[:3] == (1, 2, 0), xp.array(["a", "b"]) == "a"
    f8 < None  # raises
    f8 + "a"  # raises
    isinstance(f8, xp.ndarray), isinstance(f8, np.ndarray), issubclass(type(f8), xp.ndarray)
    isinstance(f8[0], xp.ndarray), isinstance(np.ma.ones(1), xp.ndarray), type(f8) is xp.ndarray
    x = xp.ndarray((n, 2), "f4", order="F"); x[...] = 1; x, x.flags.owndata, x + 1
    xp.ndarray(shape=2, dtype="u1", buffer=b"abc", offset=1), xp.ndarray(0)
    x = xp.ndarray(n, "i8", f8); before = f8 + 1; x[:] = 0; before, f8
    xp.uint8(f8), xp.float32(i4), xp.bool(f8)
    f8.__array_wrap__(np.ones(2, "i1")), f8.__array_wrap__(np.array(2), None, True)
    np.array(f8, "f4"), np.asarray(F8.T), f8.__array__("i1"), np.array([f8, i1])
    f8.__array__("i1", copy=False)  # raises
    box = xp.empty(2, object); box[0] = f8; before = f8 + 1; box[0][:] = 0; box[0] is f8, before
    box = xp.empty(1, object); box[0] = f8[:2]; before = f8 + 1; box[0][:] = 0; before, f8
    box = xp.array([f8, f8[:2]], object); before = f8 + 1; box[0][:] = 0; before, f8
"""
PICKLES = """
    [pickle.loads(pickle.dumps(F8.T + 1, protocol)) for protocol in range(2, 6)]
    [pickle.loads(pickle.dumps(i1[::-3], protocol)) for protocol in range(6)]
    [pickle.loads(pickle.dumps(x)) for x in (xp.array(n), f8[:0], xp.array(["a", None]))]
    x, y = pickle.loads(pickle.dumps((f8, f8))); x is y
    x, y = pickle.loads(pickle.dumps((f8, np.asarray(f8)[:]))); z = x + 1; y[:] = 0; x, z
    x = pickle.loads(pickle.dumps(f8, 5)); before = x + 1; x[1:] = 0; before, x
    x = pickle.loads(f8.dumps()); before = x + 1; x[1:] = 0; before, x
    out = []; data = pickle.dumps(f8, 5, buffer_callback=out.append); len(data) < 300, len(out)
    x = xp.empty(1, object); x[0] = x; x = pickle.loads(pickle.dumps(x)); x[0] is x
"""
SUBCLASSES_AS_OPERANDS = """
    m = np.ma.array(np.arange(n), mask=np.asarray(mask)); f8 + m, m * f8, f8 / m, m / f8, f8 < m
    m = np.ma.array(np.arange(n), mask=np.asarray(mask)); xp.add(f8, m), xp.sqrt(m), xp.sum(m)
    m = np.ma.array(np.arange(n), mask=np.asarray(mask)); f8 += m; m += i8; f8, m
    m = xp.ma.masked_greater(f8, 3); xp.mean(m), xp.max(m), xp.cumsum(m), xp.asanyarray(m) is m
    m = xp.ma.array(f8); before = f8 + 1; m[0] = -1; before, f8
    m = np.ma.array(np.arange(n), mask=np.asarray(mask)); m[mask], m[picks], f8[m], xp.array(m)
    f8 * np.ma.masked, xp.where(mask, f8, np.ma.ones(n))
    m = np.matrix(np.eye(3)); F8 * m, m * F8.T, F8 + m[0], F8 @ m
    F8.view(np.recarray) + F8, F8 - F8.view(np.recarray)
"""


@cases(ATTRIBUTES + FLAGS + METHODS + RESIZING + FLAT + PYTHON + PICKLES + SUBCLASSES_AS_OPERANDS)
def test_as_numpy(source):
    check_everywhere(source + (" # approx" if ".var(" in source else ""))


def test_every_attribute_is_there():
    x = nd.ones((2, 2))
    names = [name for name in dir(np.ndarray) if hasattr(np.ones((2, 2)), name)]
    names = [name for name in names if name[0] != "_" or name[1] == "_"]  # not NumPy's private ones
    assert [name for name in names if not hasattr(x, name) or name not in dir(x)] == []
    public = [name for name in names if name[0] != "_" and getattr(np.ndarray, name).__doc__]
    assert [name for name in public if not getattr(nd.NDArray, name).__doc__] == []
    assert "to_numpy" in dir(x)


@pytest.mark.skipif(np.__version__ < "2.4", reason="NumPy's methods have no signatures")
@pytest.mark.parametrize("name", ["argsort", "astype", "reshape", "resize", "round", "view"])
def test_signatures(name):
    ours, numpys = (inspect.signature(getattr(xp.ones(1), name)) for xp in (nd, np))
    assert ours == numpys


def test_describing_an_array_leaves_it_pending():
    x = nd.array(np.ones((LARGE, 2))).T + 1
    assert (x.flags.f_contiguous, x.flags.owndata, x.base) == (True, True, None)
    assert x.astype(float, "F", copy=False) is x.conj() is x.real is x
    assert sys.getsizeof(x) > x.nbytes > sys.getsizeof(x.real.flags)
    assert x._buffer is None and x._node.args is not None


def test_an_operation_on_0d_arrays_warns_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert nd.array(1.0) / nd.array(0.0) == np.inf
    assert len(caught) == 1


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_large_array_is_unpickled_as_private(protocol):
    x = pickle.loads(pickle.dumps(nd.arange(LARGE) % 5, protocol))
    assert (x + 1)._buffer is None
    assert x.flags.writeable


def test_a_pickle_names_nothing_private_of_ndx():
    opcodes = pickletools.genops(pickle.dumps(nd.ones(LARGE), 2))
    names = {argument for opcode, argument, _ in opcodes if opcode.name == "GLOBAL"}
    assert {name for name in names if name.startswith("ndx")} == {"ndx NDArray"}


def test_out_of_band_buffers_are_shared_as_by_numpy():
    x, buffers = nd.arange(LARGE), []
    y = pickle.loads(pickle.dumps(x, 5, buffer_callback=buffers.append), buffers=buffers)
    before = x + 1, y + 1
    y[0] = -1
    assert (x[0], before[0][0], before[1][0]) == (-1, 1, 1)


def test_a_pickle_keeps_its_device(gpu):
    on_host, on_gpu = (pickle.dumps(nd.arange(4, device=place)) for place in ("cpu", gpu))
    with nd.default_device(gpu):
        assert pickle.loads(on_host).device == "cpu"
    assert pickle.loads(on_gpu).device == gpu
    assert pickle.loads(on_gpu).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("n", [SMALL, LARGE])
def test_files(n, tmp_path):
    x, stream = nd.arange(n) * 2, io.BytesIO()
    x.tofile(tmp_path / "raw")
    x.dump(tmp_path / "pickle")
    x.dump(stream)
    assert stream.getvalue() == (tmp_path / "pickle").read_bytes()
    for loaded in (nd.fromfile(tmp_path / "raw", int), pickle.loads(stream.getvalue())):
        assert type(loaded) is nd.NDArray
        np.testing.assert_array_equal(np.asarray(loaded), np.arange(n) * 2, strict=True)


def tagged(xp):
    """A subclass in the manner of NumPy's guide."""

    class Tagged(xp.ndarray):
        def __new__(cls, values, tag):
            array = xp.asarray(values).view(cls)
            array.tag = tag
            return array

        def __array_finalize__(self, source):
            xp.ndarray.__array_finalize__(self, source)
            self.tag = getattr(source, "tag", None)

        def __getitem__(self, index):
            return xp.ndarray.__getitem__(self, 0 if isinstance(index, str) else index)

        def __rsub__(self, other):
            return "asked first"

    return Tagged


def counting(xp):
    class Counting(xp.ndarray):
        def __new__(cls, shape):
            return xp.ndarray.__new__(cls, shape)

        def __array_ufunc__(self, ufunc, method, *args, **options):
            plain = [x.view(xp.ndarray) if isinstance(x, Counting) else x for x in args]
            result = super().__array_ufunc__(ufunc, method, *plain, **options)
            return result if result is NotImplemented else (result, len(args))

    return Counting


class Yielding:
    __array_ufunc__ = None

    def __radd__(self, other):
        return other


class Duck:
    def __array_ufunc__(self, ufunc, method, *args, **options):
        return ufunc.__name__, method, [each for each in args if each is not self], [*options]


class Convertible:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


@cases("""
    t = tagged(xp)(f8, "m"); (t + f8).tag, (f8 * t).tag, xp.sqrt(t)[1:].tag, t["first"], f8 - t
    t = tagged(xp)(f8, "m"); before = f8 + 1; t += 1; before, f8, t.view(xp.ndarray), t[mask].tag
    t = tagged(xp)(f8, "m"); isinstance(t, xp.ndarray), xp.ndarray.view(t, type=xp.ndarray)
    c = counting(xp)(n); c.fill(1); c + f8, f8 + c, xp.negative(c), xp.add.reduce(c)
    xp.ndarray.sum(f8), xp.ndarray.tolist(np.ones(2)), list(map(xp.ndarray.copy, F8[:2]))
    (f8 + Yielding()) is f8
    f8 += Yielding()  # raises
    xp.add(f8, Yielding())  # raises
    f8 + Duck(), Duck() * f8, xp.add.outer(f8, Duck()), xp.sqrt(f8, out=Duck()), f8 @ Duck()
    xp.add(f8, 1, out=f8, where=Duck())
    f8 + Convertible(np.ones(n)), xp.add(Convertible(np.ones(n)), 1)
    c = Convertible(f8); xp.asarray(c), xp.array(c), xp.sum(c), xp.sqrt(c), i4 + c, xp.stack([c, c])
    c = Convertible(f8); x = xp.asarray(c); before = f8 + 1; x[:] = 0; before, f8
""")
def test_other_classes(source):
    classes = {"Yielding": Yielding, "Duck": Duck, "Convertible": Convertible}
    check_everywhere(source, tagged=tagged, counting=counting, **classes)
