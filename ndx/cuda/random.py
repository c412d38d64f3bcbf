"""Random numbers from cuRAND, seeded for each draw by the NumPy generator that was asked.

So all state stays in that generator, and seeding, pickling and spawning work as they do on the CPU.
"""

import inspect
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

GENERATORS = np.random.Generator, np.random.RandomState
PHILOX = 161  # CURAND_RNG_PSEUDO_PHILOX4_32_10, which counts and so is quick to seed
RENAMED = {"random": "random_sample", "integers": "randint"}
NOT_CUPYS = {"seed", "multivariate_normal"}  # CuPy's accepts no singular covariance
LOCK = threading.Lock()  # from seeding to drawing


def generator_of(function: Any, args: Sequence[Any]) -> Any:
    """The generator that a call draws from, if it is a method of one."""
    candidates = getattr(function, "__self__", None), *args[:1]
    return next((each for each in candidates if isinstance(each, GENERATORS)), None)


@cache
def _state(xp: Any, gpu: int) -> Any:
    return xp.random.RandomState(0, PHILOX)


def draw(xp: Any, function: Callable[..., Any], args: Sequence[Any], kwargs: dict) -> Any:
    """Call a generator's method. Single numbers, and what CuPy cannot draw, are NumPy's."""
    generator = generator_of(function, args)
    given = args[1:] if args and args[0] is generator else args
    name = function.__name__
    on_gpu = any(isinstance(value, xp.ndarray) for value in (*given, *kwargs.values()))
    state = _state(xp, xp.cuda.runtime.getDevice())
    method = None if name in NOT_CUPYS else getattr(state, RENAMED.get(name, name), None)
    call = _bind(method, given, kwargs)
    if call is None or not (on_gpu or _is_for_cupy(name, call.arguments)):
        if on_gpu:
            raise NotImplementedError("CuPy cannot draw this")
        result = function(*args, **kwargs)
        is_numeric = type(result) is np.ndarray and result.dtype.kind in "biufc"
        return xp.asarray(result) if is_numeric else result
    if not on_gpu and name not in ("rand", "randn", "permutation"):
        nothing = call.signature.bind(*call.args, **call.kwargs)
        nothing.arguments["size"] = 0
        getattr(generator, name)(*nothing.args, **nothing.kwargs)  # CuPy checks few parameters
    for key, value in call.arguments.items():
        if on_gpu and key != "size" and (isinstance(value, list | tuple) or key == "low"):
            call.arguments[key] = xp.asarray(value)
    with LOCK:
        state.seed(int.from_bytes(generator.bytes(8)))
        return method(*call.args, **call.kwargs)  # type: ignore[misc]


def _bind(method: Any, args: Sequence[Any], kwargs: dict) -> inspect.BoundArguments | None:
    try:
        return inspect.signature(method).bind(*args, **kwargs)
    except TypeError:
        return None


def _is_for_cupy(name: str, arguments: dict[str, Any]) -> bool:
    """Whether a call without arrays on the GPU draws many numbers, from plain parameters."""
    parameters = [value for key, value in arguments.items() if key not in ("size", "dtype")]
    plain = all(value is None or np.isscalar(value) for value in parameters)
    many = arguments.get("size") not in (None, ()) or name == "permutation"
    return plain and many and np.dtype(arguments.get("dtype")).kind != "b"
