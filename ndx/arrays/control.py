"""For those who want to see deferral: running pending arrays now."""

from typing import Any

from ndx.arrays.ndarray import NDArray
from ndx.engine.evaluation import evaluate_all


def evaluate(*arrays: Any) -> Any:
    """Compute the arrays now, in shared kernels where they allow. Returns what it was given."""
    evaluate_all([each._node for each in arrays if type(each) is NDArray and each._buffer is None])
    return arrays[0] if len(arrays) == 1 else arrays
