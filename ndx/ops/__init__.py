"""One declaration for each operation. Importing a module adds its ufuncs to `UFUNCS`."""

from ndx.ops import (  # noqa: F401
    arithmetic,
    bitwise,
    comparison,
    complex_exponentials,
    complex_roots,
    division,
    exponential,
    logarithm,
    power,
    representation,
    rounding,
    trigonometric,
)
from ndx.ops.operation import KERNEL_DTYPES, UFUNCS, Operation

__all__ = ["KERNEL_DTYPES", "UFUNCS", "Operation"]
