"""Sums of products that BLAS does not take: as a product and a sum, they fuse."""

import math
import re
from typing import Any

import numpy as np

from ndx.arrays.ndarray import NDArray
from ndx.routines.composing import composes, fuses, in_c_order, unheld

_SUBSCRIPTS = re.compile(r"([a-zA-Z]+(?:,[a-zA-Z]+)*)(?:->([a-zA-Z]*))?")
_SPACES = re.compile("(?<!-) +")  # NumPy refuses one inside the arrow


@composes(np.einsum)
def einsum(subscripts: Any, *operands: Any, **options: Any) -> Any:
    """For operands whose axes all come in the order of one that has every axis."""
    parsed = type(subscripts) is str and _SUBSCRIPTS.fullmatch(_SPACES.sub("", subscripts))
    if not parsed or options or not all(type(x) is NDArray for x in operands):
        return None
    terms, kept = parsed[1].split(","), parsed[2]
    if kept is None:
        kept = "".join(sorted(letter for letter in "".join(terms) if parsed[1].count(letter) == 1))
    every = max(terms, key=len)
    if len(terms) != len(operands) or len(set(every)) != len(every) or len(kept) >= len(every):
        return None
    if not (fuses(*operands) and all(_is_within(term, every) for term in (*terms, kept))):
        return None
    if [x.ndim for x in operands] != list(map(len, terms)) or not all(map(in_c_order, operands)):
        return None
    sizes = dict(zip(every, operands[terms.index(every)].shape, strict=True))
    dtype = np.result_type(*(x.dtype for x in operands))
    if dtype.kind == "b" or dtype == np.float16 or any(0 in x.strides for x in operands):
        return None
    factors = []
    for x, term in zip(operands, terms, strict=True):
        if x.shape != tuple(sizes[letter] for letter in term):
            return None
        place = tuple(slice(None) if letter in term else None for letter in every)
        factors.append((unheld(x) if term == every else x[place]).astype(dtype, copy=False))
    summed = tuple(axis for axis, letter in enumerate(every) if letter not in kept)
    product = math.prod(factors[1:], start=factors[0])
    factors.clear()
    return product.sum(summed, dtype)


def _is_within(term: str, every: str) -> bool:
    return term == "".join(letter for letter in every if letter in term)
