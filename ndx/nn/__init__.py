"""Forward-only neural network layers, composed from ndx's operations.

They take PyTorch's layouts, run on every device, and have shape rules: `ndx.infer` finds their
parameters' shapes from the data's.
"""

from .classes import cross_entropy, one_hot, softmax
from .dense import batch_norm, dropout, layer_norm, linear
from .recurrent import lstm, scan
from .windows import avg_pool, conv, max_pool

__all__ = [
    "avg_pool",
    "batch_norm",
    "conv",
    "cross_entropy",
    "dropout",
    "layer_norm",
    "linear",
    "lstm",
    "max_pool",
    "one_hot",
    "scan",
    "softmax",
]
