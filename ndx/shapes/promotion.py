"""Result dtypes. NumPy is asked every time, so these follow whichever version is installed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# The Python types int, float and complex stand for weak scalars (NEP 50).
OperandType = np.dtype | type


def loop_dtypes(
    ufunc: np.ufunc,
    operands: Sequence[OperandType],
    dtype: DTypeLike | None = None,
    casting: Any = "same_kind",
) -> tuple[np.dtype, ...]:
    """The dtypes that `ufunc` computes in: its inputs', then its outputs'."""
    if casting == "equiv":  # NumPy crashes as it words its refusal of a weak scalar
        operands = [np.dtype(each) for each in operands]
    dtypes = (*operands, *[None] * ufunc.nout)
    if dtype is None:
        return ufunc.resolve_dtypes(dtypes, casting=casting)
    signature = (None,) * ufunc.nin + (np.dtype(dtype),) * ufunc.nout
    return ufunc.resolve_dtypes(dtypes, signature=signature, casting=casting)


def common_dtype(*operands: OperandType) -> np.dtype:
    """The dtype that holds all the operands, as in `where` and `concatenate`."""
    return np.result_type(*(each() if isinstance(each, type) else each for each in operands))


@lru_cache(256, typed=True)
def reduction_dtype(name: str, dtype: np.dtype, requested: DTypeLike | None = None) -> np.dtype:
    """The dtype of NumPy's reduction or scan `name`, given its `dtype=` argument, if any."""
    options = {} if requested is None else {"dtype": requested}
    return getattr(np, name)(np.ones((1, 1), dtype), axis=0, **options).dtype
