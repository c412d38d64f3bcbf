"""Every private NumPy name that ndx uses, so that a new NumPy can break only this file."""

from numpy._core.umath import clip

__all__ = ["clip"]
