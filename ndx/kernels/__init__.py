"""The CPU device: loop plans, `@njit` kernels, threads and the buffer pool."""
