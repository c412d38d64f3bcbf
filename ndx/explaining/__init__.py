"""`explain`: the kernels that a pending array will run, as text and as a drawing."""

from ndx.explaining.explanation import Explanation, explain

__all__ = ["Explanation", "explain"]
