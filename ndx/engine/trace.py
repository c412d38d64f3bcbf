"""Flattens the graph under some roots into its form, which keys the plan, and its data."""

from typing import Any, NamedTuple, TypeAlias

from ndx.engine.graph import Layout, Node, Step

# How much a value is wanted in memory.
UNWANTED, HELD, ROOT, WRITTEN = range(4)


class Term(NamedTuple):
    """An entry of a form for a pending node. That of a stored node is just its layout."""

    step: Step
    wanted: int
    args: tuple[int, ...]  # places in the form, or `~n` for scalar number n


Form: TypeAlias = tuple[Layout | tuple[Step, int, tuple[int, ...]], ...]


class Trace:
    """Take one while holding the graph's lock."""

    __slots__ = ("entries", "places", "scalars", "wanted")

    def __init__(self, wanted: dict[Node, int]) -> None:
        self.wanted = wanted  # overrides what the user's references say
        self.entries: list[Any] = []
        self.places: dict[Node, int] = {}  # in the order of the entries
        self.scalars: list[Any] = []

    def visit(self, node: Node) -> int:
        places = self.places
        if node.args is None:
            self.entries.append(node.layout)
        else:
            args = []
            for arg in node.args:
                if type(arg) is Node:
                    args.append(places[arg] if arg in places else self.visit(arg))
                else:
                    args.append(~len(self.scalars))
                    self.scalars += (arg.real, arg.imag) if type(arg) is complex else (arg,)
            if node in self.wanted:
                wanted = self.wanted[node]
            else:
                wanted = UNWANTED if node.storage.owner() is None else HELD
            self.entries.append((node.step, wanted, tuple(args)))
        places[node] = place = len(places)
        return place
