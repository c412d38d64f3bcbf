"""Check a whole program before it has data.

`infer` calls a function on Tracers. Each operation reaches a handler, which reads NumPy's
arguments and gives the solver a rule from `ndx.shapes.rules`.
"""

from .custom import custom_op
from .driver import infer
from .errors import CannotInfer, ShapeConflict
from .report import Inference
from .spec import Spec

__all__ = ["CannotInfer", "Inference", "ShapeConflict", "Spec", "custom_op", "infer"]
