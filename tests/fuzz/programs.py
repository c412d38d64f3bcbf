"""Whole random programs, each from one seed."""

from random import Random

from tests.fuzz import limits
from tests.fuzz.steps import KINDS, next_line, random_shape
from tests.fuzz.twins import COMPARE_ALL, Line, Mismatch, Twins, shrink

LINES = 14


def run_program(seed, *tables):
    """Raises a Mismatch whose last note is the shortest program found that shows it."""
    random, twins = Random(seed), Twins()
    shape = random_shape(random)
    with limits.lowered(random, limits.GRAPH, *tables):
        try:
            for kind in ["create", "create", *random.choices(KINDS, k=LINES - 2)]:
                twins.run(next_line(kind, random, twins.arrays, shape))
            twins.run(Line(COMPARE_ALL))
        except Mismatch as mismatch:
            lines = "\n".join(line.source for line in shrink(twins.lines))
            mismatch.add_note(f"# seed {seed}, shrunk:\n{lines}")
            raise
