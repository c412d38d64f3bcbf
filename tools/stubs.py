"""Write the stubs that show editors each of NumPy's names in ndx: python -m tools.stubs

They list every name because Jedi does not follow `from numpy import *`.
"""

import ast
import textwrap
from importlib import import_module
from pathlib import Path

import numpy as np

import ndx as nd

PACKAGE = Path(nd.__file__).parent
MODULES = "__init__ fft linalg random ma polynomial testing typing lib/stride_tricks"
HEADER = "# Written by tools/stubs.py from NumPy {}.{}.".format(*np.__version__.split("."))


def own_names() -> set[str]:
    """Those that ndx/_own.pyi declares by hand."""
    names = set()
    for node in ast.parse((PACKAGE / "_own.pyi").read_text()).body:
        match node:
            case ast.ImportFrom(names=aliases):
                names |= {alias.asname for alias in aliases if alias.asname}
            case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
                names.add(name)
    return names


def stub(path: str) -> str:
    is_root = path == "__init__"
    module = "numpy" if is_root else f"numpy.{path.replace('/', '.')}"
    names = set(import_module(module.replace("numpy", "ndx")).__all__)
    names -= own_names() if is_root else set()
    listed = " ".join(f"{name}~as~{name}," for name in sorted(names))
    packed = textwrap.indent(textwrap.fill(listed, 96), "    ").replace("~", " ")
    lines = [HEADER, "# ruff: noqa", "# mypy: ignore-errors", "# fmt: off"]
    lines += ["from ndx._own import *"] * is_root
    lines += [f"from {module} import (", packed, ")"]
    return "\n".join(lines + ["__version__: str"] * is_root) + "\n"


def stubs() -> dict[Path, str]:
    return {PACKAGE / f"{path}.pyi": stub(path) for path in MODULES.split()}


if __name__ == "__main__":
    for file, text in stubs().items():
        file.write_text(text)
