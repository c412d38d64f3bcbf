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


class Block(np.ndarray):
    """Raw memory."""

    address: int
    capacity: int
    offset: int
    tenant: Callable[[], object]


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
            if (block := self._take(size)) is None:
                block = self._grow(size)
            array = np.ndarray(layout.shape, layout.dtype, block, block.offset, layout.strides)
            block.tenant = weakref.ref(array)
            if size <= MAX_BYTES:
                self.blocks.insert(0, block)
            self.taken += 1
            if self.watcher is None:
                self._watch()
        return array, block.address

    def _take(self, size: int) -> Block | None:
        for place, block in enumerate(self.blocks):
            if size <= block.capacity <= size + (size >> 3) and block.tenant() is None:
                return self.blocks.pop(place)
        return None

    def _grow(self, size: int) -> Block:
        """A new block. The pool forgets its oldest ones, which are freed when their tenants die."""
        blocks = self.blocks
        # What is free but does not fit should not add to the peak.
        unused = [block for block in blocks if block.capacity < size and block.tenant() is None]
        if sum(block.capacity for block in unused) >= size:
            self._forget({id(block) for block in unused})
        del unused
        room = MAX_BYTES - min(size, MAX_BYTES)
        while len(blocks) >= MAX_BLOCKS or sum(block.capacity for block in blocks) > room:
            blocks.pop()
        try:
            block = Block(size + ALIGNMENT, np.uint8)
        except MemoryError:
            self.release()
            block = Block(size + ALIGNMENT, np.uint8)
        block.capacity, block.offset = size, -address_of(block) % ALIGNMENT
        block.address = address_of(block) + block.offset
        return block

    def _forget(self, ids: set[int]) -> None:
        self.blocks[:] = [block for block in self.blocks if id(block) not in ids]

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
