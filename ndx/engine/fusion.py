"""Decides which values are stored, and which share a kernel.

A *target* is a value that some kernel computes for its own sake; all others are recomputed inside
each kernel that needs them. Choosing targets asks "does it pay", grouping them asks "is it legal".
"""

from dataclasses import dataclass, field

from ndx.engine.graph import Layout, Step
from ndx.engine.trace import HELD, ROOT, WRITTEN, Form, Term
from ndx.ops.reducers import Reducer

# Costs are in adds per element.
WORTH_NOT_REPEATING = 4  # of a value that is broadcast to a larger shape
WORTH_NOT_RECOMPUTING = 40  # of a value that several kernels need: about a store and a load
WORTH_LODGING = 16  # the same, where the result's own buffer can hold the value meanwhile
MAX_TARGETS = 16  # in one kernel, which runs out of registers and prefetch streams


@dataclass
class Group:
    """The targets of one kernel, and the space that it loops over."""

    shape: tuple[int, ...]
    order: tuple[int, ...]  # without the axes of size 1
    reason: str  # why these targets are not part of an earlier kernel
    reduction: int | None = None  # the first of them that is one
    targets: list[int] = field(default_factory=list)
    finishing: set[int] = field(default_factory=set)  # those with one value for each reduction


class Fusion:
    def __init__(self, form: Form) -> None:
        self.layouts = [entry if isinstance(entry, Layout) else entry[0].layout for entry in form]
        self.terms = _share_equal_terms(form)
        self.result = len(form) - 1
        self.lodger: int | None = None  # a value that is kept in the result's buffer until then
        self.targets = self._choose_targets()
        self.groups: list[Group] = []
        self.home: dict[int, int] = {}  # the group of each target
        self.stored = {place for place, wanted in self.targets.items() if wanted}
        for place in self.targets:
            self._place(place)
        if self.lodger not in self.stored or self.result in self.groups[-1].finishing:
            self.lodger = None

    def is_reduction(self, place: int) -> bool:
        return isinstance(self.terms[place].step.operation, Reducer)

    def beneath(self, place: int, stop: dict[int, bool]) -> set[int]:
        """The nodes that `place` reads, directly or through terms that are not in `stop`."""
        found: set[int] = set()
        todo = [place]
        while todo:
            fresh = {arg for arg in self.terms[todo.pop()].args if arg >= 0} - found
            found |= fresh
            todo += (arg for arg in fresh if arg in self.terms and arg not in stop)
        return found

    def _choose_targets(self) -> dict[int, bool]:
        """Each target, in the order of the form, and whether it is stored for the user."""
        readers: dict[int, list[int]] = {place: [] for place in self.terms}
        for place, term in self.terms.items():
            for arg in set(term.args) & readers.keys():
                readers[arg].append(place)
        targets: dict[int, bool] = {}
        for place, term in self.terms.items():
            size = self.layouts[place].size
            beneath = self.beneath(place, targets)
            inlined = (beneath & self.terms.keys()) - targets.keys()
            cost = sum(self.terms[each].step.operation.cost for each in (place, *inlined))
            expands = all(self.layouts[each].size < size for each in beneath - inlined)
            repeated = any(self.layouts[reader].size > size for reader in readers[place])
            if term.wanted >= ROOT or (
                # An outer difference, say, is sooner recomputed than loaded.
                term.wanted == HELD and not (expands and cost < WORTH_NOT_RECOMPUTING)
            ):
                targets[place] = True
            elif len(readers[place]) > 1 and cost >= WORTH_LODGING and self._can_lodge(place):
                targets[place], self.lodger = False, place
            elif (
                self.is_reduction(place)
                or (repeated and (cost > WORTH_NOT_REPEATING or beneath & targets.keys()))
                or (len(readers[place]) > 1 and cost >= WORTH_NOT_RECOMPUTING)
            ):
                targets[place] = False
        return targets

    def _can_lodge(self, place: int) -> bool:
        """Whether all that reads `place` is done once the result is, element by element."""
        roots = [(each, term.wanted) for each, term in self.terms.items() if term.wanted >= ROOT]
        return (
            self.lodger is None
            and roots == [(self.result, ROOT)]
            and self.layouts[place] is self.layouts[self.result]
            and self.layouts[place].device.is_host  # a GPU has time to spare for recomputing
            and not (self.is_reduction(place) or self.is_reduction(self.result))
        )

    def _place(self, place: int) -> None:
        """Put a target in the first group that can take it, or in a new one."""
        term = self.terms[place]
        needs = self.beneath(place, self.targets) & self.targets.keys()
        space = self.layouts[term.args[0] if self.is_reduction(place) else place]
        order = tuple(a for a in term.step.order or space.order if space.shape[a] > 1)
        number = max((self.home[need] for need in needs), default=0)
        if term.wanted == WRITTEN:
            number = max(len(self.groups) - 1, 0)
        reason = ""
        while number < len(self.groups):
            local = {need for need in needs if self.home[need] == number}
            obstacle = self._obstacle(self.groups[number], place, local, space.shape, order)
            if not obstacle:
                break
            reason, number = reason or obstacle, number + 1
        else:
            self.groups.append(Group(space.shape, order, reason))
        group = self.groups[number]
        if self.is_reduction(place) and group.reduction is None:
            group.reduction = place
        if self.is_reduction(place) or needs & group.finishing:
            group.finishing.add(place)
        group.targets.append(place)
        self.home[place] = number
        self.stored.update(need for need in needs if self.home[need] != number)

    def _obstacle(
        self, group: Group, place: int, needs: set[int], shape: tuple, order: tuple
    ) -> str | None:
        """Why the group cannot also compute `place`, which needs some of the group's targets."""
        if len(group.targets) >= MAX_TARGETS:
            return "the kernel before it is full"
        step = self.terms[place].step
        first = None if group.reduction is None else self.terms[group.reduction].step
        if first and (_is_sequential(first) or _is_sequential(step)):
            return "a product or scan sets its own order"
        if needs & group.finishing:
            assert first
            if self.is_reduction(place) or step.layout.shape != first.layout.shape:
                return "it needs a finished reduction"
            if not needs <= group.finishing:
                return "it needs both a reduction and its operand"
            return None
        if (shape, order) != (group.shape, group.order):
            return "it loops over another shape or memory order"
        if first and self.is_reduction(place):
            same = (step.axes, step.layout.shape) == (first.axes, first.layout.shape)
            return None if same else "it reduces other axes"
        return None


def _is_sequential(step: Step) -> bool:
    return isinstance(step.operation, Reducer) and step.dtypes[0].kind in step.operation.sequential


def _share_equal_terms(form: Form) -> dict[int, Term]:
    """The pending terms, with readers of a repeated term redirected to its first occurrence."""
    terms: dict[int, Term] = {}
    first: dict[tuple, int] = {}
    same: dict[int, int] = {}
    for place, entry in enumerate(form):
        if not isinstance(entry, Layout):
            step, wanted, args = entry
            args = tuple(same.get(arg, arg) for arg in args)
            original = first.setdefault((step, args), place)
            if wanted or original == place:
                terms[place] = Term(step, wanted, args)
            else:
                same[place] = original
    return terms
