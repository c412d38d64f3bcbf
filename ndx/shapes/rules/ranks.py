"""Find unknown ranks."""

from collections.abc import Callable, Sequence

from ..partial import MAX_NDIM
from ..solver import ShapeVar


def find_ranks(
    out: ShapeVar, operands: Sequence[ShapeVar], result_ndim: Callable[..., int | None]
) -> bool:
    """Whether all operands have ranks, after giving one the only rank that fits the result's.

    `result_ndim` takes the operands' ranks, and gives None for ranks that are not allowed.
    """
    unranked = {operand for operand in operands if operand.sizes is None}
    if len(unranked) != 1 or out.sizes is None:
        return not unranked
    ranks = [operand.ndim for operand in operands]
    fits = [
        ndim
        for ndim in range(MAX_NDIM + 1)
        if result_ndim(*[ndim if rank is None else rank for rank in ranks]) == len(out.sizes)
    ]
    if not fits:
        raise ValueError(f"no operand of any rank gives a result of shape {out.partial}")
    if len(fits) == 1:
        unranked.pop().set_ndim(fits[0])
    return len(fits) == 1


def reduced_ndim(ndim: int, axis: int | tuple[int, ...]) -> int:
    """The rank without these axes. NumPy lets a lone 0 or -1 take nothing from a scalar."""
    if isinstance(axis, tuple):
        return ndim - len(axis)
    return max(ndim - 1, 0) if axis in (0, -1) else ndim - 1


def share_rank(arrays: Sequence[ShapeVar], what: str = "every array") -> int | None:
    """Give all the arrays the rank that any of them has."""
    ndim = next((array.ndim for array in arrays if array.ndim is not None), None)
    if ndim is not None:
        for array in arrays:
            array.set_ndim(ndim, what)
    return ndim
