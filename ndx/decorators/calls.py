"""Reads and calls inside a user's scalar function. What is constant is worked out by Python."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from ndx.arrays.bridge import IMPLEMENTATIONS
from ndx.arrays.ufuncs import Ufunc
from ndx.decorators.code import Code, Term, described, is_number
from ndx.decorators.library import LIBRARY, MAX_ITEMS

_ITERATORS = type(reversed(())), type(reversed(range(0))), enumerate, zip
_ALSO_ON_CONSTANTS = np.finfo, np.iinfo, isinstance, type


def frozen(value: Any) -> Any:
    """What a kernel keeps of a value from outside: a list or a short array becomes a tuple."""
    if isinstance(value, np.ndarray):
        if value.size > MAX_ITEMS:
            raise TypeError(f"it reads an array of {value.size} elements: pass that as an argument")
        value = np.asarray(value.to_device("cpu"))
        return tuple(map(frozen, value)) if value.ndim else value[()]
    if type(value) in (list, tuple, *_ITERATORS):
        return tuple(map(frozen, value))
    return value


def is_same(x: Any, y: Any) -> bool:
    if x is y or type(x) is not type(y) or type(x) is Term:
        return x is y
    if isinstance(x, tuple):
        return len(x) == len(y) and all(map(is_same, x, y))
    if is_number(x):  # by the bits, which tell -0.0 from 0.0 and find a NaN equal to itself
        return bool(x == y) if type(x) is int else np.array(x).tobytes() == np.array(y).tobytes()
    return isinstance(x, (str, range, MethodType)) and bool(x == y)


def _is_constant(value: Any) -> bool:
    return all(map(_is_constant, value)) if isinstance(value, tuple) else type(value) is not Term


class Caller:
    """One translation: its code, and what it has assumed of the world outside the function."""

    def __init__(self, inline: Callable[..., Any]) -> None:
        self.code, self.inline = Code(), inline
        self.assumed: list[tuple[Callable[[], Any], Any]] = []
        self.stack: list[FunctionType] = []

    def read(self, fetch: Callable[..., Any], *args: Any) -> Any:
        value = frozen(fetch(*args))
        self.assumed.append((partial(fetch, *args), value))
        return value

    def is_current(self) -> bool:
        """Whether all that was read from outside is still as it was."""
        with suppress(Exception):  # translating again will report it
            return all(is_same(frozen(fetch()), value) for fetch, value in self.assumed)
        return False

    def attribute(self, owner: Any, name: str) -> Any:
        if not is_number(owner):
            return self.read(getattr, owner, name)
        if name in ("real", "imag"):
            return self.call(True, getattr(np, name), [owner])
        if name in ("conjugate", "conj"):
            return partial(np.conjugate, owner)
        raise TypeError(f"a number in a kernel has no attribute {name!r}")

    def item(self, owner: Any, index: Any) -> Any:
        if isinstance(owner, dict) and _is_constant(index):
            return self.read(operator.getitem, owner, index)
        return self.call(True, operator.getitem, [owner, index])

    def call(self, when: Any, function: Any, args: Sequence[Any], /, **options: Any) -> Any:
        """The result of a call that happens for the elements where `when` holds."""
        if isinstance(function, partial):
            args, options = [*frozen(function.args), *args], function.keywords | options
            return self.call(when, function.func, args, **options)
        if isinstance(function, MethodType):
            return self.call(when, function.__func__, [function.__self__, *args], **options)
        if not callable(function):
            raise TypeError(f"it calls {described(function)}")
        function = _original(function)
        is_ufunc = isinstance(function, np.ufunc)
        module, name = getattr(function, "__module__", None), getattr(function, "__name__", "?")
        is_pure = is_ufunc or function in LIBRARY or function in _ALSO_ON_CONSTANTS
        if (is_pure or module in ("math", "cmath")) and _is_constant((*args, *options.values())):
            # Where Python objects, as to `1 / 0`, the kernel gives NumPy's value.
            with suppress(ArithmeticError, ValueError):
                return frozen(function(*args, **options))
        if function in LIBRARY:
            return LIBRARY[function](self.code, *args, **options)
        if is_ufunc and not options:
            return self.code.ufunc(function, *args)
        if type(function) is FunctionType and str(module).split(".")[0] not in ("numpy", "ndx"):
            return self.inline(self, when, function, args, options)
        raise TypeError(f"it calls {name}{' with keywords' * is_ufunc}, which a kernel cannot")


def _original(function: Any) -> Any:
    """What ndx or Numba made the function from."""
    if type(function) is Ufunc:
        return function._function
    numpys: Iterator[Any] = (key for key, ours in IMPLEMENTATIONS.items() if ours is function)
    return next(numpys, getattr(function, "py_func", function))
