"""`numpy.lib`, on NDArrays."""

from typing import TYPE_CHECKING

from ndx.routines.namespace import mirror

if TYPE_CHECKING:
    from numpy.lib import *  # noqa: F403

mirror(__name__)
