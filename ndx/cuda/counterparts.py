"""Calls CuPy's counterpart of a NumPy function, given the arguments that NumPy would take.

CuPy names some parameters differently, lacks others, and takes no list where NumPy takes any
array-like. Where its behaviour differs too, `adapters` has a function to call instead.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, partial
from inspect import Parameter
from operator import attrgetter
from typing import Any

import numpy as np

from ndx.cuda import random
from ndx.cuda.adapters import ADAPTERS, call_ufunc, check_writable

TO_THE_HOST = 'Move the arrays to the CPU with x.to_device("cpu"), and the result back if need be.'


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Methods that are NumPy's function of the same name, with the array first.
METHODS = _names("""all any argmax argmin argpartition argsort choose clip cumprod cumsum diagonal
    dot max mean min nonzero prod put repeat round searchsorted squeeze std sum swapaxes take trace
    var""")
# Parameters that take an array, and those that take a sequence of arrays.
ARRAYS = _names("""a a1 a2 a_max a_min append ar ar1 ar2 arr array ary aweights b condition element
    fill_value fp fweights indices m mask prepend sample sorter src test_elements to_begin to_end v
    values weights x x1 x2 xp y""")
SEQUENCES = _names("arrays arys choicelist condlist multi_index tup xi")
# Functions in which a Python number takes its neighbour's dtype.
KEEP_SCALARS = _names("clip copyto full full_like putmask where")
HINTS = _names("device hermitian kind like sorted stable subok")  # the result is right without
# Parameters that CuPy reads on the host. A program on a GPU computes these there too.
BOUNDS = _names("range start start_or_stop step stop")
SIZES = _names("""M N axes axis decimals indices_or_sections k kth minlength n num pad_width reps
    shape shift""")
OUTPUT = _names("array2string array_repr array_str save savetxt savez savez_compressed")
DEFAULTS = {"put": {"mode": "raise"}, "ravel_multi_index": {"mode": "raise"}}  # CuPy's differ


def call(xp: Any, function: Callable[..., Any], args: Sequence[Any], kwargs: dict) -> Any:
    try:
        if random.generator_of(function, args):
            return random.draw(xp, function, args, kwargs)
        name = _name(function)
        if name is None:
            return function(*args, **kwargs)
        if name in OUTPUT or name.startswith("testing."):
            args, values = _download(xp, [args, list(kwargs.values())], xp.ndarray.get)
            return function(*args, **dict(zip(kwargs, values, strict=True)))
        return _call_cupy(xp, name, function, args, kwargs)
    except NotImplementedError as error:
        reason = str(error).rstrip(".") or "CuPy lacks this form"
        raise NotImplementedError(
            f"{function.__name__} on a GPU: {reason}. {TO_THE_HOST}"
        ) from None
    except ValueError as error:
        if str(error).startswith("Unsupported dtype"):
            raise TypeError(f"{function.__name__} on a GPU: {error}. {TO_THE_HOST}") from None
        raise


def _call_cupy(xp: Any, name: str, function: Any, args: Sequence[Any], kwargs: dict) -> Any:
    if name.startswith("ndarray.") and (method := name.removeprefix("ndarray.")) in METHODS:
        name, function = method, getattr(np, method)
    target = _counterpart(xp, name)
    if isinstance(function, np.ufunc):
        operands = [_upload(xp, operand, scalars=False) for operand in args]
        return call_ufunc(xp, function, target, *operands, **kwargs)
    if not name.endswith(".at"):  # whose tuple of indices is no array
        args, kwargs = _translate(xp, name, function, args, kwargs)
    if not name.startswith("linalg."):
        return target(*args, **kwargs)
    from cupyx import errstate

    with errstate(linalg="raise"):  # or a singular matrix would give garbage
        return target(*args, **kwargs)


def _name(function: Any) -> str | None:
    """Its path from the `numpy` module, as in "linalg.inv", "add.at" or "ndarray.sort"."""
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if isinstance(function, np.ufunc):
        return str(name)
    if isinstance(owner, np.ufunc):
        return f"{owner.__name__}.{name}"
    if owner is np.r_ or owner is np.c_:
        return "r_" if owner is np.r_ else "c_"
    if getattr(function, "__objclass__", None) is np.ndarray:
        return f"ndarray.{name}"
    package, *modules = str(getattr(function, "__module__", "")).split(".")
    return ".".join([*modules, name]) if package == "numpy" else None


@cache
def _counterpart(xp: Any, name: str) -> Callable[..., Any]:
    try:
        if name in ADAPTERS:
            return partial(ADAPTERS[name], xp)
        if adapter := ADAPTERS.get(f"ufunc.{name.partition('.')[2]}"):
            return partial(adapter, xp, attrgetter(name)(xp))
        return attrgetter(name)(xp)
    except AttributeError:
        raise NotImplementedError("CuPy lacks it") from None


@cache
def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def _translate(
    xp: Any, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict
) -> tuple[list[Any], dict[str, Any]]:
    """Required arguments go by position, since CuPy renames them; it reorders optional ones."""
    theirs = _signature(_counterpart(xp, name))
    ours = _signature(function) or theirs  # NumPy's C functions have signatures since 2.4
    if ours is None:
        return list(args), {key: value for key, value in kwargs.items() if key not in HINTS}
    positional: list[Any] = []
    keywords: dict[str, Any] = dict(DEFAULTS.get(name, {}))
    for key, value in ours.bind(*args, **kwargs).arguments.items():
        parameter = ours.parameters[key]
        if key in ARRAYS:
            value = _upload(xp, value, scalars=name not in KEEP_SCALARS)
        elif key in SEQUENCES and isinstance(value, list | tuple):
            value = [_upload(xp, member, scalars=True) for member in value]
        elif key in SIZES or key in BOUNDS:
            value = _download(xp, value, xp.ndarray.tolist if key in SIZES else _item_if_0_d)
        elif key in ("out", "dst"):
            check_writable(value)
        if parameter.kind is Parameter.VAR_POSITIONAL:
            positional += value
        elif parameter.kind is Parameter.VAR_KEYWORD:
            keywords |= value
        elif parameter.default is Parameter.empty or parameter.kind is Parameter.POSITIONAL_ONLY:
            positional.append(value)
        elif not _is_default(value, parameter.default):
            keywords[key] = value
    keywords = {key: value for key, value in keywords.items() if key not in HINTS}
    if theirs and not any(p.kind is p.VAR_KEYWORD for p in theirs.parameters.values()):
        for key in keywords.keys() - theirs.parameters.keys():
            raise NotImplementedError(f"CuPy's has no {key} parameter")
    return positional, keywords


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and value == default)


def _upload(xp: Any, value: Any, scalars: bool) -> Any:
    """A list, or on request a number, as an array on the GPU."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    listed = isinstance(value, list | tuple | range | np.ndarray)
    number = isinstance(value, int | float | complex | np.generic)
    return xp.asarray(value) if listed or (number and scalars) else value


def _download(xp: Any, value: Any, fetch: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_download(xp, member, fetch) for member in value)
    return fetch(value) if isinstance(value, xp.ndarray) else value


def _item_if_0_d(array: Any) -> Any:
    return array if array.ndim else array.item()
