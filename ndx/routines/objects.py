"""The names of NumPy's that are classes or objects, and take or make arrays."""

import inspect
from contextlib import suppress
from typing import Any

import numpy as np

from ndx.arrays import bridge
from ndx.arrays.ufuncs import Ufunc


class StandsForNumPys(type):
    """For a class that stands for its `numpys` one: that one's instances count as its own."""

    def __instancecheck__(cls, instance: object) -> bool:
        return cls.__subclasscheck__(type(instance))

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(vars(cls).get("_numpys", cls), subclass) or subclass is cls

    @property
    def __signature__(cls) -> inspect.Signature | None:
        """`inspect` no longer follows a class's `__wrapped__`."""
        with suppress(KeyError, ValueError):
            return inspect.signature(vars(cls)["__wrapped__"])
        return None


class Indexed:
    """One of NumPy's objects that makes an array from what stands in its square brackets."""

    def __init__(self, name: str) -> None:
        original = getattr(np, name)
        self._name, self._original, self.__doc__ = name, original, original.__doc__
        self._make = bridge.bridged(original.__getitem__)

    def __getitem__(self, key: Any) -> Any:
        return self._make(key)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_original"), name)

    def __reduce__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"ndx.{self._name}"


r_, c_, mgrid, ogrid = map(Indexed, ("r_", "c_", "mgrid", "ogrid"))


class vectorize(np.vectorize, metaclass=StandsForNumPys):
    __doc__, _numpys = np.vectorize.__doc__, np.vectorize

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return bridge.call(np.vectorize.__call__, (self, *args), kwargs)


class nditer(metaclass=StandsForNumPys):
    __doc__, _numpys = np.nditer.__doc__, np.nditer
    __wrapped__ = np.nditer

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return bridge.call(np.nditer, args, kwargs)


@bridge.implements(np.frompyfunc)
def frompyfunc(*args: Any, **kwargs: Any) -> Any:
    return Ufunc(np.frompyfunc(*args, **kwargs))


class NpzFile(np.lib.npyio.NpzFile):
    """The arrays of an .npz file, each read when it is asked for."""

    def __getitem__(self, key: str) -> Any:
        return _read(self, key)


_read = bridge.bridged(np.lib.npyio.NpzFile.__getitem__)
_load = bridge.bridged(np.load)


@bridge.implements(np.load)
def load(*args: Any, **kwargs: Any) -> Any:
    loaded = _load(*args, **kwargs)
    if type(loaded) is np.lib.npyio.NpzFile:
        loaded.__class__ = NpzFile
    return loaded
