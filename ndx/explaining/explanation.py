"""Plans the pending arrays as an evaluation would, and stops there."""

from dataclasses import dataclass
from html import escape
from textwrap import indent
from typing import Any

import numpy as np

from ndx.arrays import NDArray
from ndx.engine.evaluation import batches
from ndx.engine.graph import LOCK
from ndx.engine.schedule import build
from ndx.engine.trace import Trace
from ndx.explaining.drawing import draw
from ndx.explaining.kernels import Kernel, describe

NOTHING_PENDING = (
    "No kernel is waiting: the values are in memory.\n"
    "Small arrays, scalar results and operations on memory that NumPy shares are computed at once."
)


@dataclass(frozen=True, repr=False)
class Explanation:
    """The kernels that some arrays are waiting for. It prints as text, and draws in Jupyter."""

    kernels: tuple[Kernel, ...]
    shows_source: bool = False

    @property
    def source(self) -> str:
        """The source of every kernel."""
        return "\n".join(f"# {kernel.heading}\n{kernel.source}" for kernel in self.kernels)

    def __repr__(self) -> str:
        texts = (
            f"{kernel}\n\n{indent(kernel.source, '    ')}" if self.shows_source else str(kernel)
            for kernel in self.kernels
        )
        return "\n".join(texts) or NOTHING_PENDING

    def _repr_html_(self) -> str:
        if not self.kernels:
            return f"<pre>{escape(NOTHING_PENDING)}</pre>"
        sources = (
            f"<details open><summary>Source of kernel {kernel.number}</summary>"
            f"<pre>{escape(kernel.source)}</pre></details>"
            for kernel in self.kernels
            if self.shows_source
        )
        return f'<div style="overflow-x: auto">{draw(self.kernels)}</div>{"".join(sources)}'


def explain(*arrays: Any, source: bool = False) -> Explanation:
    """The kernels that `evaluate(*arrays)` would run, and why they are separate. Nothing runs.

    With `source`, the code of each kernel is shown too.
    """
    for each in arrays:
        if not isinstance(each, (np.ndarray, np.generic, int, float, complex)):
            raise TypeError(f"explain takes arrays, as in explain(x, y), not {type(each).__name__}")
    kernels: list[Kernel] = []
    with LOCK:
        nodes = [each._node for each in arrays if type(each) is NDArray and each._buffer is None]
        for wishes in batches(nodes):
            trace = Trace(wishes)
            for node in wishes:
                if node not in trace.places:
                    trace.visit(node)
            kernels += describe(build(tuple(trace.entries)), trace.scalars, len(kernels) + 1)
    return Explanation(tuple(kernels), source)
