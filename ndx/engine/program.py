"""Programs: the typed scalar instructions that one kernel runs for each element.

A program holds operations and dtypes, never sizes or scalar values, so it can key a kernel cache.
A stage is a program together with the loop space and the operands of one launch.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ndx.engine.exclusion import cached_property
from ndx.ops import Operation
from ndx.ops.reducers import Reducer


@dataclass(frozen=True)
class Read:
    """Fetches a stage's input (as an "element" or a whole "table") or a "scalar", by number."""

    kind: str
    number: int

    def __repr__(self) -> str:
        return f"{self.kind}{self.number}"


class Instruction(NamedTuple):
    operation: Operation | Reducer | Read
    dtype: np.dtype
    args: tuple[int, ...] = ()  # earlier instructions, whose dtypes are those of the ufunc's loop


@dataclass(frozen=True)
class Program:
    instructions: tuple[Instruction, ...]
    stores: tuple[int, ...]  # the instruction that fills each of the stage's outputs

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.instructions, self.stores))

    @cached_property
    def dtypes(self) -> tuple[np.dtype, ...]:
        """Those of the stage's inputs and then of its outputs."""
        reads = {
            each.operation.number: each.dtype
            for each in self.instructions
            if isinstance(each.operation, Read) and each.operation.kind != "scalar"
        }
        outputs = (self.instructions[i].dtype for i in self.stores)
        return *(reads[n] for n in sorted(reads)), *outputs

    @cached_property
    def reductions(self) -> dict[int, Reducer]:
        """The reducers, by instruction. They all run over the same axes; a scan is alone."""
        operations = (instruction.operation for instruction in self.instructions)
        return {i: each for i, each in enumerate(operations) if isinstance(each, Reducer)}

    @cached_property
    def finishing(self) -> frozenset[int]:
        """The instructions that run once for each result of the reductions, after them."""
        found = {i for i, reducer in self.reductions.items() if not reducer.running}
        for i, instruction in enumerate(self.instructions):
            if found.intersection(instruction.args):
                found.add(i)
        return frozenset(found)

    def operand_dtype(self, i: int) -> np.dtype:
        return self.instructions[self.instructions[i].args[0]].dtype

    def is_inexact(self, i: int) -> bool:
        """Whether NumPy would give other bits for this instruction than a kernel does."""
        operation, _, args = self.instructions[i]
        if isinstance(operation, Read):
            return False
        return any(self.instructions[arg].dtype.kind in operation.inexact for arg in args)

    @cached_property
    def has_inexact(self) -> bool:
        return any(map(self.is_inexact, range(len(self.instructions))))

    @cached_property
    def title(self) -> str:
        """Its operations, for people to tell it by."""
        operations = (each.operation for each in self.instructions)
        return " ".join(str(each) for each in operations if not isinstance(each, Read)) or "copy"

    @cached_property
    def sequential(self) -> bool:
        """Whether a reducer must see its elements one by one, in order."""
        return any(self.operand_dtype(i).kind in r.sequential for i, r in self.reductions.items())

    @cached_property
    def cost(self) -> int:
        return sum(getattr(instruction.operation, "cost", 1) for instruction in self.instructions)

    @cached_property
    def cacheable(self) -> bool:
        """Whether `str(program)` means the same in another process."""
        return all(getattr(each.operation, "cacheable", True) for each in self.instructions)

    def needed_by(self, *targets: int) -> list[int]:
        """The instructions that `targets` need, themselves included, as far down as a reduction."""
        needed = set(targets)
        for i in range(max(targets, default=-1), -1, -1):
            if i in needed and i not in self.reductions:
                needed.update(self.instructions[i].args)
        return sorted(needed)

    def emit(self, target: int, known: dict[int, Any]) -> Any:
        """Emit instruction `target` and what it needs. `known` has what was read and reduced, and
        gains all that is emitted."""
        for i in self.needed_by(target):
            if i not in known:
                operation, dtype, args = self.instructions[i]
                assert isinstance(operation, Operation)
                known[i] = operation.emit([known[arg] for arg in args], dtype)
        return known[target]

    def __str__(self) -> str:
        lines = [
            f"v{i}: {dtype} = {operation!r}" + f"({', '.join(f'v{a}' for a in args)})" * bool(args)
            for i, (operation, dtype, args) in enumerate(self.instructions)
        ]
        return "\n".join(lines + [f"output{n} = v{i}" for n, i in enumerate(self.stores)])


class Operand(NamedTuple):
    buffer: int  # its place in the launch's list of buffers
    strides: tuple[int, ...]  # in bytes, along the stage's axes; all 0 for a table


@dataclass(frozen=True)
class Stage:
    """One kernel launch.

    The axes run from the outermost to the innermost, and none has size 0 or 1. The elements that
    are reduced together are numbered in that order. What is read or stored after the reductions has
    stride 0 along the reduced axes. An output is an input too only if both are the very same view.
    """

    program: Program
    shape: tuple[int, ...]
    reduced: tuple[bool, ...]  # for each axis
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    scalars: tuple[int, ...]  # places in the launch's scalars; a complex one takes two in a row
    overwrites: bool = False  # an output is memory that the user already has


class Axis(NamedTuple):
    size: int
    strides: tuple[int, ...]  # of the inputs, then of the outputs


def size_of(axes: list[Axis]) -> int:
    return math.prod(axis.size for axis in axes)


def collapse(stage: Stage, reduced: bool) -> list[Axis]:
    """The reduced axes or the kept ones, with neighbours merged where every operand allows."""
    axes: list[Axis] = []
    for k, size in enumerate(stage.shape):
        if stage.reduced[k] == reduced:
            strides = tuple(operand.strides[k] for operand in stage.inputs + stage.outputs)
            if axes and axes[-1].strides == tuple(size * stride for stride in strides):
                size *= axes.pop().size
            axes.append(Axis(size, strides))
    return axes


def scalar_word(dtype: np.dtype) -> np.dtype:
    """How a scalar, or each part of a complex one, is passed. The kernel casts it to `dtype`."""
    return np.dtype({"b": "?", "i": "q", "u": "Q"}.get(dtype.kind, "d"))


def scalar_words(stages: Sequence[Stage], count: int) -> list[np.dtype]:
    """`scalar_word` for each of a launch's `count` scalars."""
    words = [np.dtype("d")] * count
    for stage in stages:
        for operation, dtype, _ in stage.program.instructions:
            if isinstance(operation, Read) and operation.kind == "scalar":
                words[stage.scalars[operation.number]] = scalar_word(dtype)
    return words
