"""How `infer` catches the calls that NumPy's protocols would never hand to it, such as `zeros`."""

from contextvars import ContextVar
from typing import Any

# The Trace of the `infer` call that is running on this thread, if any.
active_trace: ContextVar[Any] = ContextVar("ndx.shapes.active_trace", default=None)
