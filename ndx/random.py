"""`numpy.random`: NumPy's very numbers for a seed, as NDArrays."""

from collections.abc import Callable
from functools import update_wrapper
from typing import TYPE_CHECKING, Any

import numpy as np

from ndx.arrays import bridge
from ndx.arrays.devices import DEFAULT
from ndx.routines.namespace import mirror

if TYPE_CHECKING:
    from numpy.random import *  # noqa: F403


def _drawing(function: Any) -> Callable[..., Any]:
    def draw(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        call = bridge.call if DEFAULT.get() == "cpu" else bridge.call_on_device
        return call(function, (self._numpy, *args), kwargs)

    return update_wrapper(draw, function, ("__name__", "__qualname__", "__doc__"), ())


class Generator(np.random.Generator):
    def __init__(self, bit_generator: Any) -> None:
        super().__init__(bit_generator)
        self._numpy = np.random.Generator(bit_generator)


class RandomState(np.random.RandomState):
    def __init__(self, seed: Any = None) -> None:
        self._numpy = np.random.RandomState(seed)
        super().__init__(self._numpy._bit_generator)


for _class in (Generator, RandomState):
    for _name, _function in vars(_class.__base__).items():
        if callable(_function) and _name[0] != "_" and _name != "spawn":
            setattr(_class, _name, _drawing(_function))


def default_rng(seed: Any = None) -> Generator:
    return seed if type(seed) is Generator else Generator(np.random.default_rng(seed).bit_generator)


for _name in np.random.__all__:
    if _name.islower() and _name != "default_rng":
        globals()[_name] = bridge.bridged(getattr(np.random, _name))

mirror(__name__)
