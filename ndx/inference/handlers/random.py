"""Random arrays. Inside `infer` nothing is drawn, so a generator's state stays as it is."""

from typing import Any

import numpy as np

from ndx.shapes.rules.elementwise import stretch

from ..trace import Step, handles
from ..tracer import Tracer
from .creation import new_array
from .elementwise import broadcast

# The distributions' parameters, which come before `size` and `dtype`.
DISTRIBUTIONS = {
    "": "random random_sample standard_normal standard_exponential standard_cauchy",
    "loc scale": "normal laplace logistic gumbel",
    "low high": "uniform integers randint",
    "scale": "exponential rayleigh",
    "mean sigma": "lognormal",
    "shape scale": "gamma",
    "a b": "beta",
    "n p": "binomial",
    "lam": "poisson",
}
PARAMETERS = {
    f"random.{name}": parameters.split()
    for parameters, names in DISTRIBUTIONS.items()
    for name in names.split()
}
COUNTS = {"random.integers", "random.randint", "random.binomial", "random.poisson"}


@handles(*PARAMETERS)
def draw(step: Step, *args: Any, **given: Any) -> Tracer:
    names = PARAMETERS[step.function]
    given.update(zip((*names, "size", "dtype"), args, strict=False))
    shape = broadcast(step, [step.operand(given[name]) for name in names if name in given])
    dtype = step.dtype(given.get("dtype", np.int64 if step.function in COUNTS else float))
    if given.get("out") is not None:
        return step.written(step.array(given["out"]))
    if given.get("size") is None:
        return step.result(dtype, shape)
    array = new_array(step, given["size"], dtype)
    step.require(stretch, array.shape_var, shape)
    return array


@handles("random.rand", "random.randn")
def draw_by_sizes(step: Step, *sizes: Any) -> Tracer:
    return new_array(step, sizes, step.dtype(float))
