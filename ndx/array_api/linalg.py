"""The standard's linear algebra extension."""

import ndx as nd
from ndx.array_api.results import taken_from

_NAMES = """
    cholesky cross det diagonal eig eigh eigvals eigvalsh inv matmul matrix_norm matrix_power
    matrix_rank matrix_transpose outer pinv qr slogdet solve svd svdvals tensordot trace vecdot
    vector_norm
"""
__all__ = _NAMES.split()
globals().update(taken_from(nd.linalg, __all__))
