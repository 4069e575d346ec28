"""Reading tables, the built-in sample, and preparing rows for training."""

from minigrad.data.sample import PENGUINS, penguins
from minigrad.data.split import stratified_split
from minigrad.data.table import read_table
from minigrad.data.terms import polynomial

__all__ = ["PENGUINS", "penguins", "polynomial", "read_table", "stratified_split"]
