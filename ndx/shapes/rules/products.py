"""Matrix products and other contractions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ..axes import normalize_axis
from ..equations import equate
from ..partial import Shape
from ..solver import ShapeVar
from .elementwise import broadcast_backward, broadcast_forward
from .ranks import find_ranks

Labels = tuple[Any, ...]  # one operand's einsum subscripts; Ellipsis stands for "..."

CONTRACTION_PROBLEM = "the axes that are summed over have sizes {} and {}, which must be equal"


def _matmul_ndim(a: int, b: int) -> int | None:
    return max(a, b, 2) - (a == 1) - (b == 1) if a and b else None


def matmul(out: ShapeVar, a: ShapeVar, b: ShapeVar) -> bool:
    if a.sizes == () or b.sizes == ():
        raise ValueError("a scalar has no axis to sum over. To scale an array, use *")
    if not find_ranks(out, (a, b), _matmul_ndim):
        return False
    left, right = a.shape, b.shape
    inner, columns = (right[-2], right[-1:]) if len(right) > 1 else (right[0], ())
    equate(left[-1], inner, CONTRACTION_PROBLEM)
    return _stacked(out, "matmul", [left[:-2], right[:-2]], left[-2:-1] + columns)


def _stacked(out: ShapeVar, operation: str, stacks: Sequence[Shape], core: Shape) -> bool:
    """The result is the broadcast of the operands' leading axes, followed by `core`."""
    if not any(stacks):
        out.refine(core)
        return True
    stack = broadcast_forward(operation, stacks)
    out.refine(stack + core)
    return broadcast_backward(out.shape[: len(stack)], stacks)


def generalized(
    out: ShapeVar, a: ShapeVar, b: ShapeVar, operation: str, cores: Sequence[str]
) -> bool:
    """A ufunc with a signature: `cores` has a letter for each last axis of a, b and the result."""
    *inputs, result = cores

    def result_ndim(*ranks: int) -> int | None:
        stacks = [rank - len(core) for rank, core in zip(ranks, inputs, strict=True)]
        return max(stacks) + len(result) if min(stacks) >= 0 else None

    if not find_ranks(out, (a, b), result_ndim):
        return False
    sizes: dict[str, Any] = {}
    stacks = []
    for shape, core in zip((a.shape, b.shape), inputs, strict=True):
        if len(shape) < len(core):
            raise ValueError(f"an operand needs at least {len(core)} axes")
        stacks.append(shape[: -len(core)])
        for label, size in zip(core, shape[-len(core) :], strict=True):
            equate(sizes.setdefault(label, size), size, CONTRACTION_PROBLEM)
    return _stacked(out, operation, stacks, tuple(sizes[label] for label in result))


def dot(out: ShapeVar, a: ShapeVar, b: ShapeVar, is_inner: bool = False) -> bool:
    """`dot` sums over b's second-last axis and `inner` over its last."""
    if not find_ranks(out, (a, b), lambda m, n: m + n - 2 if m and n else m + n):
        return False
    if a.ndim == 0 or b.ndim == 0:
        return tensordot(out, a, b, (), ())
    return tensordot(out, a, b, (-1,), (-1 if is_inner or b.ndim == 1 else -2,))


def tensordot(
    out: ShapeVar, a: ShapeVar, b: ShapeVar, a_axes: Sequence[int], b_axes: Sequence[int]
) -> bool:
    if len(a_axes) != len(b_axes):
        raise ValueError(f"axes {a_axes} and {b_axes} do not pair up")
    if not find_ranks(out, (a, b), lambda m, n: m + n - 2 * len(a_axes)):
        return False
    kept, summed = [], []
    for shape, axes in (a.shape, a_axes), (b.shape, b_axes):
        axes = [normalize_axis("tensordot", axis, len(shape)) for axis in axes]
        if len(set(axes)) < len(axes):
            raise ValueError(f"axes {axes} name an axis twice")
        kept += [size for axis, size in enumerate(shape) if axis not in axes]
        summed.append([shape[axis] for axis in axes])
    for left, right in zip(*summed, strict=True):
        equate(left, right, CONTRACTION_PROBLEM)
    out.refine(kept)
    return True


def square(out: ShapeVar, x: ShapeVar, kept: int) -> bool:
    """A function of square matrices whose result keeps `kept` of their two axes."""
    if not find_ranks(out, (x,), lambda ndim: ndim - 2 + kept if ndim >= 2 else None):
        return False
    if len(x.shape) < 2:
        raise ValueError("a matrix needs two axes")
    equate(x.shape[-2], x.shape[-1], "the matrix must be square, but has {} rows and {} columns")
    out.refine(x.shape[: len(x.shape) - 2 + kept])
    return True


def parse_subscripts(subscripts: str) -> tuple[list[Labels], Labels | None]:
    """The operands' labels in einsum's notation, and the result's if they are spelled out."""

    def labels(term: str) -> Labels:
        letters = term.replace("...", "", 1)
        if letters and not (letters.isascii() and letters.isalpha()):
            raise ValueError(f"einsum: {term!r} in {subscripts!r} may hold letters and one '...'")
        return tuple(... if each == "." else each for each in term.replace("...", "."))

    inputs, arrow, result = subscripts.replace(" ", "").partition("->")
    return [labels(term) for term in inputs.split(",")], labels(result) if arrow else None


def einsum(
    out: ShapeVar, operands: Sequence[ShapeVar], terms: Sequence[Labels], result: Labels | None
) -> bool:
    if len(terms) != len(operands):
        raise ValueError(f"the subscripts are for {len(terms)} operands, not {len(operands)}")
    result = _result_labels(terms, result)
    for operand, term in zip(operands, terms, strict=True):
        if ... not in term or ... not in result:
            operand.set_ndim(len(term) - (... in term), "an operand, to match its subscripts,")

    def result_ndim(*ranks: int) -> int | None:
        stacks = [n - len(term) + (... in term) for n, term in zip(ranks, terms, strict=True)]
        return max(stacks) + len(result) - (... in result) if min(stacks) >= 0 else None

    if not find_ranks(out, operands, result_ndim):
        return False
    # Between operands a label broadcasts, just as "..." does; within one it takes a diagonal.
    shapes: defaultdict[Any, list[Shape]] = defaultdict(list)
    for operand, term in zip(operands, terms, strict=True):
        own: dict[Any, Shape] = {}
        for label, sizes in _label_axes(term, operand.shape):
            if own.setdefault(label, sizes) is not sizes:
                equate(own[label][0], sizes[0], f"subscript {label} has sizes {{}} and {{}}")
        for label, sizes in own.items():
            shapes[label].append(sizes)
    merged = {
        label: broadcast_forward(f"subscript {'...' if label is ... else label}", parts)
        for label, parts in shapes.items()
    }
    out.refine(size for label in result for size in merged.get(label, ()))
    for label, sizes in _label_axes(result, out.shape):
        broadcast_backward(sizes, shapes[label])
    return all(len(set(parts)) <= 1 for parts in shapes.values())


def _result_labels(terms: Sequence[Labels], result: Labels | None) -> Labels:
    counts = Counter(label for term in terms for label in term if label is not ...)
    if result is None:
        return (..., *sorted(label for label, count in counts.items() if count == 1))
    for label in result:
        if result.count(label) > 1 or (label is not ... and label not in counts):
            raise ValueError(f"output subscript {label} must appear once, and in an operand too")
    return result


def _label_axes(term: Labels, shape: Shape) -> list[tuple[Any, Shape]]:
    """Each label with the sizes that it covers: one for a letter, the remainder for '...'."""
    remainder = len(shape) - len(term) + 1
    if remainder < 0:
        raise ValueError(f"an operand needs at least {len(term) - 1} axes for its subscripts")
    sizes = iter(shape)
    return [
        (label, tuple(next(sizes) for _ in range(remainder if label is ... else 1)))
        for label in term
    ]
