"""Keeps a fork and Ctrl-C out of the work that neither may cut in half.

A child inherits locks, but not the threads that would release them. And Numba, like most
libraries, is left unusable by an exception at an arbitrary line of its import or its compiler.
"""

import functools
import gc
import logging  # noqa: F401  (a fork must take its lock, which Numba needs, after those here)
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

_LOCK = threading.RLock()
# What to call before a fork, and after it. Add to it inside `exclusively`.
AROUND_FORK: list[tuple[Callable[[], Any], Callable[[], Any]]] = [(_LOCK.acquire, _LOCK.release)]


def _before_fork() -> None:
    for before, _ in AROUND_FORK:  # it may grow while the first waits
        before()


def _after_fork() -> None:
    for _, after in AROUND_FORK[::-1]:
        after()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Nearly all that an import or a compile makes lives on: collecting adds a third to them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def exclusively() -> Iterator[None]:
    """For importing and compiling. Other threads, a fork and Ctrl-C wait until the block ends."""
    handler, signals = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        with _LOCK, _without_collecting():
            yield
        return
    signal.signal(signal.SIGINT, lambda *received: signals.append(received))
    try:
        with _LOCK, _without_collecting():
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if signals:
            handler(*signals[0])


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Without the lock that Python 3.11's holds for all instances."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            value = vars(instance)[self.attrname] = self.func(instance)
            return value
