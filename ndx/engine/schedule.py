"""Turns the form of a graph into stages: one program for each group of fused values."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ndx.engine.device import Device, Launch
from ndx.engine.exclusion import cached_property
from ndx.engine.fusion import Fusion, Group
from ndx.engine.graph import Layout
from ndx.engine.program import Instruction, Operand, Program, Read, Stage
from ndx.engine.trace import WRITTEN, Form
from ndx.ops.structural import CAST
from ndx.shapes import broadcast_strides


@dataclass(frozen=True)
class Schedule:
    """A launch's buffers are those of `inputs`, then those of `outputs`: places in the form."""

    device: Device
    fusion: Fusion
    stages: tuple[Stage, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @cached_property
    def launch(self) -> Launch:
        return self.device.prepare(self.stages)


@lru_cache(1024)
def schedule(form: Form) -> Schedule:
    """Forms that differ only in their longest axis, as after a mask, share their programs."""
    layouts = [entry if type(entry) is Layout else entry[0].layout for entry in form]  # type: ignore[index]
    longest = max([2, *(size for layout in layouts for size in layout.shape)])
    known = _first_with(
        tuple([_pattern(*each, longest) for each in zip(form, layouts, strict=True)])
    )
    if not known:
        known.append((longest, build(form)))
    old, plan = known[0]
    stages = tuple(
        replace(stage, shape=tuple(longest if size == old else size for size in stage.shape))
        for stage in plan.stages
    )
    return Schedule(plan.device, plan.fusion, stages, plan.inputs, plan.outputs)


def _pattern(entry: Any, layout: Layout, longest: int) -> tuple[Any, ...]:
    shape = tuple([None if size == longest else size for size in layout.shape])
    pattern = shape, layout.dtype, layout.strides, id(layout.device)
    if entry is layout:
        return pattern
    step, wanted, args = entry
    return pattern, step.operation, step.dtypes, step.dtype, step.axes, step.order, wanted, args


@lru_cache(1024)
def _first_with(pattern: tuple[Any, ...]) -> list[tuple[int, Schedule]]:
    return []


def build(form: Form) -> Schedule:
    fusion = Fusion(form)
    inputs = tuple(place for place, entry in enumerate(form) if isinstance(entry, Layout))
    outputs = tuple(sorted(fusion.stored - {fusion.lodger}))
    buffers = {place: number for number, place in enumerate(inputs + outputs)}
    if fusion.lodger is not None:
        buffers[fusion.lodger] = buffers[fusion.result]
    stages = tuple(_StageBuilder(fusion, group, buffers).build() for group in fusion.groups)
    return Schedule(fusion.layouts[-1].device, fusion, stages, inputs, outputs)


class _StageBuilder:
    def __init__(self, fusion: Fusion, group: Group, buffers: dict[int, int]) -> None:
        self.fusion, self.group, self.buffers = fusion, group, buffers
        self.instructions: dict[Instruction, int] = {}
        self.values: dict[tuple[int, bool], int] = {}
        self.inputs: dict[Operand, int] = {}
        self.scalars: dict[int, int] = {}
        self.reduction = None if group.reduction is None else fusion.terms[group.reduction].step

    def build(self) -> Stage:
        group, terms = self.group, self.fusion.terms
        stored = [(p, p in group.finishing) for p in group.targets if p in self.fusion.stored]
        stores = tuple(self.value(*each) for each in stored)
        return Stage(
            Program(tuple(self.instructions), stores),
            shape=tuple(group.shape[axis] for axis in group.order),
            reduced=tuple(bool(self.reduction and a in self.reduction.axes) for a in group.order),
            inputs=tuple(self.inputs),
            outputs=tuple(self.operand(*each) for each in stored),
            scalars=tuple(self.scalars),
            overwrites=any(terms[place].wanted == WRITTEN for place, _ in stored),
        )

    def add(self, instruction: Instruction) -> int:
        return self.instructions.setdefault(instruction, len(self.instructions))

    def cast(self, value: int, source: np.dtype, dtype: np.dtype) -> int:
        return value if source == dtype else self.add(Instruction(CAST, dtype, (value,)))

    def read(self, kind: str, operand: Operand, dtype: np.dtype) -> int:
        number = self.inputs.setdefault(operand, len(self.inputs))
        return self.add(Instruction(Read(kind, number), dtype))

    def operand(self, place: int, finishing: bool) -> Operand:
        """A stored value as seen from the loop, inside the reductions or after them."""
        layout, shape = self.fusion.layouts[place], self.group.shape
        if finishing and self.reduction:
            strides = list(
                broadcast_strides(layout.shape, layout.strides, self.reduction.layout.shape)
            )
            if len(strides) < len(shape):
                for axis in self.reduction.axes:
                    strides.insert(axis, 0)
        else:
            strides = list(broadcast_strides(layout.shape, layout.strides, shape))
        return Operand(self.buffers[place], tuple(strides[axis] for axis in self.group.order))

    def value(self, place: int, finishing: bool) -> int:
        key = place, finishing
        if key not in self.values:
            if place in self.buffers and place not in self.group.targets:
                dtype = self.fusion.layouts[place].dtype
                self.values[key] = self.read("element", self.operand(*key), dtype)
            else:
                self.values[key] = self.compute(*key)
        return self.values[key]

    def compute(self, place: int, finishing: bool) -> int:
        step, _, args = self.fusion.terms[place]
        finishing = finishing and not self.fusion.is_reduction(place)
        operands: list[int] = []
        for arg, dtype in zip(args, step.dtypes, strict=True):
            if arg < 0:
                number = self.scalars.setdefault(~arg, len(self.scalars))
                operands.append(self.add(Instruction(Read("scalar", number), dtype)))
            elif not operands and getattr(step.operation, "looks_up", False):
                nowhere = Operand(self.buffers[arg], (0,) * len(self.group.order))
                operands.append(self.read("table", nowhere, dtype))
            else:
                source = self.fusion.layouts[arg].dtype
                operands.append(self.cast(self.value(arg, finishing), source, dtype))
        if step.operation is CAST:
            result = operands[0]
        else:
            result = self.add(Instruction(step.operation, step.dtype, tuple(operands)))
        return self.cast(result, step.dtype, step.layout.dtype)
