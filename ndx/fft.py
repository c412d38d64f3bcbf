"""`numpy.fft`, on NDArrays."""

import numpy as np

from ndx.routines.creation import placing
from ndx.routines.namespace import mirror

placing(np.fft.fftfreq)
placing(np.fft.rfftfreq)
mirror(__name__)
