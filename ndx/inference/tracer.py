"""The stand-in for an array while `infer` runs a function."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ndx.shapes.solver import DtypeVar, ShapeVar
from ndx.shapes.symbolic import product

from .errors import CannotInfer
from .spec import Spec, make_spec
from .unknowns import UnknownDtype, UnknownShape, number, unknown_rank

if TYPE_CHECKING:
    from .trace import Trace

# The methods that take the same arguments as NumPy's function of that name.
METHODS = (
    "all any argmax argmin argpartition argsort conj conjugate copy cumprod cumsum diagonal dot "
    "max mean min nonzero prod ravel repeat round searchsorted squeeze std sum swapaxes take "
    "trace var"
)


def _needs_values(use: str) -> Callable[..., NoReturn]:
    def refuse(self: Tracer, *args: Any, **kwargs: Any) -> NoReturn:
        raise CannotInfer(
            f"{use} needs the values of {self.label}, but inside infer it is {self.spec()} and "
            "has none. Choose between values with ndx.where, or give the function that reads "
            "them a rule with ndx.custom_op."
        )

    return refuse


class Tracer(NDArrayOperatorsMixin):
    """It has an array's operators and methods. Each adds a step to the trace."""

    __slots__ = ("dtype_var", "is_array", "label", "owner", "shape_var")

    def __init__(
        self, owner: Trace, shape_var: ShapeVar, dtype_var: DtypeVar, label: str = ""
    ) -> None:
        self.owner = owner
        self.shape_var = shape_var
        self.dtype_var = dtype_var
        self.label = label
        self.is_array = False  # certainly not a scalar, even with no axes, so `+=` is in place

    def spec(self) -> Spec:
        dtype = self.dtype_var.value
        return make_spec(self.shape_var.partial, None if dtype is None else np.dtype(dtype))

    def __repr__(self) -> str:
        return f"<{self.label}: {self.spec()}>"

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *args: Any, **kwargs: Any) -> Any:
        return self.owner.call_ufunc(ufunc, method, args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self.owner.call(function, args, kwargs)

    def _call(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        return self.owner.call(function, (self, *args), kwargs)

    @property
    def shape(self) -> Any:
        if self.shape_var.sizes is None:
            return UnknownShape(self)
        return tuple(number(self.owner, size) for size in self.shape_var.shape)

    @property
    def ndim(self) -> int:
        if self.shape_var.sizes is None:
            raise unknown_rank(self)
        return len(self.shape_var.sizes)

    @property
    def size(self) -> Any:
        if self.shape_var.sizes is None:
            return self.ravel().size
        return number(self.owner, product(self.shape_var.shape))

    @property
    def dtype(self) -> Any:
        dtype = self.dtype_var.value
        return UnknownDtype(self.dtype_var) if dtype is None else dtype

    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self.size * self.itemsize)
    T = property(np.transpose)
    mT = property(np.matrix_transpose)
    real = property(np.real)
    imag = property(np.imag)
    device = "cpu"

    def __len__(self) -> int:
        if self.shape_var.sizes == ():
            raise TypeError("len() of unsized object")
        size = self.shape[0]
        return size if type(size) is int else size.known("len(), unlike .shape[0],")

    def __iter__(self) -> Iterator[Tracer]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, index: Any) -> Tracer:
        return self._call(operator.getitem, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        self._call(operator.setitem, index, value)

    def reshape(self, *shape: Any, **options: Any) -> Tracer:
        return self._call(np.reshape, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Tracer:
        return self._call(np.transpose, axes[0] if len(axes) == 1 else axes or None)

    def astype(self, dtype: Any, *layout: Any, **options: Any) -> Tracer:
        return self._call(np.astype, dtype)

    def clip(self, min: Any = None, max: Any = None, **options: Any) -> Tracer:
        return self._call(np.clip, min, max, **options)

    def flatten(self, order: str = "C") -> Tracer:
        return self._call(np.ravel)

    def sort(self, axis: int = -1, *args: Any, **options: Any) -> None:
        self._call(np.sort, operator.index(axis))
        self.owner.true_counts.clear()

    def fill(self, value: Any) -> None:
        self[...] = value

    def to_device(self, device: Any, /, *, stream: Any = None) -> Tracer:
        return self

    def __copy__(self, memo: Any = None) -> Tracer:
        return self._call(np.copy)

    __deepcopy__ = __copy__

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return import_module("ndx.array_api")

    __bool__ = _needs_values("a branch")
    __contains__ = _needs_values("`in`")
    __array__ = _needs_values("making a real array")
    __index__ = __int__ = __float__ = __complex__ = _needs_values("making a Python number")
    item = tolist = tobytes = _needs_values("making a Python object")

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and hasattr(np.ndarray, name):
            raise no_rule(f"the array attribute .{name}")
        raise AttributeError(f"an array has no attribute {name!r}")


def no_rule(what: str) -> CannotInfer:
    return CannotInfer(
        f"infer has no shape rule for {what}. "
        "Wrap the call in a function, and give that a rule with ndx.custom_op(fn, infer=rule)."
    )


def _method(function: Any) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: function(self, *args, **kwargs)


for _name in METHODS.split():
    setattr(Tracer, _name, _method(getattr(np, _name)))
