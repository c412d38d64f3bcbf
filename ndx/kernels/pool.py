"""Reuses the memory of dead results: fresh pages cost more than most kernels do.

A block is free once the array made from it is dead. Every view keeps that array alive, since NumPy
stops shortening a chain of bases where the type changes.
"""

import contextlib
import os
import resource
import threading
import weakref
from collections.abc import Callable

import numpy as np

from ndx.engine.graph import LOCK, Layout
from ndx.numpy_internals import address_of


def _caps() -> list[int]:
    """The limits that `ulimit -v` and a container put on this process's memory."""
    caps = [resource.getrlimit(resource.RLIMIT_AS)[0]]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError), open(f"/sys/fs/cgroup/{name}") as file:
            caps.append(int(file.read()))
    return [cap for cap in caps if cap > 0]


MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
MIN_BYTES = 32 << 10  # below this, malloc reuses memory by itself
MAX_BYTES = min(MEMORY, 32 << 30, *_caps()) // 16
MAX_BLOCKS = 64
IDLE_SECONDS = 10.0
ALIGNMENT = 64


class Raw(np.ndarray):
    """The base of a block's tenant."""


class Block:
    __slots__ = ("address", "capacity", "layout", "memory", "shaped", "tenant")

    layout: Layout | None  # that of the last tenant
    shaped: Raw  # the memory in that layout, whose views are soon made
    tenant: Callable[[], object]

    def __init__(self, capacity: int) -> None:
        memory = Raw(capacity + ALIGNMENT, np.uint8)
        self.memory = memory[-address_of(memory) % ALIGNMENT :]
        self.address, self.capacity, self.layout = address_of(self.memory), capacity, None


class Pool:
    def __init__(self) -> None:
        self.blocks: list[Block] = []  # in use or free, the most recently taken first
        self.taken = 0
        self.watcher: threading.Timer | None = None

    def allocate(self, layout: Layout) -> tuple[np.ndarray, int]:
        size = layout.nbytes
        if size < MIN_BYTES:
            array = np.ndarray(layout.shape, layout.dtype, None, 0, layout.strides)
            return array, address_of(array)
        with LOCK:
            block = self._take(size, size >> 3) or self._take(size, size) or self._grow(size)
            if block.layout is not layout:
                block.shaped = Raw(layout.shape, layout.dtype, block.memory, 0, layout.strides)
                block.layout = layout
            array = block.shaped.view(np.ndarray)
            block.tenant = weakref.ref(array)
            if size <= MAX_BYTES:
                self.blocks.insert(0, block)
            self.taken += 1
            if self.watcher is None:
                self._watch()
        return array, block.address

    def _take(self, size: int, slack: int) -> Block | None:
        for block in self.blocks:
            if size <= block.capacity <= size + slack and block.tenant() is None:
                self.blocks.remove(block)
                return block
        return None

    def _grow(self, size: int) -> Block:
        """A new block. The pool forgets its oldest ones, which are freed when their tenants die."""
        blocks = self.blocks
        # What is free but does not fit should not add to the peak.
        unused = [block for block in blocks if block.capacity < size and block.tenant() is None]
        if sum(block.capacity for block in unused) >= size:
            blocks[:] = [block for block in blocks if block not in unused]
        del unused
        room = MAX_BYTES - min(size, MAX_BYTES)
        while len(blocks) >= MAX_BLOCKS or sum(block.capacity for block in blocks) > room:
            blocks.pop()
        try:
            return Block(size)
        except MemoryError:
            self.release()
            return Block(size)

    def release(self) -> None:
        with LOCK:
            self.blocks.clear()

    def _watch(self) -> None:
        self.watcher = threading.Timer(IDLE_SECONDS, self._release_if_idle, [self.taken])
        self.watcher.daemon = True
        with contextlib.suppress(RuntimeError):  # no thread can start as Python shuts down
            self.watcher.start()

    def _release_if_idle(self, taken_before: int) -> None:
        with LOCK:
            if self.taken != taken_before:
                self._watch()
            else:
                self.watcher = None
                self.release()

    def _before_fork(self) -> None:
        """Python warns of a fork while threads run, and a child would not inherit this one."""
        watcher, self.watcher = self.watcher, None
        if watcher is not None and watcher.is_alive():
            watcher.cancel()
            watcher.join(0.1)


POOL = Pool()
os.register_at_fork(before=POOL._before_fork)
