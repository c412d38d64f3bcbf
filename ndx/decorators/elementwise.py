"""`elementwise`: a user's scalar function as one operation of the graph."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial, wraps
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ndx.arrays.dispatch import SCALARS, apply, errors_are_watched
from ndx.arrays.ndarray import NDArray
from ndx.decorators.calls import Caller
from ndx.decorators.code import Statement, Term, cost_of, described, dtype_of, is_number
from ndx.engine.cache import fingerprint
from ndx.engine.exclusion import exclusively
from ndx.ops import KERNEL_DTYPES, Operation
from ndx.ops.reducers import parts
from ndx.ops.value import Number
from ndx.routines.conversion import asarray
from ndx.routines.creation import empty
from ndx.shapes import broadcast_shapes
from ndx.shapes.interception import active_trace

EVERY_KIND = "biufc"


@dataclass(frozen=True, eq=False, repr=False)
class UsersOperation(Operation):
    """Its `name`, which keys the caches, is a hash of what it computes."""

    label: str = ""  # the function's own name, which only `explain` and `profile` show

    def __str__(self) -> str:
        return self.label if self.output is None else f"{self.label}[{self.output}]"


class Translation(NamedTuple):
    operations: tuple[Operation, ...]
    is_current: Callable[[], bool]


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a Python function of numbers into one of arrays, which broadcasts and fuses.

    It may branch, loop, return a tuple, and call `math`, NumPy's ufuncs and other such functions.
    Its arithmetic is that of NumPy's scalars. It runs in a kernel, on the CPU or a GPU.
    """
    function = getattr(function, "py_func", function)
    if type(function) is not FunctionType:
        raise TypeError(f"elementwise takes a def or a lambda, not {described(function)}")

    @wraps(function)
    def on_arrays(*args: Any, **options: Any) -> Any:
        return _call(function, args, options)

    on_arrays.py_func = function  # type: ignore[attr-defined]  # as Numba names it
    return on_arrays


def _call(function: FunctionType, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name, given = function.__name__, [*args, *options.values()]
    trace = active_trace.get()
    is_traced = trace is not None and trace.claims(*given)
    if not is_traced:
        given = [_operand(name, each) for each in given]
    kinds = tuple(
        each if _is_option(each) else type(each) if type(each) in SCALARS else each.dtype.type
        for each in given
    )
    operands = [each for each in given if not _is_option(each)]
    if not operands:
        raise TypeError(f"{name} needs an array or a number to work on")
    operations = _operations(function, kinds, tuple(options))
    results = tuple((_traced if is_traced else _applied)(each, operands) for each in operations)
    return results[0] if operations[0].output is None else results


def _is_option(argument: Any) -> bool:
    """Whether it is a constant of the kernel, rather than an operand."""
    return argument is None or type(argument) is str


def _operand(name: str, argument: Any) -> Any:
    if _is_option(argument) or type(argument) in SCALARS:
        return argument
    if type(argument) not in (NDArray, np.ndarray, np.memmap, list, tuple, range):
        raise TypeError(
            f"{name} takes arrays and numbers, not a {type(argument).__name__}: "
            "convert it with nd.asarray, or apply the function to its blocks"
        )
    array = np.asarray(argument) if type(argument) is np.memmap else argument
    array = array if isinstance(array, np.ndarray) else asarray(array)
    if (dtype := array.dtype.newbyteorder("=")) not in KERNEL_DTYPES:
        raise TypeError(f"{name} takes bools and numbers of up to 64 bits, not {array.dtype}")
    return array if array.dtype.isnative else array.astype(dtype)


def _applied(operation: Operation, operands: list[Any]) -> Any:
    arrays = [each for each in operands if type(each) not in SCALARS]
    shape = broadcast_shapes(str(operation), *(each.shape for each in arrays))
    if 0 in shape:
        return empty(shape, operation.loop[-1], device=next(x.device for x in arrays if x.ndim))
    if not shape and all(each.device == "cpu" for each in arrays):  # a kernel needs an array
        one = np.array([np.asarray(operands[0])], operation.loop[0])
        result = _applied(operation, [one, *operands[1:]])
        return result.reshape(()) if NDArray in map(type, arrays) else result[0]
    if errors_are_watched():
        with np.errstate(all="ignore"):
            return _applied(operation, operands)
    result = apply(operation, operands)
    if result is None:
        raise OverflowError(f"{operation}: a Python integer among the arguments is beyond int64")
    return result


def _traced(operation: Operation, operands: list[Any]) -> Any:
    """Inside `infer`: something of the result's shape and dtype."""
    result = operands[0]
    for operand in operands:
        result = np.logical_and(result, operand)
    return result.astype(operation.loop[-1])


@lru_cache(256)
def _latest(function: FunctionType, kinds: tuple, keywords: tuple) -> list[Translation]:
    return []


def _operations(function: FunctionType, kinds: tuple, keywords: tuple) -> tuple[Operation, ...]:
    latest = _latest(function, kinds, keywords)
    if not latest or not latest[0].is_current():
        latest[:] = [_translate(function, kinds, keywords)]
    return latest[0].operations


def _translate(function: FunctionType, kinds: tuple, keywords: tuple[str, ...]) -> Translation:
    with exclusively():
        from ndx.decorators.flow import inline  # which imports Numba

    caller = Caller(inline)
    code, positional = caller.code, len(kinds) - len(keywords)
    args = [
        kind if _is_option(kind) else code.term(np.dtype(kind), not issubclass(kind, np.generic))
        for kind in kinds
    ]
    parameters = [arg for arg in args if type(arg) is Term]
    options = dict(zip(keywords, args[positional:], strict=True))
    try:
        inspect.signature(function, follow_wrapped=False).bind(*args[:positional], **options)
    except TypeError as error:
        raise TypeError(f"{function.__name__}(): {error}") from None
    with np.errstate(all="ignore"):
        returned = inline(caller, True, function, args[:positional], options)
    several = isinstance(returned, tuple) and len(returned) > 0
    for each in returned if several else [returned]:
        if not is_number(each):
            raise TypeError(
                f"elementwise cannot compile {function.__name__}: "
                f"it returns {described(each)}, not a number or a tuple of numbers"
            )
    results = [code.cast(each, dtype_of(each)) for each in (returned if several else [returned])]
    text = repr((fingerprint("decorators"), parameters, code.statements, results))
    operations = tuple(
        UsersOperation(
            name=f"function_{hashlib.sha256(text.encode()).hexdigest()[:32]}",
            function=partial(
                _emit, parameters, code.statements, results if several else results[0]
            ),
            reference=function,
            cost=cost_of(code.statements) or 1,
            inexact=EVERY_KIND,  # so NumPy is never asked to run it
            output=number if several else None,
            keeps_half=True,
            loop=(*(each.dtype for each in parameters), result.dtype),
            label=function.__name__,
        )
        for number, result in enumerate(results)
    )
    return Translation(operations, caller.is_current)


def _emit(
    parameters: list[Term], statements: list[Statement], results: Any, *operands: Number
) -> Any:
    known = dict(zip(parameters, operands, strict=True))
    for statement in statements:
        statement.emit(parts(operands[0])[0].emitter, known)
    return known[results] if type(results) is Term else [known[each] for each in results]
