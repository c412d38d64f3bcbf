"""Random programs give NumPy's answers. `tools/fuzz.py` runs many more of them."""

from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from tests.fuzz import limits
from tests.fuzz.mutations import MUTATIONS, first_catch
from tests.fuzz.programs import run_program
from tests.fuzz.steps import KINDS, next_line, random_shape
from tests.fuzz.twins import COMPARE_ALL, Line, Twins

RANDOMS = st.randoms(use_true_random=True)


class Program(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.twins, self.patches = Twins(), ExitStack()

    @initialize(random=RANDOMS)
    def begin(self, random):
        self.shape = random_shape(random)
        self.patches.enter_context(limits.tier(compiled=False))
        self.patches.enter_context(limits.lowered(random, limits.GRAPH))

    @rule(kind=st.sampled_from(KINDS), random=RANDOMS)
    def step(self, kind, random):
        self.twins.run(next_line(kind, random, self.twins.arrays, self.shape))

    def teardown(self):
        with self.patches:
            self.twins.run(Line(COMPARE_ALL))


TestProgram = Program.TestCase
TestProgram.settings = settings(
    max_examples=40,
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@pytest.mark.parametrize("count", [800, pytest.param(10_000, marks=pytest.mark.slow)])
def test_programs_step_by_step(count):
    with limits.tier(compiled=False):
        for seed in range(count):
            run_program(seed)


@pytest.mark.parametrize("count", [3, pytest.param(60, marks=pytest.mark.slow)])
def test_programs_as_kernels(count):
    with limits.tier(compiled=True):
        for seed in range(count):
            run_program(seed, limits.TASKS, limits.BLOCKS)


@pytest.mark.parametrize("name", MUTATIONS)
def test_the_fuzzer_catches(name):
    assert first_catch(name) is not None


DENSE = "v0 = xp.array(make(1, (4, 8), 'd', 'dense'))"
REGRESSIONS = {
    "a type error comes before a shape error": [DENSE, "v1 = v0 & v0.T"],
    "a copy puts a repeated axis innermost": ["v0 = xp.array(make(1, (5, 2), 'f', 'broadcast'))"],
    "a ragged array holds its rows themselves": [
        DENSE, "v1 = v0 + 1", "rows = xp.array([v0[0], v0[1, :3]], object)", "v2 = v0 * 2",
        "rows[0][...] = 7",
    ],
    "a view stays writeable when its base does not": [
        DENSE, "v1 = v0[1:]", "v0.flags.writeable = False", "v2 = v0 * 2", "xp.flip(v1)[...] = 7",
    ],
    "a dtype's metadata stays with its array": [
        "v0 = xp.array(np.ones(77, np.dtype('f', metadata={'a': 1})))", "v1 = v0 * 2",
        "seen = [bool(x.dtype.metadata) for x in (v0, v0.copy(), xp.arange(77, dtype='f') * 2)]",
    ],
    "int64 does not turn into longlong": [
        "v0 = xp.arange(78, dtype='q') + 1", "seen = type((xp.arange(78) + 1)[0]) is np.int64",
    ],
}  # fmt: skip


@pytest.mark.parametrize("name", REGRESSIONS)
def test_regressions(name, monkeypatch):
    monkeypatch.setattr("ndx.settings.small", 0)
    twins = Twins()
    with limits.tier(compiled=False):
        for source in [*REGRESSIONS[name], COMPARE_ALL]:
            twins.run(Line(source))
    assert twins.errors == ("error" in name)
