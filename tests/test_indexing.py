"""Reading and writing by every kind of index."""

import numpy as np
import pytest

import ndx as nd
from tests.differential import JUST_LARGE, LARGE, SMALL, cases, check, check_everywhere, lines

INDICES = """
    f8[3]
    f8[np.int8(-1)]
    f8[xp.array(2)]
    f8[1:-1:2]
    f8[::-1]
    f8[xp.array(1) : xp.array(4)]
    f8[n:]
    f8[...]
    f8[()]
    f8[None]
    f8[True]
    f8[xp.array(False)]
    f8[mask]
    f8[np.asarray(mask)]
    f8[f8 > 1000]
    f8[::-1][f8 > 3]
    f8[mask, None]
    f8[picks]
    f8[np.asarray(picks)]
    f8[picks.astype("i4")[::-1]]
    f8[u1 % 7]
    f8[u8 % 7]
    f8[(i2 % 7).astype(">i2")]
    f8[::2][picks // 3]
    f8[I8 % 5]
    f8[I8.T % 5]
    f8[picks[:0]]
    f8[[]]
    f8[[0, -1, 0]]
    f8[[xp.array(1), xp.array(2)]]
    f8[range(3)]
    f8[picks,]
    f8[..., picks]
    f8[:3][i8 % 3]
    c8[picks]
    f2[mask]
    b1[b1]
    F8[1]
    F8[1, 2]
    F8[:, 1]
    F8[-1, ..., None]
    F8[Mask]
    F8.T[Mask.T]
    F8[xp.asfortranarray(Mask)]
    F8[Mask[:, 0]]
    F8[:, [True, False, True]]
    F8[Mask[:, 0], 1:]
    F8[Mask[:, 0], [1]]
    F8[Mask.nonzero()]
    F8[picks // 4]
    F8[picks // 4, picks % 3]
    F8[xp.arange(len(F8)), F8.argmax(1)]
    F8[xp.ix_([0, 2], [2, 1])]
    F8[xp.array([[0], [1]]), xp.array([2, 0])]
    cube[[1, 0], :, [0, 2]]
    cube[1, picks // 7, ::-1]
    cube[:, cube[0] > 3]
    cube[cube[..., 0] > 3, 1]
    f8.astype(">f8")[mask]
    c16.view("f8,f8")["f1"]
"""


@cases(INDICES)
def test_reading(source):
    """The result is a view where NumPy's is one, and otherwise does not follow its source."""
    name = source.partition("[")[0].partition(".")[0]
    check_everywhere(f"found = {source}; early = found + 0; {name}[...] = 0; found, early")


@cases(INDICES)
def test_writing(source):
    name = source.partition("[")[0].partition(".")[0]
    writes = f"{source} = 0; first = {name}.copy(); {source} += {source} == 0"
    for n in (SMALL, JUST_LARGE):
        check(f"before = {name}.copy(); {writes}; before, first, {name}", n, pending=True)


ASSIGNMENTS = """
    i4[:] = f8 * -0.7; i4
    i1[1:] = i8[:-1] * 9; i1
    b1[...] = odd; b1
    f4[:] = c8; f4
    f2[::2] = 1e6; f2
    u1[:] = np.int64(7); u1
    f8[:] = "2.5"; f8
    f8[:] = None; f8
    f8[:] = xp.array(2); f8
    f8[:] = range(n); f8
    f8[:] = i1[None, None] + 1; f8
    F8[:] = [1, 2, 3]; F8
    F8[...] = F8[:, :1] * 2; F8
    F8.T[:] = F8[:, 0]; F8
    F8[:, [0, 2]] = F8[:, [2, 0]]; F8
    F8[0], F8[1] = F8[1], F8[0]; F8
    f8[0] = f8.sum(keepdims=True)[0]; f8
    f8[mask] = f8[::-1][mask]; f8
    f8[mask] = [2]; f8
    f8[mask] = xp.array(2); f8
    f8[f8 > 3] = nan; f8
    f8[1:][f8[:-1] > 3] = 0; f8
    i4[mask] = -2.7; i4
    b1[b1] = False; b1
    c8[mask] = 1j; c8
    F8[Mask[:, 0]] = [1, 2, 3]; F8
    f8[picks] = i8; f8
    f8[xp.arange(n)[::-1]] = f8; f8
    i8[i8 % 7] = i8; i8
    f8[:] = np.asarray(f8)[::-1]; f8
    np.asarray(f8)[1:] = f8[:-1] * 2; f8
    xp.putmask(f8, mask, i4); xp.place(f4, mask, [1, 2]); f8, f4
    xp.put_along_axis(F8, F8.argmax(1, keepdims=True), 0, 1); xp.fill_diagonal(F8, -1); F8
"""
ERRORS = """
    f8[n]
    f8[-n - 1]
    f8[0, 0]
    f8[1.0]
    f8["a"]
    f8[..., ...]
    f8[::0]
    f8[1.5:]
    f8[f8]
    f8[f8[:0]]
    f8[mask[1:]]
    f8[Mask]
    f8[picks + n]
    f8[picks - n]
    f8[u8 + 2**63]
    f8[:0][picks]
    F8[picks, picks[1:]]
    F8[:, i8]
    xp.array(1.0)[picks]
    xp.array(1.0)[:]
    f8[picks + n] = 0
    f8[mask[1:]] = 0
    f8[mask] = f8
    f8[mask] = 1j
    f8[:] = 1j
    f8[:] = f8[1:] + 1
    f8[:] = F8
    f8[0] = f8
    f8[:] = "a"
    u1[:] = 256
    u1[mask] = -1
    i8[:] = nan
    i8[mask] = inf
    i8[:] = 2**63
    xp.broadcast_to(f8, (2, n))[:] = f8 + 1
    F8.diagonal()[:] = 0
"""


@cases(ASSIGNMENTS)
def test_assignment(source):
    check_everywhere(source)


@cases(ERRORS)
def test_errors(source):
    check_everywhere(source + " # raises")


def test_a_failed_assignment_writes_nothing():
    x = nd.zeros(LARGE)
    with pytest.raises(IndexError):
        x[nd.arange(LARGE) + 1] = 1
    assert not x.any()


@pytest.mark.parametrize("source", lines(INDICES)[12:16] + lines(ASSIGNMENTS)[:3])
def test_with_kernels_at_every_size(source, compiled):
    check(source, SMALL)


def test_a_gather_and_a_masked_assignment_are_one_kernel_each(compiled):
    x, index = nd.array(np.arange(9.0)), nd.array([8, 0, -1])
    picked, other = x[index] * 2, nd.array(np.arange(9))
    with nd.profile() as p:
        assert picked.tolist() == [16, 0, 16]
        x[other * 2 > 3] = 0
    assert (p.kernels, p.fallbacks) == (2, 0)
    assert x.tolist() == [0, 1] + [0] * 7
