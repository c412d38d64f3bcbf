"""The worker threads. They stay in native code for life, so they never wait for the GIL."""

import atexit
import ctypes
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from ndx import settings
from ndx.engine.exclusion import AROUND_FORK, exclusively

# The words that a team shares. Those that change often have a cache line each.
OWNED, ACTIVE, GENERATION, PHASE, ARGUMENTS, THREADS, SLEEPERS, STOP, CLOCK = 0, 8, *range(16, 23)
MUTEX, CONDITION = 24, 40
RANGES, TAKEN, START, END, TIME, LINE = 56, 0, 1, 2, 3, 8  # a line for each thread

Driver = Callable[..., int]
_libc = ctypes.CDLL(None)


class Team:
    def __init__(self, drive: Driver) -> None:
        self.threads = settings.threads
        self._memory = (ctypes.c_int64 * (RANGES + LINE * (self.threads + 1)))()
        self.address = -ctypes.addressof(self._memory) % 64 + ctypes.addressof(self._memory)
        self.pointer = ctypes.byref(self._memory, self.address - ctypes.addressof(self._memory))
        self._words = words = ctypes.cast(self.address, ctypes.POINTER(ctypes.c_int64))
        words[THREADS], words[CLOCK] = self.threads, time.CLOCK_MONOTONIC
        self._mutex, self._condition = (
            ctypes.c_void_p(self.address + 8 * k) for k in (MUTEX, CONDITION)
        )
        _libc.pthread_mutex_init(self._mutex, None)
        _libc.pthread_cond_init(self._condition, None)
        self._workers: list[threading.Thread] = []
        for number in range(1, self.threads):
            worker = threading.Thread(
                target=self._serve, args=(drive, number), name="ndx", daemon=True
            )
            with suppress(RuntimeError):  # the others take the share of one that cannot start
                worker.start()
                self._workers.append(worker)

    def _serve(self, drive: Driver, number: int) -> None:
        drive(self.pointer, None, None, ctypes.c_int64(number))

    def stop(self) -> None:
        """End the workers. A launch that is under way finishes without them."""
        _libc.pthread_mutex_lock(self._mutex)
        self._words[STOP] = 1
        _libc.pthread_cond_broadcast(self._condition)
        _libc.pthread_mutex_unlock(self._mutex)
        for worker in self._workers:
            worker.join()


current: Team | None = None
_changing = threading.RLock()


def assemble(drive: Driver) -> Team:
    global current
    with _changing:
        if current is None or current.threads != settings.threads:
            disband()
            current = Team(drive)
        return current


@atexit.register
def disband() -> None:
    global current
    with _changing:
        team, current = current, None
        if team is not None:
            team.stop()


def _before_fork() -> None:
    _changing.acquire()
    disband()


with exclusively():
    AROUND_FORK.append((_before_fork, _changing.release))
