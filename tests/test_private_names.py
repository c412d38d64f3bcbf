"""What a new NumPy or Numba may change without notice is kept to known places."""

import re
from pathlib import Path

import numpy as np
import pytest

import ndx as nd
from ndx import numpy_internals

PACKAGE = Path(nd.__file__).parent
PLACES = {
    r"\b(np|numpy)\._[A-Za-z]|from numpy\S* import .*\b_[a-z]": {"numpy_internals.py"},
    r"\b(llvmlite|binding|ir)\._[A-Za-z]|llvmlite\.binding\.ffi": set(),
    r"\bnumba(\.cuda)?\.(core|np|_[a-z])": {
        "kernels/jit.py",  # the compiler's lock, and a function's LLVM
        "cuda/compiler.py",  # numba-cuda's lock
        "decorators/flow.py",  # the bytecode reader
        "interop/numba.py",  # the unboxing of arrays
    },
}


@pytest.mark.parametrize("pattern", PLACES)
def test_private_names_stay_in_their_places(pattern):
    users = [path for path in PACKAGE.rglob("*.py") if re.search(pattern, path.read_text())]
    assert {path.relative_to(PACKAGE).as_posix() for path in users} == PLACES[pattern]


def test_the_address_is_where_ndx_reads_it():
    x = np.arange(12).reshape(3, 4)
    for each in x, x[1:, ::-1], x[2, 1, ...], x[1:].view(np.recarray):
        assert numpy_internals.address_of(each) == each.ctypes.data


def test_the_token_changes_with_the_errstate():
    with np.errstate(over="warn"):
        first = numpy_internals.errstate_token()
        assert numpy_internals.errstate_token() is first
        np.seterr(over="raise")
        assert numpy_internals.errstate_token() is not first
    assert numpy_internals.errstate_token(None) is not first
