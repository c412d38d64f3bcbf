"""Runs a kernel's steps as a GPU would, only stricter.

A thread runs alone until it meets a shuffle or a barrier, and a warp until it meets a barrier, in
an order that changes from block to block, so a missing barrier gives a wrong result. Misaligned
and out-of-bounds accesses, and threads that part ways before they synchronise, are faults.
"""

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

WARP = 32
COMPUTE, BRANCH, LOAD, STORE, SHUFFLE, BARRIER, EXIT = range(7)  # the kinds of step
GLOBAL, SHARED, LOCAL = range(3)
NEXT_STEP, THREAD, THREADS, BLOCK, BLOCKS = 0, 1, 3, 5, 7  # the first registers: an x, then a y
POISON = 0xF5  # fresh memory: a huge float, a negative integer and a true bool

I64 = ir.IntType(64)


class Fault(RuntimeError):
    pass


@intrinsic
def call(_, function, a, b, c, d):
    def generate(context, builder, signature, arguments):
        kind = ir.FunctionType(I64, [I64] * 4).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], kind), arguments[1:])

    return types.int64(function, a, b, c, d), generate


@intrinsic
def memory_at(_, address):
    def generate(context, builder, signature, arguments):
        return builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())

    return types.CPointer(types.uint8)(address), generate


@njit(cache=True)
def run_thread(steps, registers, local, shared, allocations):
    """Run to the next shuffle, barrier or exit, and return that step's number."""
    at = registers[NEXT_STEP]
    while True:
        kind, detail, target = steps[at, 0], steps[at, 1], steps[at, 2]
        a, b = registers[steps[at, 3]], registers[steps[at, 4]]
        at += 1
        if kind == COMPUTE:
            c, d = registers[steps[at - 1, 5]], registers[steps[at - 1, 6]]
            registers[target] = call(detail, a, b, c, d)
        elif kind == BRANCH:
            if a & 1 == detail:
                at = registers[target]
        elif kind in (LOAD, STORE):
            address, size, alignment = a + b, steps[at - 1, 5], steps[at - 1, 6]
            if address % alignment:
                raise Fault("misaligned address")
            if detail == GLOBAL:
                inside = False
                for i in range(len(allocations)):
                    inside |= allocations[i, 0] <= address <= allocations[i, 1] - size
            else:
                address &= 0xFFFFFFFF
                inside = address + size <= (shared.size if detail == SHARED else local.size)
                address += np.int64(shared.ctypes.data if detail == SHARED else local.ctypes.data)
            if not inside:
                raise Fault("illegal address")
            memory = memory_at(address)
            if kind == LOAD:
                registers[target] = 0
            for i in range(size):
                if kind == LOAD:
                    registers[target] |= np.int64(memory[i]) << (8 * i)
                else:
                    memory[i] = registers[target] >> (8 * i)
        else:
            registers[NEXT_STEP] = at
            return at - 1


@njit(cache=True)
def run_warp(steps, registers, local, shared, allocations):
    """Run to the next barrier, and return its step's number, or -1 if every thread exited."""
    while True:
        stop = 0
        for lane in range(min(WARP, len(registers))):
            at = run_thread(steps, registers[lane], local[lane], shared, allocations)
            at = -1 if steps[at, 0] == EXIT else at
            if lane and at != stop:
                raise Fault("the threads of a warp did not all reach a shuffle or barrier")
            stop = at
        if stop < 0 or steps[stop, 0] == BARRIER:
            return stop
        target, source, distance = steps[stop, 2], steps[stop, 3], steps[stop, 4]
        for lane in range(WARP):  # upwards, so that a source is read before it is replaced
            last, mask = registers[lane, steps[stop, 5]], registers[lane, steps[stop, 6]]
            if np.int32(last) != WARP - 1 or np.int32(mask) != -1 or len(registers) < WARP:
                raise Fault("a shuffle over part of a warp is not implemented")
            other = lane + (registers[lane, distance] & 31)
            registers[lane, target] = registers[other if other < WARP else lane, source]


@njit(cache=True)
def run_grid(steps, first_registers, first_local, shared_size, allocations, grid, shape, ends):
    threads = shape[0] * shape[1]
    registers = np.empty((threads, first_registers.size), np.int64)
    local = np.empty((threads, first_local.size), np.uint8)
    shared = np.empty(shared_size, np.uint8)
    for thread in range(threads):
        for i in range(first_registers.size):
            registers[thread, i] = first_registers[i]
        for i in range(first_local.size):
            local[thread, i] = first_local[i]
        registers[thread, THREAD + 1], registers[thread, THREAD] = divmod(thread, shape[0])
    registers[:, THREADS], registers[:, THREADS + 1] = shape
    registers[:, BLOCKS], registers[:, BLOCKS + 1] = grid
    warps = -(-threads // WARP)
    blocks = grid[0] * grid[1]
    for block in range(blocks - 1, -1, -1):
        if ends <= block < blocks - ends:
            continue
        registers[:, BLOCK + 1], registers[:, BLOCK] = divmod(block, grid[0])
        registers[:, NEXT_STEP], shared[:] = 0, POISON
        stop = 0
        while stop >= 0:
            for turn in range(warps):
                first = WARP * (warps - 1 - turn if block % 2 else turn)
                at = run_warp(steps, registers[first:], local[first:], shared, allocations)
                if turn and at != stop:
                    raise Fault("the warps of a block did not all reach a barrier")
                stop = at
