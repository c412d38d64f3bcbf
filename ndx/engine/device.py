"""What the engine asks of a device."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np

    from ndx.engine.graph import Layout
    from ndx.engine.program import Stage

Buffer: TypeAlias = Any  # a NumPy array, or a CuPy array on a GPU
# Runs a list of stages, given their buffers, those buffers' addresses and the scalars.
Launch: TypeAlias = Callable[[list[Buffer], list[int], list[Any]], None]


class Device(str, ABC):
    """A place where arrays live. It is its own name, so `x.device == "cpu"` as in NumPy."""

    xp: Any  # the library behind the bridge
    array_type: type
    is_host: bool

    @property
    @abstractmethod
    def name(self) -> str:
        """The processor's model."""

    @property
    @abstractmethod
    def memory(self) -> int:
        """All of its memory, in bytes."""

    @abstractmethod
    def allocate(self, layout: Layout) -> tuple[Buffer, int]:
        """An uninitialised buffer, and its address."""

    @abstractmethod
    def release_memory(self) -> None:
        """Give back what the pool holds for reuse."""

    @abstractmethod
    def address(self, buffer: Buffer) -> int: ...

    @abstractmethod
    def owns_memory(self, buffer: Buffer) -> bool:
        """Whether the library allocated this very buffer's memory, rather than borrowed it."""

    @abstractmethod
    def lend(self, buffer: Buffer, pin: object) -> Buffer:
        """A view of `buffer` such that it, and all that is made from it, keeps `pin` alive."""

    @abstractmethod
    def prepare(self, stages: Sequence[Stage]) -> Launch:
        """Plan the loops. The engine keeps the result for graphs of the same form."""

    @abstractmethod
    def source(self, stage: Stage) -> str:
        """The kernel that would run `stage`, for people to read."""

    @abstractmethod
    def from_host(self, array: np.ndarray) -> Buffer: ...

    @abstractmethod
    def to_host(self, buffer: Buffer) -> np.ndarray: ...

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all work that was launched."""

    def check_dtype(self, dtype: np.dtype) -> None:
        """Raise TypeError if no array of `dtype` can live here."""

    def call(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict) -> Any:
        """Call this device's counterpart of a NumPy function or `np.ndarray` method."""
        return function(*args, **kwargs)

    def create(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict) -> Any:
        """As `call`, for a function that was given no arrays. The arrays that it makes are here."""
        return function(*args, **kwargs)

    def compress(self, values: Buffer, mask: Buffer) -> Buffer:
        """`values[mask]`, for a mask of the leading axes."""
        return values[mask]

    def __repr__(self) -> str:
        return f"<{self}: {self.name}, {self.memory / 2**30:.1f} GiB>"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)
