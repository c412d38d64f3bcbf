"""The table of elementwise operations. One declaration gives kernels on every device."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ndx.ops.value import Complex, Number, cast

F = TypeVar("F", bound=Callable[..., Any])
KERNEL_DTYPES = frozenset(np.dtype(code) for code in "?bhilqBHILQefdFD")


@dataclass(frozen=True, eq=False, repr=False)
class Operation:
    """One result of an elementwise function."""

    name: str
    function: Callable[..., Any]  # the scalar function
    reference: Callable[..., Any]  # the same on NumPy arrays; a ufunc also decides the dtypes
    cost: int = 1  # of a float64 element in a kernel, in adds
    inexact: str = ""  # the kinds of operand for which NumPy's last bits may differ
    output: int | None = None  # which result, if `function` and `reference` return several
    keeps_half: bool = False  # gets float16 as it is, not widened to float32
    looks_up: bool = False  # its first operand is a `Table`
    cacheable: bool = True  # `name` identifies it in other processes too
    loop: tuple[np.dtype, ...] = ()  # fixed dtypes of operands and result; it runs only in kernels

    def __repr__(self) -> str:
        return self.name if self.output is None else f"{self.name}[{self.output}]"

    def emit(self, operands: list[Number], result: np.dtype) -> Number:
        """Apply the scalar function to operands that have the loop's dtypes."""
        if not self.keeps_half:
            operands = [cast(x, np.float32) if x.dtype == np.float16 else x for x in operands]
        value = self.function(*operands)
        return cast(value if self.output is None else value[self.output], result)


UFUNCS: dict[np.ufunc, tuple[Operation, ...]] = {}  # one operation for each output


def elementwise(
    ufunc: np.ufunc, cost: int = 1, inexact: str = "", keeps_half: bool = False
) -> Callable[[F], F]:
    """Declare the decorated scalar function as the kernel of `ufunc`, for all its numeric loops."""

    def declare(function: F) -> F:
        outputs = [None] if ufunc.nout == 1 else range(ufunc.nout)
        UFUNCS[ufunc] = tuple(
            Operation(ufunc.__name__, function, ufunc, cost, inexact, output, keeps_half)
            for output in outputs
        )
        return function

    return declare


def complex_loops(ufunc: np.ufunc, widen: bool = True) -> Callable[[F], F]:
    """Add the complex loops to a declared ufunc. With `widen`, complex64 arrives as complex128."""

    def declare(function: F) -> F:
        (real,) = UFUNCS[ufunc]

        def by_kind(*operands: Number) -> Number:
            if isinstance(operands[0], Complex):
                return function(*(cast(z, np.complex128) if widen else z for z in operands))
            return real.function(*operands)

        UFUNCS[ufunc] = (replace(real, function=by_kind, inexact=real.inexact + "c"),)
        return function

    return declare
