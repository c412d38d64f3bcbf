"""The one `@njit` function that Python calls. It runs a job's kernels on the team's threads.

A job is its number of phases, then for each: its tasks, its passes, and each pass's frame. Task t
runs its share of each pass in turn. Every thread starts on a range of tasks of its own, and then
helps with the others'. Every other phase takes the stretches of a range in reverse, so that it
begins with what the last one left in the cache.
"""

from typing import Any

from numba import njit

from ndx.kernels import team as t
from ndx.kernels.frame import CODE, STEP, UNITS
from ndx.kernels.intrinsics import (
    address_in,
    atomic_add,
    atomic_read,
    call_kernel,
    least,
    libc,
    pause,
    words_at,
)

SPIN_NANOSECONDS = (
    200_000  # before a worker sleeps: a wake-up costs about as much as a small kernel
)
STRETCHES = 8  # in a thread's range
OPTIONS: dict[str, Any] = {
    "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy",
}  # fmt: skip

lock, unlock = libc("pthread_mutex_lock"), libc("pthread_mutex_unlock")
wait, wake_all = libc("pthread_cond_wait"), libc("pthread_cond_broadcast")
give_way, read_clock = libc("sched_yield"), libc("clock_gettime")


@njit(**OPTIONS)
def run_task(phase: Any, arguments: int, task: int) -> None:
    number = 0
    while number < phase[1]:
        frame = words_at(phase[2 + number])
        first = task * frame[STEP]
        call_kernel(frame[CODE], frame, arguments, first, least(first + frame[STEP], frame[UNITS]))
        number += 1


@njit(**OPTIONS)
def share_phase(team: Any, me: int) -> None:
    visited = 0
    while visited < team[t.THREADS]:
        line = t.RANGES + t.LINE * ((me + visited) % team[t.THREADS])
        taken, start, end = (
            atomic_add(team, line + t.TAKEN, 1),
            team[line + t.START],
            team[line + t.END],
        )
        length = (end - start + STRETCHES - 1) // STRETCHES
        if taken < length * STRETCHES:
            if team[t.GENERATION] + 1 & 2:
                taken += (STRETCHES - 1 - taken // length * 2) * length
            if start + taken < end:
                run_task(words_at(team[t.PHASE]), team[t.ARGUMENTS], start + taken)
        else:
            visited += 1


def drive(team: Any, job: Any, arguments: int, me: int) -> None:
    """Thread 0 leads a job and returns. The others serve until the team stops."""
    seen = idle_since = 0  # the generation is odd while a phase is open
    while me and not atomic_read(team, t.STOP):
        generation = atomic_read(team, t.GENERATION)
        if generation != seen:
            seen, idle_since = generation, 0
            if generation & 1:
                atomic_add(team, t.ACTIVE, 1)
                if atomic_read(team, t.GENERATION) == generation:
                    share_phase(team, me)
                atomic_add(team, t.ACTIVE, -1)
            continue
        time = t.RANGES + t.LINE * me + t.TIME
        read_clock(team[t.CLOCK], address_in(team, time))
        now = team[time] * 1_000_000_000 + team[time + 1]
        idle_since = idle_since or now
        pause()
        if now - idle_since > SPIN_NANOSECONDS:
            lock(address_in(team, t.MUTEX))
            atomic_add(team, t.SLEEPERS, 1)
            while atomic_read(team, t.GENERATION) == seen and not atomic_read(team, t.STOP):
                wait(address_in(team, t.CONDITION), address_in(team, t.MUTEX))
            atomic_add(team, t.SLEEPERS, -1)
            unlock(address_in(team, t.MUTEX))
        elif now - idle_since > SPIN_NANOSECONDS // 4:
            give_way()
    if me:
        return
    leads = atomic_add(team, t.OWNED, 1) == 0  # else another of Python's threads has the team
    phases, phase, threads = job[0], words_at(address_in(job, 1)), team[t.THREADS]
    while phases:
        tasks, k = phase[0], 0
        if leads and tasks > 1 and threads > 1:
            team[t.PHASE], team[t.ARGUMENTS] = address_in(phase, 0), arguments
            while k < threads:
                line = t.RANGES + t.LINE * k
                team[line + t.TAKEN], team[line + t.START] = 0, (k * tasks + threads - 1) // threads
                k += 1
                team[line + t.END] = (k * tasks + threads - 1) // threads
            atomic_add(team, t.GENERATION, 1)
            if atomic_read(team, t.SLEEPERS):
                lock(address_in(team, t.MUTEX))
                unlock(address_in(team, t.MUTEX))
                wake_all(address_in(team, t.CONDITION))
            share_phase(team, me)
            atomic_add(team, t.GENERATION, 1)
            while atomic_read(team, t.ACTIVE):
                k += 1
                if k & 1023:
                    pause()
                else:
                    give_way()
        else:
            while k < tasks:
                run_task(phase, arguments, k)
                k += 1
        phases, phase = phases - 1, words_at(address_in(phase, 2 + phase[1]))
    atomic_add(team, t.OWNED, -1)
