"""Ufunc objects: what they are, their options and their methods."""

import copy
import pickle

import numpy as np
import pytest

import ndx as nd
from tests.differential import JUST_LARGE, SMALL, cases, check, check_everywhere

UFUNCS = sorted(name for name, value in vars(np).items() if type(value) is np.ufunc)


def test_each_stands_for_numpys():
    for name in UFUNCS:
        ours, numpys = getattr(nd, name), getattr(np, name)
        assert ours == numpys and numpys == ours and {numpys: 1}[ours] and ours != len
        assert isinstance(ours, np.ufunc) and isinstance(ours, nd.ufunc)
        assert repr(ours) == repr(numpys)
        for each in "__name__", "__doc__", "nin", "nout", "nargs", "types", "identity", "signature":
            assert getattr(ours, each) == getattr(numpys, each)
        assert pickle.loads(pickle.dumps(ours)) is copy.deepcopy(ours) is ours


OUT = """
    xp.add(f8, 1, i8.view("f8")), xp.add(f8, 1, out=(f4,)) is f4, xp.add(f8, 1, None), f4
    xp.add(f8, 1, out=None), xp.add(f8, 1, out=(None,))
    out = np.zeros(n); xp.add(f8, i4, out) is out, np.add(f8, out, out=out) is out, out
    out = np.ones(n); alias = out; out += f8; out is alias, out
    before = f8 + 1; np.sqrt(np.arange(n) ** 2, out=f8) is f8, before, f8
    out = f8 + 1; before = out * 2; xp.negative(out, out=out) is out, before, out
    xp.add(1, 2, out=f8), xp.add(F8[0], 1, out=F4), xp.less(f8, 3, out=c8)
    xp.add(f8[:-1], 1, out=f8[1:]); xp.multiply(F8, F8[0], out=F8[::-1]); f8, F8
    out = xp.zeros(()); xp.add(1, 2, out=out) is out, out
    xp.add(f8, 1, out=f8.astype(">f8")), xp.add(i8[:9], 1, out=i8[:9].astype(object))
    xp.multiply(i1, 100, out=i8), xp.divide(i4, 3, out=f4), xp.add(f8, 0.5, i2, casting="unsafe")
    xp.power(i8, i8 % 3, out=f8), xp.power(f4, 2, out=f4), xp.power(2, i1 % 5, out=i4)
    quotient, rest = xp.divmod(i8, 7, i4, f8); quotient is i4, rest is f8, i4, f8
    out = np.zeros(n); whole = xp.modf(f8 / 4, out=(None, out))[1]; whole is out, out
    xp.divmod(i8, 7, i4), xp.frexp(f4, out=(f8, None))
    xp.matmul(F8, xp.eye(3), out=F4, casting="unsafe") is F4, F4
    xp.add(f8, 1, out=i8)  # raises
    xp.add(f8, 1, out=f8[1:])  # raises
    xp.add(F8, 1, out=F8[0])  # raises
    xp.add(f8, 1, out=xp.broadcast_to(f8[:1], n))  # raises
    xp.add(f8, 1, f8, out=f8)  # raises
    xp.add(f8, 1, out=(f8, f8))  # raises
    xp.add(f8, 1, (f8,))  # raises
    xp.add(f8, 1, out=[0])  # raises
    xp.divmod(f8, 2, out=f8)  # raises
    xp.power(i8, i8 - 2, out=i8)  # raises
"""
WHERE = """
    xp.divide(1, odd, out=f8, where=odd != 0), xp.negative(F8, out=F4, where=[True, False, True])
    xp.add(f8, 1, out=f8, where=False), xp.add(i4, 1, out=i4, where=xp.array(True))
    xp.add(F8[0], 1, out=F4, where=Mask), xp.add(1, 2, out=f8, where=np.asarray(mask))
    xp.add(f8, 0.5, out=i8, where=mask, casting="unsafe"), xp.logical_not(b1, out=b1, where=b1)
    xp.add(i1, i1, out=i8, where=mask, dtype="i2"), xp.add(f8[::-1], 1, out=f8, where=mask)
    xp.power(i8, i8 % 5 - 2, out=i8, where=i8 % 5 > 1), xp.add(f8, 1, out=None, where=mask)[mask]
    xp.divmod(i8, 3, out=(i8, i4), where=mask)
    xp.add(f8, 1, out=f8, where=i1)  # raises
    xp.add(f8, 1, out=f8, where=mask[None])  # raises
    xp.add(f8, 1, out=i8, where=mask)  # raises
"""
TYPES = """
    xp.add(u1, 300, dtype="i2"), xp.add(b1, b1, dtype="i1"), xp.divide(i4, 3, dtype="f4")
    xp.add(f8, 0.1, dtype="f4"), xp.sqrt(i1, dtype=float), xp.power(i1, -1, dtype="f4")
    xp.add(f8, 2.5, dtype="i1", casting="unsafe"), xp.negative(u1, dtype="i2")
    xp.less(f8, 3, dtype=bool), xp.add(i4, 1, dtype=np.dtypes.Float32DType)
    xp.add(i4, 1, signature="dd->d"), xp.add(i4, i1, signature=(None, None, "f8"))
    xp.add(f4, 2, casting="no"), xp.add(f8, 2.0, casting="equiv"), xp.add(f4, i2, casting="safe")
    xp.add(f8, 1, subok=False), xp.add(i1[:9], 1, dtype=object)
    xp.add(f8, 1, dtype="i8")  # raises
    xp.add(f8, f4, casting="no")  # raises
    xp.add(u1, 3, casting="equiv")  # raises
    xp.add(f8, 1, dtype="f4", casting="safe")  # raises
    xp.add(f8, 1, casting="any")  # raises
    xp.less(f8, 3, dtype="f8")  # raises
    xp.add(f8, 1, dtype=">f8")  # raises
    xp.add(i8, 300, dtype="i1")  # raises
    [xp.add(F8.T, 1, order=order) for order in ("C", "F", "K", "A", "c", None)]
    xp.add(F8, 1, order="Z")  # raises
    xp.add(f8)  # raises
    xp.add(f8, f8, f8, f8)  # raises
    xp.sqrt()  # raises
    xp.add(f8, 1, axis=0)  # raises
    xp.add(x1=f8, x2=1)  # raises
"""
METHODS = """
    xp.add.reduce(I1), xp.add.reduce(I1, 1, "i1"), xp.add.reduce(I4, None), xp.add.reduce(array=i1)
    xp.maximum.reduce(cube, (0, 2), keepdims=True), xp.fmin.reduce(Gaps, axis=-1)
    xp.minimum.reduce(F8, 1, where=Mask, initial=50), xp.add.reduce(I4, initial=None)
    xp.logical_or.reduce(I1 - 1), xp.logical_xor.reduce(B1), xp.bitwise_or.reduce(U1, 1)
    xp.subtract.reduce(I8), xp.multiply.reduce(I1, 1, initial=2), xp.add.reduce([f8, f8])
    out = xp.zeros(3, "i8"); xp.add.reduce(I8, out=out) is out, np.add.reduce(I8, out=(out,)), out
    xp.add.reduce(xp.array(2)), xp.add.reduce(F8[:0]), xp.logical_and.reduce([b1, mask])
    xp.maximum.reduce(F8[:0])  # raises
    xp.maximum.reduce(F8, where=Mask)  # raises
    xp.subtract.reduce(F8, None)  # raises
    xp.add.reduce(F8, 0, axis=0)  # raises
    xp.add.reduce(F8, keepdims=None)  # raises
    xp.sqrt.reduce(f8)  # raises
    xp.add.accumulate(I1), xp.add.accumulate(I1, 1, "i1"), xp.multiply.accumulate(I4, axis=-1)
    xp.maximum.accumulate(odd), xp.subtract.accumulate(i8), xp.logical_or.accumulate(B1, 1)
    before = i8 + 1; xp.add.accumulate(i8, out=i8) is i8, before, i8
    xp.add.accumulate(F8, axis=None)  # raises
    xp.add.accumulate(xp.array(1))  # raises
    xp.add.reduceat(i4, [0, 3, 2]), xp.maximum.reduceat(F8, xp.array([0, 2]), axis=1)
    xp.add.reduceat(i4, [n])  # raises
    xp.subtract.outer(i1, u1[:2]), xp.less.outer(f8[:2], I4.T), xp.add.outer(i1, [1, 2])
    xp.add.outer(i1, 2), xp.add.outer(xp.array(2), i1), xp.add.outer(i1, i1[:2], dtype="f4")
    out = xp.zeros((n, 2)); xp.multiply.outer(i1, f4[:2], out=out) is out, out
    xp.sqrt.outer(f8, f8)  # raises
    before = i4 + 1; xp.add.at(i4, picks, 1), xp.negative.at(i4, [0, 0, 1]), before, i4
    xp.maximum.at(F8, (picks % 2, 1), f8 * 2); np.multiply.at(f8, mask, 2); F8, f8
    out = np.zeros(n); xp.add.at(out, picks, f8); out
    xp.add.at(f8, picks + n, 1)  # raises
"""
OTHER_OPERANDS = """
    xp.add(1, 2), xp.sqrt(np.float32(4)), xp.add([1], (2,)), xp.negative(range(3)), xp.modf(1.5)
    xp.add(np.array(1), 2), xp.add(xp.array(1), 2), xp.divmod(xp.array(7), 2), -xp.array(1)
    np.add(f8, np.arange(n)), np.arange(n) - f8, np.float32(2) * f2, np.arange(n) < i1
    xp.add(xp.array(["a"]), "b"), xp.isnat(i8.astype("M8[s]")), i8.astype("m8[s]") * 2
    xp.array(2, object) + 1, xp.array([2**70]) * 2, f8.astype("g") + 1
    xp.frompyfunc(divmod, 2, 2)(i8[:5], 2), xp.vecdot(F8, F8), xp.matmul(f8, f8)
"""


@cases(OUT + WHERE + TYPES + METHODS + OTHER_OPERANDS)
def test_as_numpy(source):
    check_everywhere(source)


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4", "f8", "c16"])
def test_the_powers_that_numpy_takes_by_other_ufuncs(dtype):
    """They differ from `pow` at zeros and infinities, and the operator's from the ufunc's."""
    x = f"x = (i1 % 5 if '{dtype}' == 'i1' else odd).astype('{dtype}')"
    for exponent in ["2", "-1", "0.5", "1", "np.float32(0.5)", "xp.array(0.5)", "np.float64(2)"]:
        for use in [f"x ** {exponent}", f"xp.power(x, {exponent})", f"x **= {exponent}; x"]:
            for n in (SMALL, JUST_LARGE):
                check(f"{x}; {use}  # may raise", n)


def test_a_shape_error_names_the_ufunc_and_both_shapes():
    for n in (SMALL, JUST_LARGE):
        x, y = nd.ones((n, 3)), nd.ones(n)
        for attempt in (nd.add, np.add, lambda x, y: x + y, lambda x, y: nd.add(x, y, out=x)):
            with pytest.raises(ValueError, match=rf"add: .*shapes \({n}, 3\) and \({n},\)"):
                attempt(x, y)


@cases("""
    np.add(x, 1) * 2
    nd.add(x * 2, x, out=y)
    nd.multiply(x + 1, 2, out=y, where=x > 3)
    nd.add(x, 1, dtype="f4", casting="unsafe", order="F") * 2
    nd.add.reduce(x * x)
    x ** 2 + x ** 0.5
""")
def test_options_keep_an_expression_in_one_kernel(source, compiled):
    names = {"nd": nd, "np": np, "x": nd.array(np.arange(9.0)), "y": nd.array(np.zeros(9))}
    with nd.profile() as p:
        nd.evaluate(eval(source, names))
    assert (p.kernels, p.fallbacks) == (1, 0)
