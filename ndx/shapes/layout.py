"""Memory order and strides. Strides are in bytes; an order lists axes from the outermost in."""

from collections.abc import Sequence


def axis_order(shape: Sequence[int], *strides: Sequence[int]) -> tuple[int, ...]:
    """The order in which NumPy's iterator visits axes for order="K".

    Each operand's strides are already broadcast to `shape`. Starting from C order, an axis moves
    inside another only if every operand that steps along both takes the shorter step on it.
    """
    inner_first: list[int] = []
    for axis in reversed(range(len(shape))):
        position = len(inner_first)
        for candidate, other in reversed(list(enumerate(inner_first))):
            if shape[axis] == 1 or shape[other] == 1:
                continue
            votes = [abs(s[axis]) < abs(s[other]) for s in strides if s[axis] and s[other]]
            if not all(votes):
                break
            if votes:
                position = candidate
        inner_first.insert(position, axis)
    return tuple(reversed(inner_first))


def named_order(order: str, rank: int) -> tuple[int, ...]:
    """The axes in Fortran's order for "F", and otherwise in C's."""
    return tuple(range(rank))[:: -1 if order == "F" else 1]


def dense_strides(shape: Sequence[int], itemsize: int, order: Sequence[int]) -> tuple[int, ...]:
    """The strides of a gapless array laid out in `order`. As in NumPy, all 0 if it is empty."""
    strides = [0] * len(shape)
    step = 0 if 0 in shape else itemsize
    for axis in reversed(order):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


def broadcast_strides(
    shape: Sequence[int], strides: Sequence[int], to_shape: Sequence[int]
) -> tuple[int, ...]:
    """The strides that read an array as `to_shape`: 0 on every added or size-1 axis."""
    kept = (0 if size == 1 else stride for size, stride in zip(shape, strides, strict=True))
    return (0,) * (len(to_shape) - len(shape)) + tuple(kept)
