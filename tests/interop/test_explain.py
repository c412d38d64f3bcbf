import gc
import weakref
from xml.etree import ElementTree

import numpy as np
import pytest

import ndx as nd

SVG = "{http://www.w3.org/2000/svg}"
CASES = {  # name: (expression, why each kernel after the first is separate)
    "chain": (lambda x: (x * 2 + 1,), []),
    "two results": (lambda x: (x + 1, x - 1), []),
    "centred": (lambda x: (x - x.max(axis=1, keepdims=True),), ["it needs a finished reduction"]),
    "two axes": (lambda x: (x.max(axis=0), x.max(axis=1)), ["it reduces other axes"]),
}


@pytest.fixture
def x(compiled, device):
    return nd.array(np.arange(12.0).reshape(3, 4))


@pytest.mark.parametrize("name", CASES)
def test_it_foretells_the_kernels_and_runs_none(name, x):
    expression, reasons = CASES[name]
    results = expression(x)
    with nd.profile() as explaining:
        explained = nd.explain(*results, source=True)
        text, page = repr(explained), explained._repr_html_()
    with nd.profile() as running:
        nd.evaluate(*results)
    assert not explaining.events
    assert running.kernels == len(explained.kernels)
    assert [kernel.reason for kernel in explained.kernels] == ["", *reasons]
    frames = ElementTree.fromstring(f"<p>{page.replace(' open>', '>')}</p>").iter(f"{SVG}g")
    headings = [g.findtext(f"{SVG}text") for g in frames if g.get("class") == "ndx-kernel"]
    assert headings == [line for line in text.splitlines() if line.startswith("kernel")]
    assert ("@njit" if x.device == "cpu" else "@cuda.jit") in text
    assert not nd.explain(*results).kernels


def test_the_text(x):
    y = (x - x.prod(axis=1, keepdims=True)) * 2.5j
    assert repr(nd.explain(y)).splitlines() == [
        f"kernel 1 on {x.device}, over (3, 4)",
        "    read x0: float64[3, 4]",
        "    t0 = prod(x0, axis=1) -> store float64[3, 1]",
        f"kernel 2 on {x.device}, over (3, 4): "
        "separate because a product or scan sets its own order",
        "    read x0: float64[3, 4]",
        "    read t0: float64[3, 1]",
        "    t1 = subtract(x0, t0)",
        "    t2 = multiply(t1, 0+2.5j) -> store complex128[3, 4]",
    ]


def test_it_keeps_no_memory_alive(pending):
    y = pending()
    buffer = weakref.ref(y._node.args[0].args[0].buffer)
    explained = nd.explain(y)
    del y
    gc.collect()
    assert buffer() is None and explained.kernels


@pytest.mark.parametrize("done", [np.ones(3), np.float64(1), nd.ones(3)])
def test_what_is_computed_already(done):
    assert "No kernel is waiting" in repr(nd.explain(done))
    assert "No kernel is waiting" in nd.explain(done)._repr_html_()


def test_it_takes_only_arrays():
    with pytest.raises(TypeError, match="not list"):
        nd.explain([nd.ones(3)])


def test_a_profile_is_a_table_in_jupyter(pending):
    with nd.profile() as p:
        nd.sort(pending())
    rows = ElementTree.fromstring(p._repr_html_()).findall("tbody/tr")
    shown = [(row[3].text, row[4].text, int(row[2].text)) for row in rows]
    assert shown == [row[:3] for row in p.rows()] and ("fallback", "sort", 1) in shown
