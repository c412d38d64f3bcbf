"""`numpy.fft`, on NDArrays."""

from typing import TYPE_CHECKING

import numpy as np

from ndx.routines.creation import placing
from ndx.routines.namespace import mirror

if TYPE_CHECKING:
    from numpy.fft import *  # noqa: F403

placing(np.fft.fftfreq)
placing(np.fft.rfftfreq)
mirror(__name__)
