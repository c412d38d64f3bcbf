"""For each of NumPy's functions: read its arguments, choose its shape rule and its dtype."""

from . import creation, elementwise, indexing, manipulation, products, random, reductions

__all__ = [
    "creation",
    "elementwise",
    "indexing",
    "manipulation",
    "products",
    "random",
    "reductions",
]
