"""What Python's operators, its built-ins, `math`, `cmath` and NumPy mean inside a kernel.

Each entry takes the Code that is being built, then the call's own arguments.
"""

import cmath
import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ndx import numpy_internals
from ndx.arrays.dispatch import BOOL, SCALARS
from ndx.arrays.operators import ARITHMETIC, COMPARISONS, UNARY
from ndx.decorators.code import Code, Term, described, dtype_of, is_weak, joined
from ndx.ops import Operation
from ndx.ops.value import Complex, libm, part_dtype

Entry = Callable[..., Any]
MAX_ITEMS = 256  # of a sequence that a function reads from outside
_BITWISE = np.bitwise_and, np.bitwise_or, np.bitwise_xor
_REAL = Operation("real", lambda z: z.real, np.real)
_IMAG = Operation("imag", lambda z: z.imag, np.imag)


class Counting(NamedTuple):
    """A `range` that stays a loop, or what is left of one."""

    start: Any
    stop: Any
    step: Any


def items_of(sequence: Any) -> tuple[Any, ...]:
    if isinstance(sequence, Counting):
        raise TypeError("a range whose ends are not constants can only be looped over")
    if not isinstance(sequence, (tuple, range, frozenset)) or len(sequence) > MAX_ITEMS:
        raise TypeError(
            f"it needs a sequence of up to {MAX_ITEMS} items, but has {described(sequence)}"
        )
    return tuple(sequence)


def _operator(function: np.ufunc, code: Code, *args: Any) -> Any:
    weak = all(map(is_weak, args))
    if weak and function not in _BITWISE:  # Python's bools are integers
        args = tuple(_int(code, x) if dtype_of(x) == BOOL else x for x in args)
    return code.ufunc(function, *args, weak=weak)


def _power(code: Code, x: Any, y: Any) -> Any:
    dtype, weak = joined(x, y)
    if type(y) is not Term and (y == 2 or (y == 0.5 and dtype.kind == "f")):
        return code.ufunc(np.square if y == 2 else np.sqrt, code.cast(x, dtype), weak=weak)
    if dtype.kind in "bi" and dtype_of(y).kind == "i":
        if weak and (type(y) is Term or y < 0):  # `2 ** -k` is a float in Python
            return code.ufunc(np.float_power, x, y, weak=True)
        if type(y) is not Term and y < 0:
            raise ValueError("Integers to negative integer powers are not allowed.")
    return _operator(np.power, code, x, y)


def _real_number(x: Any) -> Any:
    if dtype_of(x).kind == "c":
        raise TypeError("it needs a real number, but has a complex one")
    return x


def _int(code: Code, x: Any, /) -> Term:
    return code.cast(_real_number(x), int, weak=True)


def _floating(code: Code, x: Any) -> Any:
    return x if dtype_of(_real_number(x)).kind == "f" else code.cast(x, float, weak=True)


def _complex(code: Code, real: Any, imag: Any = None) -> Term:
    if imag is None:
        return code.cast(real, complex, weak=True)
    pieces = [code.cast(_real_number(x), float) for x in (real, imag)]
    return code.apply(Operation("complex", Complex, complex), pieces, np.dtype(complex), True)


def _part(operation: Operation, code: Code, z: Any, /) -> Any:
    dtype, weak = dtype_of(z), is_weak(z)
    if dtype.kind == "c":
        return code.apply(operation, [code.cast(z, dtype)], part_dtype(dtype), weak)
    return z if operation is _REAL else code.cast(0, dtype, weak)


def _math(function: np.ufunc, code: Code, /, *args: Any) -> Any:
    """A float keeps its precision, as in NumPy, and an integer becomes one of Python's floats."""
    args = tuple(_floating(code, x) for x in args)
    return code.ufunc(function, *args, weak=all(map(is_weak, args)) or function in _TESTS)


def _cmath(function: np.ufunc, code: Code, z: Any, /) -> Any:
    z = z if dtype_of(z).kind == "c" else _complex(code, z)
    return code.ufunc(function, z, weak=is_weak(z) or function in _TESTS)


def _from_libm(name: str, code: Code, x: Any, /) -> Term:
    x = _floating(code, x)
    operation = Operation(name, partial(libm, name), NotImplementedError, cost=100)
    return code.apply(operation, [code.cast(x, dtype_of(x))], dtype_of(x), is_weak(x))


def _log(code: Code, x: Any, base: Any = None, /) -> Any:
    logarithm = _math(np.log, code, x)
    return logarithm if base is None else _math(np.divide, code, logarithm, _log(code, base))


def _to_integer(function: np.ufunc, code: Code, x: Any, /) -> Term:
    return _int(code, code.ufunc(function, x) if dtype_of(x).kind == "f" else x)


def _round_to(code: Code, x: Any, decimals: Any = 0) -> Any:
    if type(decimals) is not int or (decimals < 0 and dtype_of(x).kind != "f"):
        raise TypeError("it can round only a float, to a constant number of digits")
    if dtype_of(x).kind in "biu":
        return x
    there, back = (np.multiply, np.divide) if decimals >= 0 else (np.divide, np.multiply)
    scale = 10.0 ** abs(decimals)
    whole = code.ufunc(np.rint, code.ufunc(there, x, scale))
    return code.ufunc(back, whole, scale, weak=is_weak(x))


def _round(code: Code, number: Any, ndigits: Any = None) -> Any:
    if ndigits is None:
        return _to_integer(np.rint, code, number)
    return _round_to(code, number, ndigits)


def _extreme(beats: np.ufunc, code: Code, /, *args: Any) -> Any:
    """As Python's `min` and `max`, which keep the earlier of two that do not compare."""
    candidates = items_of(args[0]) if len(args) == 1 else args
    return reduce(lambda best, x: code.where(code.ufunc(beats, x, best), x, best), candidates)


def _fold(function: np.ufunc, start: Any, code: Code, sequence: Any, /) -> Any:
    return reduce(partial(_operator, function, code), items_of(sequence), start)


def _truth(code: Code, x: Any, /) -> Any:
    return bool(x) if isinstance(x, tuple) else code.cast(x, BOOL, weak=True)


def _any(code: Code, sequence: Any, /) -> Any:
    return _fold(np.bitwise_or, False, code, tuple(_truth(code, x) for x in items_of(sequence)))


def _all(code: Code, sequence: Any, /) -> Any:
    return _fold(np.bitwise_and, True, code, tuple(_truth(code, x) for x in items_of(sequence)))


def _contains(code: Code, sequence: Any, x: Any) -> Any:
    return _any(code, tuple(code.ufunc(np.equal, x, item) for item in items_of(sequence)))


def _is(code: Code, x: Any, y: Any) -> bool:
    if x is not None and y is not None:
        raise TypeError("it compares numbers with `is`: use ==")
    return x is y


def _getitem(code: Code, sequence: Any, index: Any) -> Any:
    items = items_of(sequence)
    if type(index) is not Term:
        return items[index]
    index, found = _index(code, index), items[0]
    index = code.ufunc(np.remainder, index, len(items))
    for place, item in enumerate(items[1:], 1):
        found = code.where(code.ufunc(np.equal, index, place), item, found)
    return found


def _index(code: Code, x: Any) -> Any:
    if dtype_of(x).kind not in "biu":
        raise TypeError(f"it needs an integer, but has a {dtype_of(x)}")
    return _int(code, x) if type(x) is Term else int(x)


def _range(code: Code, /, *args: Any) -> Counting:
    start, stop, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
    return Counting(*(_index(code, x) for x in (start, stop, step)))


def _where(code: Code, condition: Any, x: Any, y: Any, /) -> Term:
    return code.cast(code.where(condition, x, y), joined(x, y)[0])


def _clip(code: Code, a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    if a_min is None:
        return a if a_max is None else code.ufunc(np.minimum, a, a_max)
    if a_max is None:
        return code.ufunc(np.maximum, a, a_min)
    return code.ufunc(numpy_internals.clip, a, a_min, a_max)


def _angle(code: Code, z: Any, /) -> Any:
    return _math(np.arctan2, code, _part(_IMAG, code, z), _part(_REAL, code, z))


def _convert(kind: type, code: Code, x: Any, /) -> Term:
    return code.cast(x, kind)


_TESTS = np.isnan, np.isinf, np.isfinite
_IN_BOTH = "acos acosh asin asinh atan atanh cos cosh exp isfinite isinf isnan log log10 sin sinh"
_IN_BOTH += " sqrt tan tanh"
_IN_MATH = "atan2 cbrt copysign degrees exp2 expm1 fabs fmod log1p log2 modf nextafter pow radians"

LIBRARY: dict[Any, Entry] = {
    **{
        getattr(operator, f"__{name}__"): partial(_operator, function)
        for name, function in (ARITHMETIC | COMPARISONS | UNARY).items()
    },
    **{
        getattr(math, name): partial(_math, getattr(np, name))
        for name in f"{_IN_BOTH} {_IN_MATH}".split()
    },
    **{getattr(cmath, name): partial(_cmath, getattr(np, name)) for name in _IN_BOTH.split()},
    **{getattr(math, name): partial(_from_libm, name) for name in ("erf", "erfc", "lgamma")},
    **{
        getattr(math, name): partial(_to_integer, getattr(np, name))
        for name in ("floor", "ceil", "trunc")
    },
    **{kind: partial(_convert, kind) for kind in SCALARS if issubclass(kind, np.generic)},
    operator.pow: _power,
    operator.not_: lambda code, x: code.ufunc(np.logical_not, _truth(code, x), weak=True),
    operator.is_: _is,
    operator.is_not: lambda code, x, y: not _is(code, x, y),
    operator.contains: _contains,
    operator.getitem: _getitem,
    abs: partial(_operator, np.absolute),
    all: _all,
    any: _any,
    bool: _truth,
    complex: _complex,
    divmod: partial(_operator, np.divmod),
    enumerate: lambda code, iterable, start=0: tuple(enumerate(items_of(iterable), start)),
    float: lambda code, x: code.cast(_real_number(x), float, weak=True),
    int: _int,
    len: lambda code, sequence: len(items_of(sequence)),
    max: partial(_extreme, np.greater),
    min: partial(_extreme, np.less),
    pow: _power,
    range: _range,
    reversed: lambda code, sequence: items_of(sequence)[::-1],
    round: _round,
    slice: lambda code, *ends: slice(*ends),
    sum: partial(_fold, np.add, 0),
    tuple: lambda code, sequence: items_of(sequence),
    zip: lambda code, *all, strict=False: tuple(zip(*map(items_of, all), strict=strict)),
    math.gamma: partial(_from_libm, "tgamma"),
    math.gcd: lambda code, *args: _fold(np.gcd, 0, code, args),
    math.hypot: lambda code, *args: reduce(partial(_math, np.hypot, code), args, 0.0),
    math.lcm: lambda code, *args: _fold(np.lcm, 1, code, args),
    math.ldexp: lambda code, x, i: code.ufunc(np.ldexp, _floating(code, x), i, weak=is_weak(x)),
    math.log: _log,
    math.prod: partial(_fold, np.multiply, 1),
    cmath.phase: _angle,
    np.angle: _angle,
    np.around: _round_to,
    np.clip: _clip,
    np.imag: partial(_part, _IMAG),
    np.real: partial(_part, _REAL),
    np.round: _round_to,
    np.where: _where,
}
