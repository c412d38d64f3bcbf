"""One declaration for each operation. Importing a module adds its ufuncs to `UFUNCS`."""

from ndx.ops import arithmetic, bitwise, comparison, provisional, rounding  # noqa: F401
from ndx.ops.operation import KERNEL_DTYPES, UFUNCS, Operation

__all__ = ["KERNEL_DTYPES", "UFUNCS", "Operation"]
