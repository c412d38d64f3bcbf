"""NumPy's behaviour where CuPy's differs, and the array API functions that CuPy lacks.

An adapter takes the `cupy` module, then NumPy's parameters. CuPy wraps an index that is out of
bounds; checking it as NumPy does makes the host wait for the GPU.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

F = TypeVar("F", bound=Callable[..., Any])
ADAPTERS: dict[str, Callable[..., Any]] = {}


def adapts(*names: str) -> Callable[[F], F]:
    def declare(function: F) -> F:
        ADAPTERS.update(dict.fromkeys(names, function))
        return function

    return declare


def call_ufunc(
    xp: Any,
    original: np.ufunc,
    ufunc: Any,
    /,
    *args: Any,
    out: Any = None,
    where: Any = True,
    order: str | None = None,
    subok: bool = True,
    **options: Any,
) -> Any:
    operands = args[: original.nin]
    outs = args[original.nin :] or (out if type(out) is tuple else (out,))
    outs += (None,) * (original.nout - len(outs))
    if not original.signature:
        _rehearse(xp, original, operands, outs, options)
        if "signature" in options:
            raise NotImplementedError("CuPy's has no signature parameter")
    if all(each is None for each in outs):
        result = ufunc(*operands, **options)
        return xp.asarray(result, order=order) if order and original.nout == 1 else result
    if where is True:
        return ufunc(*operands, out=outs if len(outs) > 1 else outs[0], **options)
    results = ufunc(*operands, **options)
    for target, result in zip(outs, results if len(outs) > 1 else (results,), strict=True):
        xp.copyto(target, result, "unsafe", xp.asarray(where))
    return outs if len(outs) > 1 else outs[0]


def _rehearse(xp: Any, ufunc: np.ufunc, operands: Any, outs: Any, options: dict[str, Any]) -> None:
    """Raise what NumPy would. Many calls get here for no other reason, and CuPy is lenient."""

    def empty(x: Any) -> Any:
        return np.empty(0, x.dtype) if isinstance(x, xp.ndarray) else x

    for out in outs:
        check_writable(out)
    result = ufunc(*map(empty, (*operands, *outs)), **options)
    if ufunc is np.power and result.dtype.kind == "i" and (xp.asarray(operands[1]) < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")


def check_writable(a: Any) -> None:
    """CuPy has no read-only arrays, but threads would race to write to a broadcast one."""
    axes = zip(a.shape, a.strides, strict=True) if getattr(a, "size", 0) else ()
    if any(size > 1 and not stride for size, stride in axes):
        raise ValueError("assignment destination is read-only")


def _check_bounds(indices: Any, size: int, axis: int) -> None:
    if indices.dtype.kind in "iu" and indices.size:
        for index in (int(indices.min()), int(indices.max())):
            if not -size <= index < size:
                raise IndexError(f"index {index} is out of bounds for axis {axis} with size {size}")


def _check_key(xp: Any, a: Any, key: Any) -> None:
    """Check the integer arrays of an index. CuPy checks all else."""
    given = key if type(key) is tuple else (key,)
    parts = [xp.asarray(k) if isinstance(k, list | tuple | bool | np.bool_) else k for k in given]
    arrays = [isinstance(part, xp.ndarray) for part in parts]
    spans = [
        part.ndim if array and part.dtype == bool else int(part is not None and part is not ...)
        for part, array in zip(parts, arrays, strict=True)
    ]
    axis = 0
    for part, array, span in zip(parts, arrays, spans, strict=True):
        if array and 0 <= axis < a.ndim:
            _check_bounds(part, a.shape[axis], axis)
        axis += a.ndim - sum(spans) if part is ... else span


@adapts("ndarray.__getitem__")
def getitem(xp: Any, a: Any, key: Any, /) -> Any:
    _check_key(xp, a, key)
    return a[key]


@adapts("ndarray.__setitem__")
def setitem(xp: Any, a: Any, key: Any, value: Any, /) -> None:
    check_writable(a)
    _check_key(xp, a, key)
    a[key] = xp.asarray(value, a.dtype) if isinstance(value, list | tuple | np.ndarray) else value


@adapts("ufunc.at")
def at(xp: Any, method: Any, a: Any, key: Any, b: Any = None, /) -> None:
    _check_key(xp, a, key)
    method(a, key, xp.asarray(b) if isinstance(b, list | tuple) else b)


@adapts("ufunc.reduce")
def reduce(
    xp: Any,
    method: Any,
    a: Any,
    /,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
) -> Any:
    """CuPy's own, with a signature to show that it takes no `initial` or `where`."""
    return method(a, axis, dtype, out, keepdims)


@adapts("ndarray.__contains__")
def contains(xp: Any, a: Any, value: Any, /) -> bool:
    is_number = isinstance(value, xp.ndarray) or np.asarray(value).dtype.kind in "biufc"
    return is_number and bool((a == (xp.asarray(value) if np.iterable(value) else value)).any())


@adapts("take")
def take(
    xp: Any, a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise"
) -> Any:
    size = a.size if axis is None else a.shape[normalize_axis_index(axis, a.ndim)]
    if mode == "raise":
        _check_bounds(indices, size, axis or 0)
    elif mode == "clip":
        indices = xp.clip(indices.astype(np.int64), 0, size - 1)
    elif mode == "wrap":
        indices = indices.astype(np.int64) % size
    else:
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    return xp.take(a, indices, axis, out)


def _check_along(arr: Any, indices: Any, axis: int | None) -> None:
    size = arr.size if axis is None else arr.shape[normalize_axis_index(axis, arr.ndim)]
    _check_bounds(indices, size, axis or 0)


@adapts("take_along_axis")
def take_along_axis(xp: Any, arr: Any, indices: Any, axis: int | None = -1) -> Any:
    _check_along(arr, indices, axis)
    return xp.take_along_axis(arr, indices, axis)


@adapts("put_along_axis")
def put_along_axis(xp: Any, arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    _check_along(arr, indices, axis)
    xp.put_along_axis(arr, indices, values, axis)


@adapts("choose")
def choose(xp: Any, a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    if not isinstance(choices, xp.ndarray):
        choices = xp.stack(xp.broadcast_arrays(*map(xp.asarray, choices)))
    return xp.choose(a, choices, out, mode)


@adapts("digitize")
def digitize(xp: Any, x: Any, bins: Any, right: bool = False) -> Any:
    return xp.digitize(x, xp.asarray(bins), right)


@adapts("lexsort")
def lexsort(xp: Any, keys: Any) -> Any:
    return xp.lexsort(xp.asarray(keys))


@adapts("ndarray.sort")
def sort_in_place(xp: Any, a: Any, /, axis: int = -1) -> None:
    if a.flags.c_contiguous:  # CuPy sorts nothing else in place
        a.sort(axis)
    else:
        a[...] = xp.sort(a, axis)


@adapts("ndarray.partition")
def partition_in_place(xp: Any, a: Any, kth: Any, /, axis: int = -1) -> None:
    a[...] = xp.partition(a, kth, axis)


@adapts("ndarray.astype")
def astype(
    xp: Any, a: Any, /, dtype: Any, order: str = "K", casting: Any = "unsafe", copy: bool = True
) -> Any:
    dtype = np.empty(0, a.dtype).astype(dtype, casting=casting).dtype  # with NumPy's errors
    return a.astype(dtype, order=order, copy=copy)


@adapts("ndarray.fill")
def fill(xp: Any, a: Any, value: Any, /) -> None:
    a[...] = value


def _pieces(xp: Any, key: Any) -> list[Any]:
    """What `r_` and `c_` join, in one dtype. CuPy's own take no slices."""
    items: list[Any] = list(key) if type(key) is tuple else [key]
    if any(isinstance(item, str) for item in items):
        raise NotImplementedError("r_ and c_ take no string there")
    items = [np.r_[item] if isinstance(item, slice) else item for item in items]
    items = [item if np.isscalar(item) else xp.asarray(item) for item in items]
    dtype = np.result_type(*(getattr(item, "dtype", item) for item in items))
    return [xp.atleast_1d(xp.asarray(item, dtype)) for item in items]


@adapts("r_")
def join_rows(xp: Any, key: Any, /) -> Any:
    return xp.concatenate(_pieces(xp, key))


@adapts("c_")
def join_columns(xp: Any, key: Any, /) -> Any:
    return xp.concatenate([x[:, None] if x.ndim == 1 else x for x in _pieces(xp, key)], -1)


@adapts("unstack")
def unstack(xp: Any, x: Any, axis: int = 0) -> tuple[Any, ...]:
    return tuple(xp.moveaxis(x, axis, 0))


@adapts("vecdot", "linalg.vecdot")
def vecdot(xp: Any, x1: Any, x2: Any, axis: int = -1) -> Any:
    rows, columns = xp.moveaxis(x1, axis, -1), xp.moveaxis(x2, axis, -1)
    return xp.matmul(rows.conj()[..., None, :], columns[..., None])[..., 0, 0]


@adapts("linalg.vector_norm")
def vector_norm(xp: Any, x: Any, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    kept = [size for k, size in enumerate(x.shape) if k not in axes]
    vectors = xp.moveaxis(x, axes, tuple(range(-len(axes), 0))).reshape(*kept, -1)
    norms = xp.linalg.norm(vectors, ord, -1)
    return xp.expand_dims(norms, axes) if keepdims else norms


@adapts("linalg.matrix_norm")
def matrix_norm(xp: Any, x: Any, keepdims: bool = False, ord: Any = "fro") -> Any:
    return xp.linalg.norm(x, ord, (-2, -1), keepdims)


ADAPTERS |= {
    "linalg.diagonal": lambda xp, x, offset=0: xp.diagonal(x, offset, -2, -1),
    "linalg.outer": lambda xp, x1, x2: xp.outer(x1, x2),
    "linalg.svdvals": lambda xp, x: xp.linalg.svd(x, compute_uv=False),
    "linalg.trace": lambda xp, x, offset=0, dtype=None: xp.trace(x, offset, -2, -1, dtype),
}
