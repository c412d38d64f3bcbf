"""Looking many values up in one sorted table. The search has no branch to mispredict, and fuses."""

from typing import Any

import numpy as np

from ndx.arrays import bridge
from ndx.arrays.indexing import look_up
from ndx.arrays.ndarray import NDArray, buffer_of, untracked
from ndx.arrays.ufuncs import where
from ndx.ops.structural import SEARCHES, TAKE
from ndx.routines.composing import ARRAYS, REALS, composes, fuses, in_c_order

HISTOGRAM_BLOCK = 1 << 19  # values whose bins are held at once
EXACT_INTEGERS = 2.0**53


def _is_real(x: Any) -> bool:
    return x.dtype.kind in "iuf" and x.dtype != np.float16 and x.dtype.itemsize <= 8


def _are_keys(x: Any) -> bool:
    return fuses(x) and _is_real(x) and x.device == "cpu" and in_c_order(x) and 0 not in x.strides


def _table(table: Any, keys: NDArray) -> np.ndarray | None:
    """The values of a vector that is no longer than the keys, and so is cheap to check."""
    if type(table) not in (*ARRAYS, list, tuple) or getattr(table, "device", "cpu") != "cpu":
        return None
    values = buffer_of(table) if type(table) is NDArray else np.asarray(table)
    fits = values.ndim == 1 and 1 < values.size <= keys.size
    return values if fits and _is_real(values) else None


def _private(values: np.ndarray, dtype: Any) -> NDArray:
    return bridge.adopt_if_plain(values.astype(dtype), bridge.CPU)


@composes(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    if not _are_keys(v) or side not in ("left", "right") or sorter is not None:
        return None
    table = _table(a, v)
    if table is None or not (table[:-1] <= table[1:]).all():
        return None
    return look_up(SEARCHES[side], _private(table, np.result_type(table.dtype, v.dtype)), v)


@composes(np.digitize)
def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    return searchsorted(bins, x, "left" if right else "right") if type(right) is bool else None


@composes(np.interp)
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    ends = {type(left), type(right)} <= {*REALS, type(None)}
    if not (_are_keys(x) and ends and period is None):
        return None
    knots, values = _table(xp, x), _table(fp, x)
    if knots is None or values is None or knots.size != values.size:
        return None
    knots, values = knots.astype(float), values.astype(float)
    with np.errstate(all="ignore"):
        widths = np.diff(knots)
        slopes = np.diff(values) / widths
    if not ((widths > 0).all() and np.isfinite(widths).all() and np.isfinite(slopes).all()):
        return None
    x = x.astype(float, copy=False)
    tables = [_private(each, float) for each in (knots, values, np.append(slopes, 0))]
    place = np.maximum(look_up(SEARCHES["right"], tables[0], x) - 1, 0)
    start, value, slope = (look_up(TAKE, table, place) for table in tables)
    inside = where(x == start, value, slope * (x - start) + value)
    below, above = values[0] if left is None else left, values[-1] if right is None else right
    return where(x < knots[0], float(below), where(x > knots[-1], float(above), inside))


@composes(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    if not _are_keys(a) or weights is not None or isinstance(bins, str):
        return None
    edges = buffer_of(bridge.call(np.histogram_bin_edges, (a, bins, range), {}))
    if not _is_real(edges) or not 1 < edges.size < a.size // 8:
        return None
    if range is not None and (a.dtype == np.float32) != (edges.dtype == np.float32):
        return None  # NumPy tests the range in one precision, and the edges in another
    limits = edges.astype(np.result_type(edges.dtype, a.dtype, 1.0))
    if not (abs(limits) < EXACT_INTEGERS).all():
        return None
    with np.errstate(under="ignore"):
        limits[-1] = np.nextafter(limits[-1], np.inf)  # the last bin has both its edges
    table, flat = _private(limits, limits.dtype), a.ravel()
    counts = np.zeros(edges.size + 1, np.intp)
    for start in np.arange(0, a.size, HISTOGRAM_BLOCK):
        places = look_up(SEARCHES["right"], table, flat[start : start + HISTOGRAM_BLOCK])
        counts += np.bincount(buffer_of(places), minlength=counts.size)
    counts = counts[1:-1].copy()
    heights = counts / np.diff(edges).astype(float) / counts.sum() if density else counts
    return untracked(heights), bins if type(bins) is NDArray and bins.ndim else untracked(edges)
