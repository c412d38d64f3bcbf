"""Describes a schedule in words. The description holds no array, so it keeps no memory alive."""

from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from ndx.engine.device import Device
from ndx.engine.fusion import Group
from ndx.engine.graph import Layout
from ndx.engine.program import Stage
from ndx.engine.schedule import Schedule


class Line(NamedTuple):
    """One value of a kernel. With no operation, it is read from memory."""

    name: str
    type: str
    operation: str = ""
    arguments: tuple[str, ...] = ()  # names of earlier lines, numbers and options
    stored: bool = False

    def __str__(self) -> str:
        if not self.operation:
            return f"read {self.name}: {self.type}"
        call = f"{self.name} = {self.operation}({', '.join(self.arguments)})"
        return f"{call} -> store {self.type}" if self.stored else call


@dataclass(frozen=True)
class Kernel:
    """One pass over memory."""

    number: int
    device: Device
    shape: tuple[int, ...]  # that it loops over
    reason: str  # why it is not part of an earlier kernel
    lines: tuple[Line, ...]
    stage: Stage

    @property
    def heading(self) -> str:
        text = f"kernel {self.number} on {self.device}, over {self.shape}"
        return f"{text}: separate because {self.reason}" if self.reason else text

    @property
    def source(self) -> str:
        """The typed instructions for one element, and the loop that they are compiled into."""
        source = self.device.source(self.stage)
        program = str(self.stage.program)
        return source if program in source else f"{program}\n\n{source}"

    def __repr__(self) -> str:
        return "\n    ".join([self.heading, *map(str, self.lines)])


def describe(plan: Schedule, scalars: list[Any], first: int) -> list[Kernel]:
    """The schedule's kernels, numbered from `first`."""
    names = {place: f"x{number}" for number, place in enumerate(plan.inputs)}
    names |= {place: f"t{number}" for number, place in enumerate(plan.fusion.terms)}
    kernels = []
    for number, group, stage in zip(count(first), plan.fusion.groups, plan.stages):
        lines = tuple(_line(plan, group, place, names, scalars) for place in _places(plan, group))
        kernels.append(Kernel(number, plan.device, group.shape, group.reason, lines, stage))
    return kernels


def _places(plan: Schedule, group: Group) -> list[int]:
    """All that the group reads and computes, each after its operands."""
    fusion = plan.fusion
    needed = (fusion.beneath(place, fusion.targets) for place in group.targets)
    return sorted(set(group.targets).union(*needed))


def _line(
    plan: Schedule, group: Group, place: int, names: dict[int, str], scalars: list[Any]
) -> Line:
    fusion = plan.fusion
    name, kind = names[place], _type(fusion.layouts[place])
    if place not in fusion.terms or (place in fusion.targets and place not in group.targets):
        return Line(name, kind)
    step, _, args = fusion.terms[place]
    arguments = [
        names[arg] if arg >= 0 else _number(scalars, ~arg, dtype.kind == "c")
        for arg, dtype in zip(args, step.dtypes, strict=True)
    ]
    if fusion.is_reduction(place):
        arguments.append(f"axis={step.axes[0] if len(step.axes) == 1 else step.axes}")
    return Line(name, kind, str(step.operation), tuple(arguments), place in fusion.stored)


def _type(layout: Layout) -> str:
    return f"{layout.dtype}{list(layout.shape)}"


def _number(scalars: list[Any], place: int, is_complex: bool) -> str:
    number = complex(*scalars[place : place + 2]) if is_complex else scalars[place]
    return str(number) if isinstance(number, int) else f"{number:.6g}"
