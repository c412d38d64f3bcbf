"""`fuse`: one function of a NumPy program, run on NDArrays."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from ndx.arrays.control import evaluate
from ndx.arrays.ndarray import NDArray, expose
from ndx.arrays.taking import take_over

F = TypeVar("F", bound=Callable[..., Any])
_RESUMED_LATER = (
    inspect.isgeneratorfunction,
    inspect.iscoroutinefunction,
    inspect.isasyncgenfunction,
)


def fuse(function: F) -> F:
    """Fuse the array operations inside a function that takes and returns NumPy arrays.

    Nothing is copied or traced. During the call, the arguments' memory must be written only through
    the arguments themselves. All that reads it has been computed when the call ends.
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, not {type(function).__name__}")
    if any(test(function) for test in _RESUMED_LATER):
        raise TypeError("fuse cannot take a generator or a coroutine, which runs after its call")

    @wraps(function)
    def fused(*args: Any, **options: Any) -> Any:
        return _call(function, args, options)

    return fused  # type: ignore[return-value]


def _call(function: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    arguments = args, tuple(options.values())
    found: dict[int, Any] = {}
    _replace(arguments, lambda array: found.setdefault(id(array), array))
    if NDArray in map(type, found.values()):  # the caller uses ndx itself
        return function(*args, **options)
    given = [array for array in found.values() if array.ndim]
    taken = take_over(given)
    inside = dict(zip(map(id, given), taken, strict=True))
    args, values = _replace(arguments, lambda array: inside.get(id(array), array))
    try:
        result = function(*args, **dict(zip(options, values, strict=True)))
        returned: list[Any] = []

        def collect(array: Any) -> Any:
            returned.append(array)
            return array

        _replace(result, collect, set())
        evaluate(*returned)
        outside = {id(ours): theirs for ours, theirs in zip(taken, given, strict=True)}
        for array in returned:
            if type(array) is NDArray and id(array) not in outside:
                outside[id(array)] = array.to_numpy()
        return _replace(result, lambda array: outside.get(id(array), array), set())
    finally:
        for array in taken:  # the function may have kept one, and the caller may now write
            expose(array)


def _replace(value: Any, change: Callable[[Any], Any], seen: set[int] | None = None) -> Any:
    """Change the arrays in tuples. With `seen`, those in lists and dicts too, in place."""
    if type(value) is np.ndarray or type(value) is NDArray:
        return change(value)
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_make")):
        items = [_replace(item, change, seen) for item in value]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            return getattr(value, "_make", tuple)(items)
    elif seen is not None and isinstance(value, (list, dict)) and id(value) not in seen:
        seen.add(id(value))
        for key, old in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (new := _replace(old, change, seen)) is not old:
                value[key] = new
    return value
