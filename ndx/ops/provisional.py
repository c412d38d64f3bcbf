"""Transcendental functions through the C library, until their vector forms land."""

from functools import partial

import numpy as np

from ndx.ops.operation import elementwise
from ndx.ops.value import libm

for name in "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh cbrt hypot".split():  # noqa: SIM905
    elementwise(getattr(np, name), cost=10, inexact="fc")(partial(libm, name))
for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"):
    elementwise(getattr(np, "arc" + name), cost=10, inexact="fc")(partial(libm, "a" + name))
elementwise(np.power, cost=20, inexact="fc")(partial(libm, "pow"))
