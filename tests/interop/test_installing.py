"""What importing ndx brings with it, and installing it away from the checkout."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests import isolated

ROOT = Path(__file__).parents[2]


def test_ndx_imports_nothing_but_numpy():
    code = """
        import sys, numpy
        before, known = set(sys.modules), {"numpy", *sys.stdlib_module_names}
        import ndx
        print({name.split(".")[0] for name in set(sys.modules) - before} - known)
    """
    assert isolated.run(code) == "{'ndx'}"


@pytest.mark.slow
@pytest.mark.parametrize("imports", ["{}, ndx", "ndx, {}"])
@pytest.mark.parametrize(
    ("library", "check"),
    [
        ("numba", "numba.njit(lambda x: x.sum())(x) == 3"),
        ("dask.array", "type((dask.array.ones(3) + x).compute()) is ndx.NDArray"),
        ("distributed", "'device' in distributed.protocol.serialize(x)[0]['sub-header']"),
    ],
)
def test_an_adapter_comes_with_its_library_in_either_order(library, check, imports):
    if not find_spec(library.split(".")[0]):
        pytest.skip(f"needs {library}")
    code = f"""
        import {imports.format(library)}
        x = ndx.ones(3)
        print({check}, type({library}.__loader__).__name__)
    """
    assert isolated.run(code) == "True SourceFileLoader"


def run(*command, cwd):
    variables = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs a clone")
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_it_runs_in_a_fresh_environment(way, tmp_path):
    """Both install the last commit, and fetch NumPy and Numba."""
    source = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        pytest.importorskip("build")
        run("git", "clone", "--quiet", ROOT, "clone", cwd=tmp_path)
        run(sys.executable, "-m", "build", "--outdir", "dist", "clone", cwd=tmp_path)
        (source,) = tmp_path.glob("dist/*.whl")
        shutil.rmtree(tmp_path / "clone")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "install", "--no-compile", source, cwd=tmp_path)
    assert "cpu" in run(python, "-m", "ndx", cwd=tmp_path)
    package = Path(run(python, "-c", "import ndx; print(*ndx.__path__)", cwd=tmp_path).strip())
    assert package.is_relative_to(tmp_path)
    assert (package / "py.typed").exists() and (package / "__init__.pyi").exists()
