"""The standard's Fourier transform extension."""

from typing import Any

import ndx as nd
from ndx.array_api.results import taken_from

_NAMES = "fft fftn fftshift hfft ifft ifftn ifftshift ihfft irfft irfftn rfft rfftn"
__all__ = ["fftfreq", "rfftfreq"]
__all__ += _NAMES.split()
globals().update(taken_from(nd.fft, _NAMES.split()))


def fftfreq(n: int, /, *, d: float = 1.0, dtype: Any = None, device: Any = None) -> Any:
    """The frequencies that `fft` gives for `n` samples, `d` apart."""
    return nd.asarray(nd.fft.fftfreq(n, d, device=device), dtype)


def rfftfreq(n: int, /, *, d: float = 1.0, dtype: Any = None, device: Any = None) -> Any:
    """The frequencies that `rfft` gives for `n` samples, `d` apart."""
    return nd.asarray(nd.fft.rfftfreq(n, d, device=device), dtype)
