"""Scoring a model on rows, beside the baseline of always answering the commonest class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad import metrics
from minigrad.engine import Array, no_grad
from minigrad.nn.losses import default_loss
from minigrad.nn.prediction import ROWS_AT_ONCE, likeliest, pieces
from minigrad.tabular.model import TableModel
from minigrad.tabular.recipe import class_probabilities


@dataclass(frozen=True)
class Evaluation:
    """Some rows' classes and predictions, with the model's `scores` and the `baseline`'s.

    The loss is the mean cross-entropy, without the penalty. `example` is a few encoded rows.
    """

    y: Array
    predicted: Array
    probabilities: Array
    scores: dict[str, float]
    baseline: dict[str, float]
    example: tuple[Array, Array]

    def summary(self) -> dict[str, Any]:
        """The number of rows, and the scores."""
        return {"rows": len(self.y), **self.scores}


def evaluate(model: TableModel, X: Array, y: Array, shares: Array) -> Evaluation:
    """Score `model` on encoded rows. `shares` are those of the classes in the training rows."""
    p, loss = np.empty((len(y), len(shares))), 0.0
    for rows in pieces(len(y), ROWS_AT_ONCE):
        with no_grad():
            out = model.network(X[rows])
            loss += default_loss(out)(out, y[rows]).item() * len(out) / len(y)
        p[rows] = class_probabilities(out.numpy())
    predicted = likeliest(p, threshold=model.threshold).astype(np.int64)
    average: metrics.Average = "binary" if len(shares) == 2 else "macro"
    scores = {"loss": loss, **metrics.report(y, predicted, average=average)}
    baseline = {
        "loss": float(-np.log(shares)[y].mean()),
        **metrics.report(y, np.full_like(y, shares.argmax()), average=average),
    }
    if y.min() < y.max():
        scores["roc_auc"] = metrics.roc_auc(y, p[:, 1] if len(shares) == 2 else p)
        baseline["roc_auc"] = 0.5  # every row has the same score
    return Evaluation(y, predicted, p, scores, baseline, (X[:32].copy(), y[:32]))
