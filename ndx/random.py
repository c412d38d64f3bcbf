"""`numpy.random`: NumPy's very numbers for a seed, as NDArrays.

The functions share NumPy's global state, so one `seed` serves ndx, NumPy and its libraries.
"""

import math
from collections.abc import Callable
from functools import cache, update_wrapper
from operator import attrgetter
from sys import _getframe
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays import bridge
from ndx.arrays.bridge import PLAIN, adopt_if_plain
from ndx.arrays.devices import DEFAULT
from ndx.arrays.ndarray import NDArray, untracked
from ndx.kernels.device import CPU
from ndx.routines.drawing import DRAWS, WORTH_POOLING
from ndx.routines.namespace import mirror
from ndx.routines.objects import StandsForNumPys
from ndx.shapes.interception import active_trace

# These draw from a generator that they were given as a seed, and pass the result to compiled code.
NUMPY_LIBRARIES = frozenset({
    "dask", "matplotlib", "networkx", "numpy", "pandas", "scipy", "seaborn", "skimage", "sklearn",
    "statsmodels", "xarray",
})  # fmt: skip
_INTEGERS = frozenset({int})
_STATE = frozenset({"seed", "get_state", "set_state"})  # what is about the state has no NDArrays


def _caller_wants_numpy() -> bool:
    return _is_numpy_library(_getframe(2).f_globals.get("__name__"))


@cache
def _is_numpy_library(module: str | None) -> bool:
    library, *inner = str(module).split(".")
    return library in NUMPY_LIBRARIES and "tests" not in inner  # its tests are users like any other


def _drawing(function: Any, in_bulk: Callable[..., Any] | None) -> Callable[..., Any]:
    name, method_of = f"random.{function.__name__}", attrgetter(function.__name__)

    def draw(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (trace := active_trace.get()) and trace.claims_creation(name):
            return trace.call(name, args, kwargs)
        if not (args or kwargs):
            return function(self._numpy)  # one number
        plain = DEFAULT.get() == "cpu"
        for value in (*args, *kwargs.values()) if kwargs else args:
            if type(value) not in PLAIN and not _is_shape(value):
                plain = False
        if plain:
            size = math.prod(value) if type(value) is tuple else value  # it comes last
            if in_bulk and type(size) is int and size >= WORTH_POOLING:
                data = None if _caller_wants_numpy() else in_bulk(self._numpy, *args, **kwargs)
                if data is not None:
                    return data
            method = method_of(self._numpy)
            data = method(*args, **kwargs) if kwargs else method(*args)
            if type(data) is not np.ndarray or _caller_wants_numpy():
                return data
            return untracked(data) if data.size < settings.small else adopt_if_plain(data, CPU)
        if not _caller_wants_numpy():
            return bridge.call_on_default_device(function, (self._numpy, *args), kwargs)
        result = bridge.call(function, (self._numpy, *args), kwargs)
        return result.to_numpy() if type(result) is NDArray else result

    return update_wrapper(draw, function, ("__name__", "__qualname__", "__doc__"), ())


def _is_shape(value: Any) -> bool:
    return type(value) is tuple and _INTEGERS.issuperset(map(type, value))


def _keeping_state(function: Any) -> Callable[..., Any]:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return function(self._numpy, *args, **kwargs)

    return update_wrapper(method, function, ("__name__", "__qualname__", "__doc__"), ())


# NumPy's methods call each other and need NumPy's arrays back, so they run on a plain twin.
class Generator(np.random.Generator, metaclass=StandsForNumPys):
    __doc__, _numpys = np.random.Generator.__doc__, np.random.Generator

    def __init__(self, bit_generator: Any) -> None:
        super().__init__(bit_generator)
        self._numpy = np.random.Generator(bit_generator)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.bit_generator,)


class RandomState(np.random.RandomState, metaclass=StandsForNumPys):
    __doc__, _numpys = np.random.RandomState.__doc__, np.random.RandomState

    def __init__(self, seed: Any = None) -> None:
        super().__init__(seed.to_numpy() if type(seed) is NDArray else seed)
        self._numpy = np.random.RandomState(np.random.default_rng(self).bit_generator)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (np.random.default_rng(self).bit_generator,), self.get_state(False)


for _class in Generator, RandomState:
    for _name, _function in vars(_class.__base__).items():
        if callable(_function) and not _name.startswith("_") and _name != "spawn":
            _in_bulk = DRAWS.get(_name) if _class is Generator else None
            _own = _keeping_state(_function) if _name in _STATE else _drawing(_function, _in_bulk)
            setattr(_class, _name, _own)


@bridge.implements(np.random.default_rng)
def default_rng(seed: Any = None) -> Generator:
    if issubclass(type(seed), Generator) and hasattr(seed, "_numpy"):
        return seed
    seed = seed.to_numpy() if type(seed) is NDArray else seed
    return Generator(np.random.default_rng(seed).bit_generator)


class _Global(RandomState):
    """The generator behind the module's functions."""

    def __init__(self) -> None:
        self._numpy = np.random.random.__self__

    def __reduce__(self) -> str:
        return "_global"


_global = _Global()
for _name in np.random.__all__:
    if _name not in _STATE and hasattr(RandomState, _name):
        globals()[_name] = getattr(_global, _name)
ranf = sample = _global.random_sample

mirror(__name__)
