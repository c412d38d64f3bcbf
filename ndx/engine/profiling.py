"""Counts what ran as kernels, what was compiled and what went to NumPy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

KERNEL, UNFUSED, COMPILE, FALLBACK = "kernel", "unfused", "compile", "fallback"
_COLOURS = {KERNEL: "#3b82f6", UNFUSED: "#0d9488", COMPILE: "#888888", FALLBACK: "#e8790c"}


class Event(NamedTuple):
    kind: str
    name: str


class Profile:
    """The calls and seconds spent on each event, in every thread, while the profile was open."""

    def __init__(self) -> None:
        self.events: dict[Event, tuple[int, float]] = {}

    def _count(self, *kinds: str) -> int:
        return sum(calls for event, (calls, _) in self.events.items() if event.kind in kinds)

    @property
    def kernels(self) -> int:
        """Programs run, whether compiled or still step by step."""
        return self._count(KERNEL, UNFUSED)

    @property
    def compiles(self) -> int:
        return self._count(COMPILE)

    @property
    def fallbacks(self) -> int:
        """Calls on large arrays that went to NumPy or CuPy."""
        return self._count(FALLBACK)

    def rows(self) -> list[tuple[str, str, int, float]]:
        """Kind, name, calls and seconds, the slowest first."""
        rows = [(*event, *totals) for event, totals in self.events.items()]
        return sorted(rows, key=lambda row: -row[3])

    def __repr__(self) -> str:
        lines = [f"{'ms':>10} {'calls':>7}  {'kind':8}  what"]
        lines += [f"{s * 1e3:10.3f} {n:7}  {kind:8}  {name}" for kind, name, n, s in self.rows()]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from html import escape

        rows, left = self.rows(), 'style="text-align: left"'
        total = sum(seconds for *_, seconds in rows) or 1.0
        body = "".join(
            f'<tr><td><div style="width: {8 * seconds / total:.2f}em; height: 1em; '
            f'background: {_COLOURS[kind]}"></div></td><td>{seconds * 1e3:.3f}</td>'
            f"<td>{calls}</td><td {left}>{kind}</td><td {left}>{escape(name)}</td></tr>"
            for kind, name, calls, seconds in rows
        )
        return (
            f"<table><thead><tr><th {left}>share</th><th>ms</th><th>calls</th><th {left}>kind</th>"
            f"<th {left}>what</th></tr></thead><tbody>{body}</tbody></table>"
        )


OPEN: list[Profile] = []


@contextmanager
def profile() -> Iterator[Profile]:
    """Count kernels, compiles and fallbacks to NumPy, with their times, inside a `with` block."""
    opened = Profile()
    OPEN.append(opened)
    try:
        yield opened
    finally:
        OPEN.remove(opened)


def note(kind: str, name: str, seconds: float) -> None:
    event = Event(kind, name)
    for opened in OPEN:
        calls, total = opened.events.get(event, (0, 0.0))
        opened.events[event] = calls + 1, total + seconds
