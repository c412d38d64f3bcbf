"""What the benchmarks time gives NumPy's answers."""

import numpy as np
import pytest

import ndx as nd
from benchmarks import race, small
from benchmarks.programs import PROGRAMS
from benchmarks.timing import agree
from benchmarks.workloads import WORKLOADS
from ndx import __main__ as demo


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_workload(workload):
    inputs = race.inputs_of(workload, 150_000)
    assert agree(race.on_ndx(workload, inputs)(), workload.run(np, *inputs))


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    assert agree(PROGRAMS[name](nd), PROGRAMS[name](np))


@pytest.mark.parametrize("call", [call for call in small.CALLS if "= " not in call])
def test_small_arrays_have_numpys_own_bits(call):
    got, want = (eval(call, small.operands(xp, 1000)) for xp in (nd, np))
    np.testing.assert_array_equal(got, want, strict=True)


def test_python_m_ndx_checks_its_answers(capsys, monkeypatch):
    monkeypatch.setattr(demo, "SHAPE", (300, 300))
    monkeypatch.setattr(demo, "_fastest", lambda call, seconds: 1.0)
    assert demo.main() == 0
    assert "cpu: " in capsys.readouterr().out
    monkeypatch.setitem(demo.RACES, "unfair", lambda xp, a, b: a + (xp is nd))
    assert demo.main() == 1
    assert "WRONG ANSWER" in capsys.readouterr().out
