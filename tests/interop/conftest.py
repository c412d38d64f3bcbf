import os
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import ndx as nd

ROOT = Path(__file__).parents[2]
VALUES = np.random.default_rng(0).random((256, 160))
VALUES.flags.writeable = False


@pytest.fixture
def values():
    """What `pending()` will hold."""
    return VALUES * 2 + 1


@pytest.fixture
def pending():
    """Makes a large array that has not been computed, from `pick` of the test's data."""

    def make(pick=lambda x: x):
        array = nd.array(pick(VALUES)) * 2 + 1
        assert nd.explain(array).kernels
        return array

    return make


@pytest.fixture
def run_python():
    """Runs a script in a new interpreter, unless the library that it `needs` is missing."""

    def run(script, needs="numpy", **variables):
        if not find_spec(needs):
            pytest.skip(f"{needs} is not installed")
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(
            command, env=os.environ | variables, cwd=ROOT, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    return run
