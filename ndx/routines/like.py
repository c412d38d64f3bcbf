"""Give an array another's shape. Inside `infer`, that shape may be unknown or partly known."""

import math
from typing import Any

import numpy as np

from ndx.arrays import bridge
from ndx.shapes import broadcast_shapes
from ndx.shapes.interception import active_trace

__all__ = ["broadcast_like", "reshape_like"]


def broadcast_like(x: Any, like: Any) -> Any:
    """A read-only view of `x`, broadcast to the shape of `like`, whose values are not read."""
    if trace := active_trace.get():
        return trace.call("broadcast_like", (x, like), {})
    own, shape = np.shape(x), np.shape(like)
    if broadcast_shapes("broadcast_like", own, shape) != shape:
        raise ValueError(f"broadcast_like: could not broadcast shape {own} to {shape}")
    return bridge.delegate(np.broadcast_to, (x, shape), {})


def reshape_like(x: Any, like: Any) -> Any:
    """`x` reshaped to the shape of `like`, whose values are not read."""
    if trace := active_trace.get():
        return trace.call("reshape_like", (x, like), {})
    own, shape = np.shape(x), np.shape(like)
    if math.prod(own) != math.prod(shape):
        raise ValueError(f"reshape_like: shapes {own} and {shape} hold different numbers of values")
    return bridge.delegate(np.reshape, (x, shape), {})
