"""The machine that executes PTX is the witness for every other test here, so it must be strict."""

import numpy as np
import pytest

from tests.gpu.instructions import UnknownInstruction
from tests.gpu.machine import Fault
from tests.gpu.ptx import Kernel

THREADS = 64
MODULE = """
.shared .align 4 .b8 slots[256];
.visible .entry test(
    .param .u64 out
)
{
    .reg .pred %p<2>;
    .reg .b32 %r<4>;
    .reg .b64 %rd<4>;
    ld.param.u64 %rd0, [out];
    mov.u32 %r0, %tid.x;
    mul.wide.u32 %rd1, %r0, 4;
    add.s64 %rd2, %rd0, %rd1;
    BODY
    st.global.u32 [%rd2], %r1;
    ret;

}
"""
REVERSE = """
    mov.u64 %rd3, slots; add.s64 %rd3, %rd3, %rd1; st.shared.u32 [%rd3], %r0;
    {barrier}
    xor.b64 %rd3, %rd3, 252; ld.shared.u32 %r1, [%rd3];
"""
LANES = np.arange(THREADS)


def run(body):
    """What each thread leaves in %r1. It starts with its number in %r0."""
    out = np.zeros(THREADS, np.uint32)
    start = out.ctypes.data
    kernel = Kernel(MODULE.replace("BODY", body))
    kernel.launch((1, 1), (THREADS, 1), [start], [(start, start + out.nbytes)])
    return out


RESULTS = {  # from the PTX ISA
    "shl.b32 %r1, 1, %r0;": np.where(LANES < 32, 1 << LANES, 0),
    "shr.s32 %r1, -8, 40;": 0xFFFFFFFF,
    "mul.hi.u32 %r1, -1, 3;": 2,
    "bfe.s32 %r1, 0x180, 4, 5;": 0xFFFFFFF8,
    "prmt.b32 %r1, 0x03020180, 0x07060504, 0x7418;": 0x070401FF,
    "add.cc.u32 %r1, -1, 1; addc.u32 %r1, 5, 0;": 6,
    "add.rn.f32 %r1, 0f3F800000, 0f33C00000;": 0x3F800001,
    "add.rz.f32 %r1, 0f3F800000, 0f33C00000;": 0x3F800000,
    "add.rn.f32 %r1, 0fFFC00001, 0f3F800000;": 0x7FFFFFFF,
    "add.ftz.f32 %r1, 0f00000001, 0f00000001;": 0,
    "min.f32 %r1, 0f7FC00000, 0f3F800000;": 0x3F800000,
    "cvt.rzi.s32.f32 %r1, 0f7F800000;": 0x7FFFFFFF,
    "cvt.sat.f32.f32 %r1, 0f40000000;": 0x3F800000,
    "shfl.sync.down.b32 %r1, %r0, 3, 31, -1;": np.where(LANES % 32 < 29, LANES + 3, LANES),
    REVERSE.format(barrier="bar.sync 0;"): LANES[::-1],
}


@pytest.mark.parametrize("body", RESULTS, ids=lambda body: "_".join(body.split()[:4]))
def test_instruction(body):
    np.testing.assert_array_equal(run(body), RESULTS[body])


def test_a_missing_barrier_gives_a_wrong_result():
    assert (run(REVERSE.format(barrier="")) != LANES[::-1]).any()


REFUSALS = {
    "atom.global.add.u32 %r1, [%rd0], 1;": (UnknownInstruction, "atom"),
    "add.sat.s32 %r1, %r0, %r0;": (UnknownInstruction, "add.sat"),
    "ld.global.volatile.u32 %r1, [%rd0];": (UnknownInstruction, "volatile"),
    "mov.u32 %r1, %laneid;": (UnknownInstruction, "laneid"),
    "ld.global.u32 %r1, [%rd2+4];": (Fault, "illegal address"),
    "ld.global.v2.u32 {%r1, %r2}, [%rd0+4];": (Fault, "misaligned"),
    "setp.eq.u32 %p0, %r0, 5; @%p0 ret; bar.sync 0;": (Fault, "threads of a warp"),
    "setp.lt.u32 %p0, %r0, 32; @%p0 ret; bar.sync 0;": (Fault, "warps of a block"),
}


@pytest.mark.parametrize("body", REFUSALS)
def test_refusal(body):
    error, message = REFUSALS[body]
    with pytest.raises(error, match=message):
        run(body)
