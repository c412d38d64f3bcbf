import os
from pathlib import Path

import pytest

nbformat = pytest.importorskip("nbformat")
ROOT = Path(__file__).parents[2]
SHOWN = {  # in each notebook's output
    "tour": ["<svg", "image/png", "<table", "fallback"],
    "shapes": ["<table", "In[1]:6", "ValueError"],
    "gpu": ["<svg", "cpu"],
}


def read(name):
    return nbformat.read(ROOT / "examples" / f"{name}.ipynb", as_version=4)


def test_every_notebook_is_run_and_none_holds_old_output():
    assert {path.stem for path in ROOT.glob("examples/*.ipynb")} == SHOWN.keys()
    assert not any(cell.get("outputs") for name in SHOWN for cell in read(name).cells)


@pytest.mark.slow
@pytest.mark.parametrize("name", SHOWN)
def test_it_runs(name, tmp_path, monkeypatch):
    for library in ("ipykernel", "matplotlib"):
        pytest.importorskip(library)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = pytest.importorskip("nbclient").execute(read(name), cwd=tmp_path, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert [text for text in SHOWN[name] if text not in str(outputs)] == []
