# Every name of NumPy's, with NumPy's types unless ndx has its own. Where a name comes twice, mypy
# keeps the first and Pyright the last.
# ruff: noqa: F403, I001
# mypy: disable-error-code="assignment, no-redef"
from ndx._own import *
from numpy import *
from ndx._own import *

__version__: str
