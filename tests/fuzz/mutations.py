"""Deliberate faults, which the fuzzer must find."""

import pytest

from ndx.arrays import ndarray, writes
from tests.fuzz import limits
from tests.fuzz.programs import run_program
from tests.fuzz.twins import Mismatch

MUTATIONS = {
    "no flush before a write": (writes, "writable", ndarray.buffer_of),
    "no overlap check": (writes, "_apart_from", lambda target, arg: arg),
    "an export does not expose": (ndarray, "pin", lambda storage: None),
    "NumPy's operands are not exposed": (ndarray, "pin_for_good", lambda storage: None),
}


def first_catch(name, programs=3000):
    """The first mismatch with the fault in place, or None."""
    with limits.tier(compiled=False), pytest.MonkeyPatch.context() as patch:
        patch.setattr(*MUTATIONS[name])
        try:
            for seed in range(programs):
                run_program(seed)
        except Mismatch as mismatch:
            return mismatch
    return None
