"""From a table to a saved model and back to predictions: what `minigrad train` and `predict` do."""

from minigrad.tabular.model import TableModel, predict
from minigrad.tabular.recipe import Recipe
from minigrad.tabular.training import Run, train

__all__ = ["Recipe", "Run", "TableModel", "predict", "train"]
