"""`numpy.linalg`, on NDArrays."""

from ndx.routines.namespace import mirror

mirror(__name__)
