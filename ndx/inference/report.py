"""What `infer` found, and its table of steps."""

import html
from collections.abc import Iterator, Sequence
from typing import Any

from ndx.shapes.convention import is_legacy
from ndx.shapes.partial import UNKNOWN, Size
from ndx.shapes.solver import export_size
from ndx.shapes.symbolic import Expression, expand

from .spec import Spec, ordinary_shape, shape_text
from .trace import Step
from .tracer import Tracer
from .trees import leaves, map_leaves

COLUMNS = ("value", "operation", "shape", "dtype", "line")
MAX_OPERANDS_SHOWN = 6


class Inference:
    """The result of `infer`. It prints as a table of every step's shape and dtype.

    `inputs` and `outputs` are flat tuples of Spec. `arguments` and `result` hold the same Specs
    in the tuples, lists and dicts in which the function took and returned them.
    """

    def __init__(self, arguments: tuple[Any, ...], result: Any, steps: Sequence[Step]) -> None:
        self.arguments: tuple[Any, ...] = map_leaves(_spec_of, arguments)
        self.result: Any = map_leaves(_spec_of, result)
        self.inputs: tuple[Spec, ...] = _specs_in(self.arguments)
        self.outputs: tuple[Spec, ...] = _specs_in(self.result)
        self._ends = [[x for x in leaves(end) if type(x) is Tracer] for end in (arguments, result)]
        self._steps = steps

    @property
    def complete(self) -> bool:
        """Whether the shapes of the inputs and outputs hold only numbers and names."""
        shapes = map(ordinary_shape, self.inputs + self.outputs)
        return all(shape is not None and UNKNOWN not in shape for shape in shapes)

    def _rows(self) -> Iterator[tuple[str, ...]]:
        inputs, outputs = self._ends
        for array in inputs:
            yield _row(array.label, "input", array, "")
        for step in self._steps:
            for array in step.results:
                yield _row(array.label, _call_text(step), array, step.location.brief)
        for array in outputs:
            yield _row(array.label, "output", array, "")

    def __repr__(self) -> str:
        rows = [COLUMNS, *self._rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def _repr_html_(self) -> str:
        def cells(tag: str, row: Sequence[str]) -> str:
            texts = (f'<{tag} style="text-align:left">{html.escape(text)}</{tag}>' for text in row)
            return f"<tr>{''.join(texts)}</tr>"

        body = "\n".join(cells("td", row) for row in self._rows())
        return f"<table><thead>{cells('th', COLUMNS)}</thead><tbody>\n{body}\n</tbody></table>"


def _spec_of(leaf: Any) -> Any:
    return leaf.spec() if type(leaf) is Tracer else leaf


def _specs_in(tree: Any) -> tuple[Spec, ...]:
    return tuple(leaf for leaf in leaves(tree) if type(leaf) is Spec)


def _call_text(step: Step) -> str:
    labels = [operand.label for operand in step.operands if operand.label]
    if len(labels) > MAX_OPERANDS_SHOWN:
        labels[MAX_OPERANDS_SHOWN - 2 : -1] = ["..."]
    return f"{step.operation}({', '.join(labels)})"


def _row(label: str, operation: str, array: Tracer, line: str) -> tuple[str, ...]:
    spec = array.spec()
    if spec.ndim is None or is_legacy():
        shape = shape_text(ordinary_shape(spec))
    else:
        sizes = [_size_text(size) for size in array.shape_var.shape]
        shape = f"({', '.join(sizes)}{',' * (len(sizes) == 1)})"
    return label, operation, shape, "?" if spec.dtype is None else str(spec.dtype), line


def _size_text(size: Size) -> str:
    """A number or a name; failing that, a formula in names, such as 2*batch; failing that, -1."""
    if export_size(size) == UNKNOWN:
        formula = expand(size)
        if not isinstance(formula, Expression) or all(each.name for each in formula.symbols()):
            return str(formula)
    return str(export_size(size))
