"""Functions of each element that are not ufuncs, in the very steps that NumPy takes."""

import math
from typing import Any

import numpy as np

from ndx.arrays import bridge
from ndx.arrays.dispatch import SCALARS
from ndx.arrays.indexing import gather
from ndx.arrays.ndarray import as_operand, untracked
from ndx.arrays.ufuncs import where
from ndx.arrays.writes import assign, assign_where
from ndx.routines.composing import (
    ARRAYS,
    REALS,
    ROUTINES,
    composes,
    fuses,
    in_c_order,
    is_numeric,
    unheld,
)

EXACT_POWERS_OF_TEN = 22


def _is_float(x: Any) -> bool:
    return fuses(x) and x.dtype in (np.float32, np.float64)


def _is_mask(mask: Any) -> bool:
    return type(mask) in ARRAYS and mask.dtype == bool


@composes(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    if not (fuses(a, b) and all(type(t) in REALS and math.isfinite(t) for t in (rtol, atol))):
        return None
    if hasattr(b, "dtype"):
        b = b.astype(np.result_type(b.dtype, 1.0), copy=False)
    elif isinstance(b, int):
        b = float(b)
    with np.errstate(invalid="ignore"):
        close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
        return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@composes(np.allclose)
def allclose(a: Any, b: Any, *args: Any, **options: Any) -> Any:
    close = isclose(unheld(a), unheld(b), *args, **options)
    return None if close is None else bool(close.all())


@composes(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> Any:
    if not (type(a1) in ARRAYS and type(a2) in ARRAYS and fuses(a1, a2)):
        return None
    if a1.shape != a2.shape:
        return False
    a, b = unheld(a1), unheld(a2)
    return bool(((a == b) | ((a != a) & (b != b)) if equal_nan else a == b).all())


@composes(np.nan_to_num)
def nan_to_num(
    x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    if not (_is_float(x) and copy is True and 0 not in x.strides):
        return None
    largest = float(np.finfo(x.dtype).max)
    given = nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
    if any(type(value) not in REALS for value in given):
        return None
    nan, posinf, neginf = map(x.dtype.type, given)
    return where(x != x, nan, where(x == np.inf, posinf, where(x == -np.inf, neginf, x)))


@composes(np.round, np.around)
def round(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    if not (_is_float(a) and type(decimals) is int and out is None):
        return None
    if decimals == 0:
        return np.rint(a)
    if abs(decimals) > EXACT_POWERS_OF_TEN or not in_c_order(a):
        return None
    scale = float(10 ** abs(decimals))
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


@composes(np.fix)
def fix(x: Any, out: Any = None) -> Any:
    return np.trunc(x) if _is_float(x) and out is None else None


@composes(np.isposinf)
def isposinf(x: Any, out: Any = None) -> Any:
    return x == np.inf if _is_float(x) and out is None else None


@composes(np.isneginf)
def isneginf(x: Any, out: Any = None) -> Any:
    return x == -np.inf if _is_float(x) and out is None else None


@composes(np.sinc)
def sinc(x: Any) -> Any:
    if not (_is_float(x) or (fuses(x) and x.dtype.kind in "iu")):
        return None
    turned = np.pi * x
    nonzero = where(turned == 0, np.finfo(turned.dtype).eps, turned)
    return np.sin(nonzero) / nonzero


@composes(np.angle)
def angle(z: Any, deg: Any = False) -> Any:
    if not fuses(z):
        return None
    radians = np.arctan2(z.imag, z.real) if z.dtype.kind == "c" else np.arctan2(0, z)
    return radians * (180 / np.pi) if deg else radians


@composes(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    if not (fuses(x) and 0 not in x.strides and type(p) in (*ARRAYS, list, tuple, np.poly1d)):
        return None
    coefficients = np.asarray(p)
    if coefficients.ndim != 1 or not coefficients.size or not is_numeric(coefficients):
        return None
    total = x.dtype.type(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@composes(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if not {type(condlist), type(choicelist)} <= {list, tuple} or len(condlist) != len(choicelist):
        return None
    if not (all(map(_is_mask, condlist)) and fuses(*condlist) and fuses(*condlist, *choicelist)):
        return None
    if not is_numeric(default):
        return None
    dtype = np.result_type(*(getattr(each, "dtype", each) for each in (*choicelist, default)))
    result = default.astype(dtype) if type(default) in ARRAYS else np.array(default).astype(dtype)
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        if type(choice) in SCALARS:
            choice = np.array(choice).astype(dtype, casting="same_kind")
        result = where(condition, choice, result)
    return result if in_c_order(result) else result.copy()


def _triangle(function: Any, keeps: np.ufunc) -> None:
    @composes(function)
    def triangle(m: Any, k: Any = 0) -> Any:
        if not (fuses(m) and m.ndim > 1 and in_c_order(m) and type(k) is int and abs(k) < 1 << 62):
            return None
        rows, columns = (untracked(np.arange(n)).to_device(m.device) for n in m.shape[-2:])
        return where(keeps(columns, rows[:, None] + k), m, m.dtype.type(0))


_triangle(np.tril, np.less_equal)
_triangle(np.triu, np.greater_equal)


@composes(np.take)
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    if not (type(a) in ARRAYS and fuses(indices) and is_numeric(a) and a.size):
        return None
    flat = axis is None or (a.ndim == 1 and type(axis) is int and axis in (0, -1))
    if not flat or out is not None or mode != "raise" or a.device != indices.device:
        return None
    if indices.dtype.kind not in "iu" or indices.dtype == np.uint64 or not in_c_order(indices):
        return None
    return gather(as_operand(a).ravel(), indices)


def _copied(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> bool:
    if not (fuses(dst) and is_numeric(src) and casting in ("no", "safe", "same_kind", "unsafe")):
        return False
    if type(src) in SCALARS:
        cell = np.empty((), dst.dtype)
        np.copyto(cell, src, casting)
        src = cell[()]
    elif not np.can_cast(src.dtype, dst.dtype, casting) or src.dtype.kind == "c" != dst.dtype.kind:
        return False
    if where is True:
        return assign(dst, src)
    if not (_is_mask(where) and np.ndim(src) <= dst.ndim):
        return False
    return assign_where(dst, where, src.astype(dst.dtype, copy=False))


def _masked(a: Any, /, mask: Any, values: Any) -> bool:
    if not (fuses(a) and _is_mask(mask) and mask.shape == a.shape):
        return False
    if type(values) in ARRAYS:  # any other shape is repeated, not broadcast
        return values.shape == a.shape and _copied(a, values, "safe", mask)
    weak = type(values) in (int, bool) or (type(values) is float and a.dtype.kind in "fc")
    return weak and a.dtype.kind != "b" and _copied(a, values, "same_kind", mask)


def _writing(function: Any, written: Any) -> None:
    def long_way(function: Any, args: Any, kwargs: dict[str, Any], device: Any) -> Any:
        return None if written(*args, **kwargs) else bridge.offer(function, args, kwargs, device)

    ROUTINES[function] = written
    bridge.implements(function)(bridge.bridged(function, long_way))


_writing(np.copyto, _copied)
_writing(np.putmask, _masked)
