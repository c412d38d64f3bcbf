"""Write docs/coverage.md, which says how each function runs: python -m tools.coverage_page"""

import textwrap
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

import ndx as nd
from ndx.arrays.bridge import IMPLEMENTATIONS
from ndx.ops import UFUNCS
from ndx.routines.composing import ROUTINES

PAGE = Path(__file__).parents[1] / "docs" / "coverage.md"
INTRODUCTION = """\
# Which functions run as kernels

Every public name of NumPy is in ndx. This page says what runs each function on large arrays on the
CPU. Small arrays, dtypes without kernels and rare options go through NumPy, with the same results;
`with nd.profile() as p:` shows what a given program does.

`python -m tools.coverage_page` writes this page from the code.

| Name | What to know |
|---|---|
| `random` | It gives NumPy's numbers for a seed on the CPU, and shares NumPy's global state. |
| `default_rng` | Its large uniform, normal and exponential draws use all cores. |
| `Generator`, `RandomState` | SciPy, scikit-learn and their like get NumPy's arrays from them. |
| `uint8`, `float32`, ... | They are NumPy's classes: `nd.uint8(x)` is a NumPy array. |
| `ma`, `matrix`, `memmap` | They are NumPy's subclasses, and keep their own behaviour. |
"""
UFUNC, REDUCTION, FUSED, JOINING, CREATION, FREE, NUMPY = SECTIONS = (
    ("Ufuncs with a kernel", "They fuse with each other, and into reductions and writes."),
    ("Reductions and scans", "Whatever computes their operand is fused in."),
    ("Built from kernels", "Their usual forms are made of ndx's operations, and fuse as those do."),
    ("Joining and repeating", "Kernels compute each part straight into its place in the result."),
    ("Creation", "A constant or a copy takes no memory until something needs it stored."),
    ("Attributes and methods", "They are the array's own, and store it only to make a view."),
    ("Through NumPy", "Their operands are computed first. Their results are NDArrays again."),
)
SECTION_OF_MODULE = {
    "reductions": REDUCTION, "statistics": REDUCTION, "ufuncs": FUSED, "elementwise": FUSED,
    "calculus": FUSED, "products": FUSED, "searching": FUSED, "rolling": FUSED,
    "joining": JOINING, "conversion": CREATION, "creation": CREATION, "attributes": FREE,
}  # fmt: skip
# Their modules only choose a device for them.
MADE_BY_NUMPY = {"create", "from_dlpack"}


def section_of(function: Any) -> tuple[str, str] | None:
    """Where one of NumPy's names belongs, or None if ndx has the very same object."""
    if type(function) is np.ufunc:
        return UFUNC if function in UFUNCS else NUMPY
    ours = ROUTINES.get(function) or IMPLEMENTATIONS.get(function)
    if ours is None:
        return None
    if ours.__code__.co_name in MADE_BY_NUMPY:
        return NUMPY
    return SECTION_OF_MODULE.get(Path(ours.__code__.co_filename).stem, NUMPY)


def page() -> str:
    names: dict[Any, list[str]] = {section: [] for section in (*SECTIONS, None)}
    for prefix, ours, numpys in ("", nd, np), ("linalg.", nd.linalg, np.linalg):
        for name in sorted(numpys.__all__):
            function = getattr(numpys, name)
            if type(function) is np.ufunc or type(getattr(ours, name)) is FunctionType:
                names[section_of(function)].append(f"`{prefix}{name}`")
    names[NUMPY].append("and all of `fft`, `random`, `ma`, `polynomial`, `strings` and `lib`.")
    parts = [INTRODUCTION]
    for section in SECTIONS:
        listed = textwrap.fill(", ".join(names[section]), 100)
        parts.append("## {}\n\n{}\n\n{}\n".format(*section, listed))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
