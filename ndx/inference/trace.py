"""The record of one `infer` call: its steps, and the solver that holds what they imply."""

from __future__ import annotations

import linecache
import operator
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ndx.shapes import common_dtype
from ndx.shapes.broadcasting import listed
from ndx.shapes.partial import Shape, Size
from ndx.shapes.rules.elementwise import same_shape
from ndx.shapes.rules.manipulation import stack
from ndx.shapes.solver import DtypeVar, Rule, ShapeVar, Solver
from ndx.shapes.symbolic import Symbol, resolve

from .errors import CannotInfer, IndexConflict, ShapeConflict
from .spec import Spec, ordinary_shape, shape_text
from .tracer import Tracer, no_rule
from .unknowns import UnknownDtype, UnknownNumber, UnknownShape

# A handler takes a Step, then the arguments of the function that it stands for.
Handler = TypeVar("Handler", bound=Callable[..., Any])
HANDLERS: dict[Any, Callable[..., Any]] = {}

WEAK_TYPES = (int, float, complex)
LIBRARY_FOLDERS = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(np.__file__) + os.sep,
)


def handles(*functions: Any) -> Callable[[Handler], Handler]:
    """Register a handler for NumPy's functions, or for ndx's own by name."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(functions, handler))
        return handler

    return register


class Location(NamedTuple):
    file: str
    line: int

    @classmethod
    def of_user(cls) -> Location:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_filename.startswith(LIBRARY_FOLDERS):
            frame = frame.f_back
        return cls(frame.f_code.co_filename, frame.f_lineno)

    @property
    def brief(self) -> str:
        """File and line. A notebook's cell goes by its number, as its file's name is a hash."""
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        cell = shell and shell.compile.format_code_name(self.file)
        return f"{cell[1] if cell else os.path.basename(self.file)}:{self.line}"

    def __str__(self) -> str:
        source = linecache.getline(*self).strip()
        return f'  File "{self.file}", line {self.line}' + (source and f"\n    {source}")


class Trace:
    def __init__(self) -> None:
        self.solver = Solver()
        self.steps: list[Step] = []
        self.newest: Step | None = None
        self.finished = False
        self.scalar_shape = ShapeVar(self.solver, ())
        self.true_counts: dict[int, ShapeVar] = {}  # by the id of a mask, which `steps` holds
        self._results = 0

    def declare(self, spec: Spec, label: str = "") -> Tracer:
        shape = self.solver.variable(ordinary_shape(spec))
        return Tracer(self, shape, DtypeVar(self.solver, spec.dtype), label)

    def step(self, operation: str, function: Any = None) -> Step:
        if self.finished:
            raise CannotInfer(f"{operation}: an array from inside infer was used after it returned")
        self.newest = Step(self, operation, function)
        return self.newest

    def run(self, step: Step, handler: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Let a handler state what it knows, and list its results."""
        try:
            result = handler(step, *args, **kwargs)
        except (ShapeConflict, CannotInfer):
            raise
        except (ValueError, IndexError) as error:
            raise step.blame(error) from None
        for each in result if isinstance(result, (tuple, list)) else (result,):
            if type(each) is Tracer:
                if not each.label:
                    self._results += 1
                    each.label = f"%{self._results}"
                step.results.append(each)
        self.steps.append(step)
        return result

    def call(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        name = getattr(function, "__name__", function)
        if getattr(function, "__objclass__", None) is np.ndarray:  # a real array's method
            return getattr(self.step(name).array(args[0]), name)(*args[1:], **kwargs)
        if function not in HANDLERS:
            module = getattr(function, "__module__", None) or "numpy"
            raise no_rule(f"{module}.{name}".removeprefix("numpy."))
        return self.run(self.step(name, function), HANDLERS[function], *args, **kwargs)

    def call_ufunc(
        self, ufunc: np.ufunc, method: str, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        handler = HANDLERS[getattr(np.ufunc, method)]
        return self.run(self.step(name, ufunc), handler, *args, **kwargs)

    def claims(self, *arguments: Any) -> bool:
        """Whether a call with these arguments is for the trace, as one of them has no values."""
        return is_traced(arguments)

    def claims_creation(self, function: Any = np.empty) -> bool:
        """Whether the user asked for the new array. ndx's own work on real arrays stays real."""
        caller = sys._getframe(2).f_code.co_filename
        return function in HANDLERS and not caller.startswith(LIBRARY_FOLDERS)


class Step:
    """One call in the user's function. A handler reads arguments and states facts through it."""

    __slots__ = ("function", "location", "operands", "operation", "results", "solver", "trace")

    def __init__(self, trace: Trace, operation: str, function: Any) -> None:
        self.trace = trace
        self.solver = trace.solver
        self.operation = operation
        self.function = function
        self.location = Location.of_user()
        self.operands: list[Tracer] = []
        self.results: list[Tracer] = []

    def operand(self, value: Any) -> Tracer:
        """An argument as a Tracer. A Python number stays weak, as NumPy's promotion has it."""
        if type(value) is not Tracer:
            value = self._constant(value)
        elif value.owner is not self.trace:
            raise CannotInfer(f"{self.operation}: {value.label} is from another call of infer")
        self.operands.append(value)
        return value

    def array(self, value: Any) -> Tracer:
        """An argument as `asarray` would take it."""
        array = self.operand(value)
        if isinstance(array.dtype_var.value, type):
            array.dtype_var.value = np.dtype(array.dtype_var.value)
        return array

    def _constant(self, value: Any) -> Tracer:
        kind = value.kind if type(value) is UnknownNumber else type(value)
        if kind in WEAK_TYPES or type(value) is UnknownNumber:
            dtype = DtypeVar(self.solver, kind if kind in WEAK_TYPES else np.dtype(kind))
            return Tracer(self.trace, self.trace.scalar_shape, dtype, repr(value))
        if kind in (list, tuple) and is_traced(value):
            parts = [self.array(part) for part in value]
            return self.apply(stack, self.common(parts), [part.shape_var for part in parts], 0)
        if not is_array(value):
            value = np.asarray(value)
        shape = ShapeVar(self.solver, tuple(value.shape))
        return Tracer(self.trace, shape, DtypeVar(self.solver, value.dtype), "constant")

    def size(self, value: Any) -> Size:
        """An integer argument, which may be unknown."""
        if type(value) is UnknownNumber and np.dtype(value.kind).kind in "iu":
            return resolve(value.value)
        if type(value) is Tracer:
            self.require(same_shape, self.array(value).shape_var, self.trace.scalar_shape, "a size")
            return Symbol(self.solver)
        return operator.index(value)

    def sizes(self, value: Any) -> Shape:
        """A shape argument: one integer or several."""
        several = value.shape_var.sizes if type(value) is Tracer else np.iterable(value)
        return tuple(map(self.size, value)) if several else (self.size(value),)

    def dtype(self, dtype: Any) -> DtypeVar:
        """A `dtype=` argument."""
        return dtype.var if type(dtype) is UnknownDtype else DtypeVar(self.solver, np.dtype(dtype))

    def derived(self, function: Callable[..., Any], *sources: DtypeVar) -> DtypeVar:
        """The dtype `function(*sources)`, as soon as those are known."""
        dtype = DtypeVar(self.solver)
        self.require(_derive, dtype, function, sources)
        return dtype

    def common(self, operands: Sequence[Tracer]) -> DtypeVar:
        return self.derived(common_dtype, *[operand.dtype_var for operand in operands])

    def require(self, rule: Rule, *args: Any) -> None:
        self.solver.require(rule, args, self.blame)

    def result(self, dtype: DtypeVar, shape: ShapeVar | None = None) -> Tracer:
        return Tracer(self.trace, shape or ShapeVar(self.solver), dtype)

    def apply(self, rule: Rule, dtype: DtypeVar, *args: Any) -> Tracer:
        """A new array whose shape obeys `rule`."""
        result = self.result(dtype)
        self.require(rule, result.shape_var, *args)
        return result

    def rearrange(self, rule: Rule, array: Any, *options: Any) -> Tracer:
        """`apply`, for one operand whose dtype is kept."""
        array = self.array(array)
        return self.apply(rule, array.dtype_var, array.shape_var, *options)

    def store(self, result: Tracer, out: Any) -> Tracer:
        """The result of a function that may have been given `out=`."""
        if out is None:
            return result
        out = self.array(out[0] if isinstance(out, tuple) else out)
        self.require(same_shape, out.shape_var, result.shape_var, "out")
        return self.written(out)

    def written(self, array: Tracer) -> Tracer:
        """Note that the array's values change, and so may those of any mask that is its view."""
        self.trace.true_counts.clear()
        return array

    def blame(self, error: Exception) -> Exception:
        """The error again, with this step's operation, input shapes and line."""
        if isinstance(error, CannotInfer):
            return error
        reason = str(error).removeprefix(f"{self.operation}: ")
        lines = [f"{self.operation}: {reason}", f"In {self._describe()}"]
        if self.trace.newest is not self and self.trace.newest is not None:
            lines.append(f"This follows from {self.trace.newest._describe()}")
        if isinstance(error, TypeError):
            return TypeError("\n".join(lines))
        return (IndexConflict if isinstance(error, IndexError) else ShapeConflict)("\n".join(lines))

    def _describe(self) -> str:
        shapes = [shape_text(operand.shape_var.partial) for operand in self.operands]
        inputs = f" of shape{'s' * (len(shapes) > 1)} {listed(shapes)}" if shapes else ""
        return f"{self.operation}{inputs}:\n{self.location}"


def _derive(out: DtypeVar, function: Callable[..., Any], sources: Sequence[DtypeVar]) -> bool:
    dtypes = [source.value for source in sources]
    for dtype in dtypes:
        if dtype is None:
            return False
    out.refine(function(*dtypes))
    return True


def is_array(value: Any) -> bool:
    """Whether it is a real array or a NumPy scalar, whose shape can be read without its values."""
    if isinstance(value, (Spec, type)):
        return False
    return hasattr(value, "shape") and isinstance(getattr(value, "dtype", None), np.dtype)


def is_traced(tree: Any) -> bool:
    """Whether anything in it has no values."""
    if type(tree) in (tuple, list):
        return any(map(is_traced, tree))
    if type(tree) is slice:
        return is_traced((tree.start, tree.stop, tree.step))
    return type(tree) in (Tracer, UnknownNumber, UnknownShape, UnknownDtype)
