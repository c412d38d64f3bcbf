"""What the races on the CPU share."""

import json
import subprocess
import sys
from time import perf_counter

import numpy as np


def fastest(call, seconds):
    """The shortest of at least five calls, made for about this long."""
    times, end = [], perf_counter() + seconds
    while len(times) < 5 or perf_counter() < end:
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def in_memory(result):
    """Every result as a NumPy array, which makes ndx compute it."""
    return tuple(map(np.asarray, result)) if isinstance(result, tuple) else (np.asarray(result),)


def agree(found, expected):
    for x, y in zip(in_memory(found), in_memory(expected), strict=True):
        tolerance = 1e-4 if y.dtype == np.float32 else 1e-8
        if x.shape != y.shape or not np.allclose(x, y, tolerance, tolerance, equal_nan=True):
            return False
    return True


def in_new_process(code, env=None):
    """Run Python code, and return what its last line of output says in JSON."""
    done = subprocess.run([sys.executable, "-c", code], env=env, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])
