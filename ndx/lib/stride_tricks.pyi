# Written by tools/stubs.py from NumPy 2.4.
# ruff: noqa
# mypy: ignore-errors
# fmt: off
from numpy.lib.stride_tricks import (
    as_strided as as_strided, sliding_window_view as sliding_window_view,
)
