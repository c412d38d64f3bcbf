"""Runs lines of a program on NumPy and on ndx, and compares what they give.

In a line, `xp` is the library under test and `np` is NumPy on both sides.
"""

import copy
import pickle
import re
import warnings
from functools import lru_cache
from typing import NamedTuple

import numpy as np

import ndx as nd

COMPARE_ALL = "compare_all"


class Line(NamedTuple):
    """A statement. What it leaves in `seen` is compared at once, and in `near` to a few digits."""

    source: str
    guard: str = "True"  # on NumPy's arrays: whether the statement has one right answer


class Mismatch(AssertionError):
    pass


def make(seed, shape, dtype, layout):
    """A NumPy array of small whole numbers, or of awkward floats for one seed in eight."""
    dtype, size = np.dtype(dtype), int(np.prod(shape))
    values = (np.arange(seed, seed + size) ** 2 * 7919 % 104729 % 13 - 4).reshape(shape)
    if dtype.kind == "b":
        values = values % 2
    elif dtype.kind in "fc" and seed % 8 == 0:
        values = np.array([np.nan, np.inf, -0.0, 0.1, -2.5, 1e-3, 7, 300])[values % 8]
    values = np.array(values + 1j * (values // 3) if dtype.kind == "c" else values).astype(dtype)
    if layout == "fortran":
        return np.array(values, order="F")
    if layout == "reversed" and shape:
        return values[::-1].copy()[::-1]
    if layout == "gaps" and shape:
        return values.repeat(2, -1)[..., ::2]
    if layout == "broadcast" and shape:
        return np.broadcast_to(values[:1], shape)
    if layout == "swapped":
        return values.astype(dtype.newbyteorder())
    if layout == "unaligned" and not dtype.hasobject:
        moved = np.ndarray(shape, dtype, np.zeros(values.nbytes + 1, "u1"), 1)
        moved[...] = values
        return moved
    values.flags.writeable = layout != "read-only"
    return values


def _parts(x):
    x = np.asarray(x)
    return [x.real, x.imag] if x.dtype.kind == "c" else [x] * (x.dtype.kind == "f")


def plain(*arrays):
    """No NaN and no negative zero, whose bits and ties NumPy's own loops disagree on."""
    parts = [part for x in arrays for part in _parts(x)]
    return not any((np.isnan(p) | (np.signbit(p) & (p == 0))).any() for p in parts)


def whole(*arrays):
    """Such small whole numbers that no sum of them, or product of two, is ever rounded."""
    parts = [part for x in arrays for part in _parts(x)]
    return plain(*arrays) and all(
        (p == np.floor(p)).all() and np.abs(p).sum(dtype=float) < 2000 for p in parts
    )


def modest(x):
    """One real number that every dtype can hold."""
    return np.ndim(x) == 0 and np.asarray(x).dtype.kind in "biuf" and 0 <= x < 100


def castable(x, dtype):
    """C leaves a float that an integer cannot hold undefined."""
    low = -100 if np.dtype(dtype).kind == "i" else 0
    return np.dtype(dtype).kind not in "iu" or all(
        ((p >= low) & (p < 100)).all() for p in _parts(x)
    )


_HELPERS = {each.__name__: each for each in (make, plain, whole, modest, castable, pickle, copy)}
_compile = lru_cache(4096)(lambda source, mode: compile(source, "<program>", mode))


class Twins:
    def __init__(self):
        self.oracle = {"xp": np, "np": np, "evaluate": lambda *arrays: None, **_HELPERS}
        self.subject = self.oracle | {"xp": nd, "evaluate": nd.evaluate}
        self.arrays = {}  # the oracle's, by name
        self.lines = []
        self.errors = 0  # lines on which both raised

    def run(self, line):
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            try:
                if not eval(_compile(line.guard, "eval"), self.oracle):
                    return
            except Exception:
                return
            self.lines.append(line)
            try:
                self._run(line.source)
            except Mismatch as mismatch:
                mismatch.add_note("\n".join(each.source for each in self.lines))
                raise

    def _run(self, source):
        if source == COMPARE_ALL:
            for name, expected in self.arrays.items():
                _compare(name, self.subject[name], expected)
            return
        expected, got = (_outcome(source, side) for side in (self.oracle, self.subject))
        # A line with two faults may be blamed for either.
        twice_wrong = got and expected and re.search("broadcast|read-only", f"{got} {expected}")
        if _builtin_type(got) is not _builtin_type(expected) and not twice_wrong:
            raise Mismatch(f"NumPy raised {expected!r}, and ndx {got!r}") from got
        self.errors += expected is not None
        for name in [name for name in self.oracle if name[0] == "v" or name in ("seen", "near")]:
            expected = self.oracle[name]
            if name[0] != "v" or type(expected) is not np.ndarray:
                _compare(name, self.subject.pop(name), self.oracle.pop(name), strides=False)
        self.arrays = {name: x for name, x in self.oracle.items() if name[0] == "v"}


def _outcome(source, namespace):
    try:
        exec(_compile(source, "exec"), namespace)
    except Exception as error:
        return error
    return None


def _builtin_type(error):
    return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")


def _moving(x):
    return [step for step, size in zip(x.strides, x.shape, strict=True) if size > 1 and x.size]


def _compare(name, got, expected, strides=True):
    if type(got) is not nd.NDArray:
        got = np.asarray(got)
    expected = np.asarray(expected)
    if (got.shape, got.dtype) != (expected.shape, expected.dtype):
        raise Mismatch(f"{name}: {got.dtype}{got.shape} for {expected.dtype}{expected.shape}")
    if strides and _moving(got) != _moving(expected):
        raise Mismatch(f"{name}: strides {got.strides} for {expected.strides}")
    if strides and got.flags.writeable != expected.flags.writeable:
        raise Mismatch(f"{name}: writeable is {got.flags.writeable}")
    if expected.dtype.hasobject:
        same = repr(got.tolist()) == repr(expected.tolist())
    elif (raw := got.tobytes()) == expected.tobytes():  # unlike an export, this flushes nothing
        return
    else:
        got = np.frombuffer(raw, got.dtype).reshape(got.shape)
        same = _is_near(got, expected) if name == "near" else _is_same(got, expected)
    if not same:
        raise Mismatch(f"{name}: values\n{got!r}\nfor\n{expected!r}")


def _is_same(got, expected):
    """The same but for the bits of a NaN, and the padding of a long double."""
    if expected.dtype.kind not in "fc":
        return np.array_equal(got, expected)
    return all(
        (((x == y) & (np.signbit(x) == np.signbit(y))) | ((x != x) & (y != y))).all()
        for x, y in zip(_parts(got), _parts(expected), strict=True)
    )


def _is_near(got, expected):
    tolerance = 64 * np.finfo(expected.dtype).eps
    return np.allclose(got, expected, tolerance, tolerance, equal_nan=True)


def shrink(lines):
    """The lines, less each one that the mismatch does not need."""

    def fails(lines):
        twins = Twins()
        try:
            for line in lines:
                twins.run(line)
        except Mismatch:
            return True
        return False

    for place in reversed(range(len(lines))):
        if fails(fewer := lines[:place] + lines[place + 1 :]):
            lines = fewer
    return lines
