"""Draws many random numbers on all cores. They are still NumPy's, and its very ones for the seed.

PCG64 can jump ahead, so each thread fills a part with a copy of the generator. A ziggurat takes a
varying number of words for each sample, so a thread starts a little early. It soon falls in step
with the true stream, and its part is then moved back to where the one before it ends.
"""

import math
import threading
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ndx import settings
from ndx.arrays.ndarray import buffer_of
from ndx.kernels.device import CPU
from ndx.routines.composing import REALS, allocate

FLOAT64 = np.dtype(np.float64)
JUMPING = np.random.PCG64, np.random.PCG64DXSM
# Means, rounded down. Only speed depends on them.
WORDS_A_SAMPLE = {"random": 1.0, "standard_normal": 1.022, "standard_exponential": 1.0335}
WORTH_POOLING, WORTH_A_THREAD = 1 << 17, 400_000  # samples
Generator = np.random.Generator


def _ahead_of(generator: Generator, words: int) -> Generator:
    bits: Any = type(generator.bit_generator)(0)
    bits.state = generator.bit_generator.state
    return Generator(bits.advance(words))


def _start_of(sample: int, name: str) -> int:
    """A word that surely comes no later than the sample's first."""
    rate = WORDS_A_SAMPLE[name]
    return sample if rate == 1 else max(int(sample * rate - 2 * math.sqrt(sample)) - 16, 0)


def _join(earlier: Generator, later: Generator, name: str, part: np.ndarray) -> Generator:
    """Make `part`, which `later` drew, go on from `earlier`. Returns the one at its end."""
    wanted = getattr(_ahead_of(earlier, 0), name)(2)
    for place in np.flatnonzero(part[: len(part) // 8] == wanted[0]):
        if part[place + 1] == wanted[1]:
            if place:
                part[:-place] = part[place:]
                getattr(later, name)(out=part[-place:])
            return later
    getattr(earlier, name)(out=part)
    return earlier


def _all_at_once(calls: list[Any]) -> None:
    threads = []
    for call in calls[1:]:
        try:
            (thread := threading.Thread(target=call)).start()
        except RuntimeError:  # none can start as Python shuts down
            call()
        else:
            threads.append(thread)
    calls[0]()
    for thread in threads:
        thread.join()


def fill(generator: Generator, name: str, out: np.ndarray) -> None:
    """`generator.<name>(out=out)` for a flat array of doubles."""
    count = min(settings.threads, len(out) // WORTH_A_THREAD)
    if count < 2 or type(generator.bit_generator) not in JUMPING:
        getattr(generator, name)(out=out)
        return
    bounds = [len(out) * k // count for k in range(count + 1)]
    parts = [out[start:stop] for start, stop in pairwise(bounds)]
    with generator.bit_generator.lock:
        copies = [_ahead_of(generator, _start_of(start, name)) for start in bounds[:-1]]
        draws = (getattr(copy, name) for copy in copies)
        _all_at_once([partial(draw, out=part) for draw, part in zip(draws, parts, strict=True)])
        last = copies[0]
        for copy, part in zip(copies[1:], parts[1:], strict=True):
            last = _join(last, copy, name, part)
        state: Any = generator.bit_generator.state  # it may hold half a word for later
        generator.bit_generator.state = state | {"state": last.bit_generator.state["state"]}


def _standard(generator: Generator, name: str, size: Any) -> Any:
    shape = size if type(size) is tuple else (size,)
    if not all(type(n) is int and n > 0 for n in shape):
        return None
    if not WORTH_POOLING <= math.prod(shape) <= CPU.memory // FLOAT64.itemsize:
        return None
    result = allocate(shape, FLOAT64)
    fill(generator, name, buffer_of(result).reshape(-1))
    return result


def _plain(name: str) -> Callable[..., Any]:
    def draw(generator: Generator, /, size: Any = None, *rest: Any, **others: Any) -> Any:
        return None if rest or others else _standard(generator, name, size)

    return draw


def _scaled(generator: Generator, name: str, size: Any, scale: Any, shift: Any = 0) -> Any:
    """NumPy's own formula, in place."""
    valid = all(type(x) in REALS and abs(x) < 1e300 for x in (scale, shift))
    if not valid or scale < 1e-200 or (result := _standard(generator, name, size)) is None:
        return None
    if scale != 1:
        result *= scale
    if shift:
        result += shift
    return result


def _normal(generator: Generator, /, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _scaled(generator, "standard_normal", size, scale, loc)


def _uniform(generator: Generator, /, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    if not all(type(x) is float or (type(x) is int and abs(x) < 2**52) for x in (low, high)):
        return None
    return _scaled(generator, "random", size, high - low, low)


def _exponential(generator: Generator, /, scale: Any = 1.0, size: Any = None) -> Any:
    return _scaled(generator, "standard_exponential", size, scale)


# Each takes the arguments of the generator's method, and gives None to leave the call to it.
DRAWS: dict[str, Callable[..., Any]] = {name: _plain(name) for name in WORDS_A_SAMPLE}
DRAWS |= {"normal": _normal, "uniform": _uniform, "exponential": _exponential}
