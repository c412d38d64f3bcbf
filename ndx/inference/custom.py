"""Shape rules for a user's own functions."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from ndx.shapes.interception import active_trace
from ndx.shapes.partial import UNKNOWN, Size
from ndx.shapes.solver import DtypeVar, ShapeVar
from ndx.shapes.symbolic import Expression, Symbol, resolve

from .errors import CannotInfer
from .spec import Spec, make_spec, ordinary_shape
from .trace import Step
from .tracer import Tracer
from .unknowns import UnknownNumber

UserRule = Callable[..., tuple[Sequence[Spec | None], Sequence[Spec | None]]]
Variables = Sequence[tuple[ShapeVar, DtypeVar]]


def custom_op(fn: Callable[..., Any] | None = None, *, infer: UserRule, nout: int = 1) -> Any:
    """`fn`, except that inside `ndx.infer` the rule `infer` stands in for it. Also a decorator.

    `fn` takes arrays by position and options by keyword, and returns `nout` arrays. The rule is
    called as `infer(inputs, outputs, **options)` with tuples of Spec, again whenever more is
    known, and returns the pair `(inputs, outputs)` with what it can add; None adds nothing.

    Each unknown size reaches the rule as a name, which it may copy to other places. A name that
    the rule makes up is local to that call, and says that the sizes which bear it are equal.
    """
    if not callable(infer) or not (fn is None or callable(fn)):
        raise TypeError("custom_op: both fn and infer must be functions")
    if operator.index(nout) < 1:
        raise ValueError(f"custom_op: nout must be at least 1, not {nout}")
    if fn is None:
        return functools.partial(custom_op, infer=infer, nout=nout)
    name = getattr(fn, "__name__", "custom_op")

    @functools.wraps(fn)
    def run_or_infer(*args: Any, **options: Any) -> Any:
        trace = active_trace.get()
        if trace is None:
            return fn(*args, **options)
        return trace.run(trace.step(name), _handle, infer, nout, args, options)

    return run_or_infer


def _handle(
    step: Step, rule: UserRule, nout: int, args: Sequence[Any], options: dict[str, Any]
) -> Any:
    for key, value in options.items():
        if type(value) is Tracer:
            raise CannotInfer(f"{step.operation}: pass the array {key} by position, not by keyword")
    inputs = [step.array(arg) for arg in args]
    outputs = tuple(step.result(DtypeVar(step.solver)) for _ in range(nout))
    sides = [[(array.shape_var, array.dtype_var) for array in side] for side in (inputs, outputs)]
    pairs = [(k, step.size(v) if type(v) is UnknownNumber else v) for k, v in options.items()]
    step.require(_consult, rule, *sides, pairs)
    return outputs[0] if nout == 1 else outputs


class _Name(str):
    """A size of the program's, as distinct from a name that a rule made up."""

    size: Size


def _shown(size: Any) -> Any:
    size = resolve(size)
    if not isinstance(size, Expression):
        return size
    name = _Name(f"?{size.serial}" if type(size) is Symbol and not size.name else size)
    name.size = size
    return name


def _consult(
    rule: UserRule, inputs: Variables, outputs: Variables, options: Sequence[tuple[str, Any]]
) -> None:
    shown = [
        tuple(
            make_spec(None if shape.sizes is None else tuple(map(_shown, shape.shape)), dtype.value)
            for shape, dtype in side
        )
        for side in (inputs, outputs)
    ]
    try:
        answer = rule(*shown, **{key: _shown(value) for key, value in options})
    except (ValueError, IndexError) as error:  # the cause keeps the rule's own traceback
        raise ValueError(str(error)) from error
    except TypeError as error:
        raise TypeError(f"its rule failed: {error}") from error
    if not _is_answer(answer, len(inputs), len(outputs)):
        raise TypeError(
            f"the rule must return (inputs, outputs), with {len(inputs)} and {len(outputs)} "
            f"Specs, but returned {answer!r}"
        )
    local: dict[str, Size] = {}
    for side, variables, specs in zip(("input", "output"), (inputs, outputs), answer, strict=True):
        for number, ((shape, dtype), spec) in enumerate(zip(variables, specs, strict=True)):
            if spec is not None and spec.dtype is not None:
                dtype.refine(spec.dtype, f"{side} {number}")
            if spec is not None and spec.ndim is not None:
                _refine(shape, ordinary_shape(spec), local, f"{side} {number}")


def _is_answer(answer: Any, *counts: int) -> bool:
    def lengths(sequence: Any) -> Any:
        return len(sequence) if isinstance(sequence, (tuple, list)) else None

    return (
        lengths(answer) == 2
        and tuple(map(lengths, answer)) == counts
        and all(spec is None or isinstance(spec, Spec) for side in answer for spec in side)
    )


def _refine(shape: ShapeVar, sizes: Any, local: dict[str, Size], what: str) -> None:
    def meaning(size: Size, own: Size) -> Size:
        if type(size) is _Name:
            return size.size
        # Binding a made-up name to an existing size adds no symbol, so a second call is silent.
        return local.setdefault(size, own) if isinstance(size, str) else size

    shape.set_ndim(len(sizes), what)
    pairs = zip(sizes, shape.shape, strict=True)
    shape.refine([None if size == UNKNOWN else meaning(size, own) for size, own in pairs], what)
