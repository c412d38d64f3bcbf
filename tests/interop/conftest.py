import numpy as np
import pytest

import ndx as nd

VALUES = np.random.default_rng(0).random((256, 288))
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
