"""The built-in sample, and preparing rows for training."""

from minigrad.data.sample import PENGUINS, penguins
from minigrad.data.split import stratified_split

__all__ = ["PENGUINS", "penguins", "stratified_split"]
