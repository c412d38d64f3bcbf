"""Result dtypes that NumPy is asked for, by calling its function on one element."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ndx.shapes.solver import DtypeVar

from ..trace import Step
from ..tracer import Tracer


def probed(step: Step, function: Callable[..., Any], *operands: Tracer, ndim: int = 1) -> DtypeVar:
    """The dtype of `function(*operands)`."""
    return step.derived(functools.partial(_probe, function, ndim), *(x.dtype_var for x in operands))


@functools.lru_cache(maxsize=1024, typed=True)
def _probe(function: Callable[..., Any], ndim: int, *dtypes: Any) -> np.dtype:
    samples = (each(1) if isinstance(each, type) else np.ones((1,) * ndim, each) for each in dtypes)
    with np.errstate(all="ignore"):
        result = function(*samples)
    return result.dtype if hasattr(result, "dtype") else np.dtype(object)
