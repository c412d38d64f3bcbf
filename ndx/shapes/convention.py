"""The convention of MXNet-era code, in which 0 is an unknown size and `()` an unknown rank."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .partial import UNKNOWN, PartialShape, as_partial_shape, dim_size_is_known

_in_force = ContextVar("ndx.shapes.legacy", default=False)


def from_legacy(shape: PartialShape) -> PartialShape:
    """Read a legacy shape: `()` becomes None and each 0 becomes -1."""
    sizes = as_partial_shape(shape)
    return tuple(UNKNOWN if size == 0 else size for size in sizes) if sizes else None


def to_legacy(shape: PartialShape) -> tuple[int, ...]:
    """Write a legacy shape: None becomes `()` and each unknown or named size becomes 0."""
    sizes = as_partial_shape(shape)
    if sizes is None:
        return ()
    if not has_legacy_form(sizes):
        kind = "an empty array" if sizes else "a scalar"
        raise ValueError(
            f"to_legacy: {sizes} is the shape of {kind}, which the legacy convention "
            "would read as unknown. Read this shape outside shapes.legacy()."
        )
    return tuple(size if dim_size_is_known(size) else 0 for size in sizes)


def has_legacy_form(shape: PartialShape) -> bool:
    return shape is None or (shape != () and 0 not in shape)


@contextmanager
def legacy(enabled: bool = True) -> Iterator[None]:
    """A scope in which `Spec` and `infer` read and report legacy shapes, on this thread only.

    Scopes nest, and `legacy(False)` suspends an outer one. Arrays are never affected.
    """
    token = _in_force.set(enabled)
    try:
        yield
    finally:
        _in_force.reset(token)


def is_legacy() -> bool:
    """Whether a `legacy()` scope is in force."""
    return _in_force.get()
