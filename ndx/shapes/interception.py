"""How `infer` catches the calls that NumPy's protocols would never hand to it, such as `zeros`."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# The Trace of the `infer` call that is running on this thread, if any.
active_trace: ContextVar[Any] = ContextVar("ndx.shapes.active_trace", default=None)


def inferable(function: Function) -> Function:
    """Inside `infer`, apply the rule that has the function's name instead of running it."""

    @functools.wraps(function)
    def run_or_infer(*args: Any, **kwargs: Any) -> Any:
        trace = active_trace.get()
        if trace is None:
            return function(*args, **kwargs)
        return trace.intercept(function.__name__, args, kwargs)

    return cast(Function, run_or_infer)
