"""Arrays that touch a page which cannot be read, and have known bytes on their other side."""

import ctypes
import mmap

import numpy as np

PAGE, FILL = mmap.PAGESIZE, 0xA5
_protect = ctypes.CDLL(None).mprotect
_protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


class Guards:
    def __init__(self, random):
        self.random, self.margins = random, []

    def memory(self, size):
        """`size` bytes, as an array whose base is not one."""
        inner = (size // PAGE + 2) * PAGE
        pages = mmap.mmap(-1, inner + 2 * PAGE)
        whole = np.frombuffer(pages, "u1")
        whole[...] = FILL
        for edge in (0, PAGE + inner):
            assert _protect(whole.ctypes.data + edge, PAGE, 0) == 0
        start = PAGE + self.random.choice([0, inner - size])
        self.margins += whole[PAGE:start], whole[start + size : PAGE + inner]
        return np.frombuffer(pages, "u1", size, start)

    def allocate(self, layout):
        """In place of the pool's."""
        memory = self.memory(layout.nbytes)
        array = np.ndarray(layout.shape, layout.dtype, memory, 0, layout.strides)
        return array, memory.ctypes.data

    def place(self, values, order, steps):
        """A copy whose axes lie in `order`, each taking its number of `steps` at a time."""
        strides, span = [0] * values.ndim, values.itemsize
        for axis in reversed(order):
            strides[axis] = span * steps[axis]
            span *= (values.shape[axis] - 1) * abs(steps[axis]) + 1
        offset = -sum(min(s, 0) * (n - 1) for s, n in zip(strides, values.shape, strict=True))
        array = np.ndarray(values.shape, values.dtype, self.memory(span), offset, strides)
        array[...] = values
        return array

    def are_intact(self):
        return all((margin == FILL).all() for margin in self.margins)
