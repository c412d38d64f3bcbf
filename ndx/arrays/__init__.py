"""NDArray. Importing the package gives the class its operators, protocols and methods."""

from ndx.arrays import exports, indexing, methods, operators, ufuncs  # noqa: F401
from ndx.arrays.ndarray import NDArray

__all__ = ["NDArray"]
