"""Draws kernels as SVG: a frame for each, in which its values flow from left to right.

A value keeps its row until its last reader, so no line passes behind a box. The text takes the
page's colour and the fills are translucent, which suits light themes and dark ones.
"""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import accumulate, count
from typing import NamedTuple

from ndx.explaining.kernels import Kernel, Line

COLOURS = "#3b82f6", "#e8790c", "#16a34a", "#c026d3", "#0d9488", "#dc2626"
GREY = "#888888"
LETTER = 7.3  # the width of one, in pixels, at the size below
FONT = 'font-family="monospace" font-size="12" fill="currentColor"'
BOX, ROW, GAP, MARGIN, HEADING = 36, 46, 24, 12, 32
SMALLEST = 0.7  # a wide drawing shrinks this far to fit the page, and then scrolls


class Box(NamedTuple):
    line: Line
    x: float
    y: float
    width: float


def draw(kernels: Sequence[Kernel]) -> str:
    layouts = [_lay_out(kernel.lines) for kernel in kernels]
    width = MARGIN + max(
        *(box.x + box.width for boxes in layouts for box in boxes.values()),
        *(MARGIN + LETTER * len(kernel.heading) for kernel in kernels),
    )
    frames, top = [], 1.0
    colours: dict[str, str] = {}  # a stored value keeps that of the kernel that stores it
    for kernel, boxes in zip(kernels, layouts, strict=True):
        colour = COLOURS[(kernel.number - 1) % len(COLOURS)]
        colours |= {line.name: colour for line in kernel.lines if line.operation}
        height = max(box.y for box in boxes.values()) + BOX + MARGIN
        frames.append(
            f'<g class="ndx-kernel" transform="translate(1 {top:g})">'
            f'<rect width="{width:g}" height="{height:g}" rx="8" fill="{colour}" '
            f'fill-opacity="0.06" stroke="{colour}"/>'
            f'<text x="{MARGIN}" y="20" font-weight="bold">{escape(kernel.heading)}</text>'
            + "".join(_edges(boxes))
            + "".join(_box(box, colours.get(name, GREY)) for name, box in boxes.items())
            + "</g>"
        )
        top += height + MARGIN
    width, height = width + 2, top - MARGIN + 1
    fit = f"max-width: 100%; min-width: {SMALLEST * width:g}px; height: auto"
    size = f'width="{width:g}" height="{height:g}" viewBox="0 0 {width:g} {height:g}" style="{fit}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {FONT}>{"".join(frames)}</svg>'


def _labels(line: Line) -> tuple[str, str]:
    if not line.operation:
        return f"read {line.name}", line.type
    if line.stored:
        return f"{line.name} = {line.operation}", f"store {line.type}"
    return f"{line.name} = {line.operation}", ", ".join(line.arguments)


def _lay_out(lines: Sequence[Line]) -> dict[str, Box]:
    column: dict[str, int] = {}
    for line in lines:
        column[line.name] = 1 + max((column.get(name, -1) for name in line.arguments), default=-1)
    readers = {name: [line.name for line in lines if name in line.arguments] for name in column}
    for name in reversed(column):  # as late as it can be, which keeps the lines short
        column[name] = min((column[each] - 1 for each in readers[name]), default=column[name])

    row: dict[str, int] = {}
    free_from: dict[int, int] = {}  # the column, for each row
    widths = [0.0] * (max(column.values()) + 1)
    for line in sorted(lines, key=lambda line: column[line.name]):
        name, here = line.name, column[line.name]
        row[name] = next(k for k in count() if free_from.get(k, 0) <= here)
        free_from[row[name]] = max((column[each] for each in readers[name]), default=here + 1)
        widths[here] = max(widths[here], MARGIN + LETTER * max(map(len, _labels(line))))
    starts = list(accumulate((width + GAP for width in widths), initial=MARGIN))
    return {
        line.name: Box(line, starts[k], HEADING + ROW * row[line.name], widths[k])
        for line in lines
        for k in [column[line.name]]
    }


def _edges(boxes: dict[str, Box]) -> Iterator[str]:
    for box in boxes.values():
        for source in (boxes[name] for name in box.line.arguments if name in boxes):
            start, end, bend = source.y + BOX / 2, box.y + BOX / 2, box.x - GAP / 2
            yield (
                f'<path d="M{source.x + source.width:g} {start:g} H{box.x - GAP:g} '
                f"C{bend:g} {start:g} {bend:g} {end:g} {box.x:g} {end:g}"
                f'" fill="none" stroke="{GREY}" stroke-width="1.3"/>'
            )


def _box(box: Box, colour: str) -> str:
    line, (title, detail) = box.line, _labels(box.line)
    in_memory = line.stored or not line.operation
    style = 'rx="2" fill-opacity="0.28"' if in_memory else 'rx="12" fill-opacity="0.08"'
    return (
        f'<g transform="translate({box.x:g} {box.y:g})" text-anchor="middle">'
        f"<title>{escape(str(line))}</title>"
        f'<rect width="{box.width:g}" height="{BOX}" {style} fill="{colour}" stroke="{colour}"/>'
        f'<text x="{box.width / 2:g}" y="15">{escape(title)}</text>'
        f'<text x="{box.width / 2:g}" y="29" opacity="0.7">{escape(detail)}</text></g>'
    )
