"""Training a module on rows of data."""

from minigrad.train.history import History
from minigrad.train.loop import fit

__all__ = ["History", "fit"]
