"""Lets `nd.ndarray` stand wherever a program wrote `np.ndarray`, as a base class too.

A user's subclass relies on view casting and `__array_finalize__`, so it derives from NumPy's class.
"""

from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import Any

import numpy as np

_NUMPYS = vars(np.ndarray)
_attribute_of = type.__getattribute__


class ArrayType(type):
    """The class of NDArray."""

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict, **options: Any) -> Any:
        if not any(type(base) is ArrayType for base in bases):
            return super().__new__(cls, name, bases, namespace)
        bases = tuple(UsersArray if type(base) is ArrayType else base for base in bases)
        return type(name, bases, namespace, **options)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, np.ndarray)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or issubclass(subclass, np.ndarray)

    def __getattribute__(cls, name: str) -> Any:
        # Subclasses call `nd.ndarray.__getitem__(self, index)`. Instances never come this way.
        found = _attribute_of(cls, name)
        if type(found) is FunctionType and name in _NUMPYS and name != "__new__":
            return _for_any_array(found, name)
        return found


@cache
def _for_any_array(ours: Callable[..., Any], name: str) -> Callable[..., Any]:
    @wraps(ours)
    def unbound(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(type(self)) is ArrayType:
            return ours(self, *args, **kwargs)
        return (UsersArray.view if name == "view" else _NUMPYS[name])(self, *args, **kwargs)

    return unbound


def _numpys(value: Any) -> Any:
    return np.ndarray if type(value) is ArrayType else value


class UsersArray(np.ndarray):
    """The base that a subclass of `nd.ndarray` really gets."""

    __slots__ = ()

    def view(self, *args: Any, **kwargs: Any) -> Any:
        """As `numpy.ndarray.view`, which would take `nd.ndarray` for a dtype."""
        options = {name: _numpys(value) for name, value in kwargs.items()}
        return np.ndarray.view(self, *map(_numpys, args), **options)
