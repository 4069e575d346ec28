"""What `fit` minimises and what it reports: the loss, the L2 penalty and the accuracy."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from minigrad import nn
from minigrad.autodiff import kind_of, logits_of
from minigrad.engine import Tensor, Value, no_grad
from minigrad.nn.models import ROWS_AT_ONCE, is_built_in
from minigrad.nn.module import in_mode
from minigrad.ops import entropy
from minigrad.ops.declare import ancestors, values_of
from minigrad.train.rows import Rows

Loss: TypeAlias = Callable[[Tensor, Tensor], Tensor]

BUILT_IN_LOSSES = (nn.binary_cross_entropy, nn.categorical_cross_entropy, nn.mse)
_DEFAULT_LOSS: dict[str, Loss] = {
    "sigmoid": nn.binary_cross_entropy,
    "softmax": nn.categorical_cross_entropy,
}
_KIND_OF_LOSS = {
    entropy.binary: "sigmoid",
    entropy.binary_from_logits: "sigmoid",
    entropy.categorical: "softmax",
    entropy.categorical_from_logits: "softmax",
}


class Objective:
    """A model with its loss and penalty. Making one tries them on a few of the rows."""

    def __init__(self, model: nn.Module, loss: Loss | None, l2: float, rows: Rows) -> None:
        if loss is not None and not callable(loss):
            raise TypeError(f"loss is a function such as nn.mse, not {loss!r}")
        self.model = model
        self.is_built_in = (loss is None or loss in BUILT_IN_LOSSES) and is_built_in(model)
        self.penalty_rate = l2 / (2 * len(rows.X))
        named = model.named_parameters() if l2 else []
        self.penalised = [p for name, p in named if name.rpartition(".")[2] != "bias"]

        X, y = rows.take(slice(32))
        with in_mode(model, training=False):
            out = model(X)
        # The leaves that the output is made from.
        self.used = (
            {x for x in ancestors(out.node) if x.op is None} if isinstance(out, Tensor) else set()
        )
        kind = kind_of(out)
        if loss is None and kind not in _DEFAULT_LOSS:
            raise ValueError(
                "the model does not end in a sigmoid or a softmax, so cross-entropy does not "
                "apply: add one, or pass loss=, such as loss=nn.mse for regression"
            )
        self.loss = loss or _DEFAULT_LOSS[str(kind)]
        self._require_reachable(out, kind, rows.y)
        self.kind, self.threshold = kind if kind in _DEFAULT_LOSS else None, 0.5
        value = self.loss(out, y)
        if not isinstance(value, Tensor) or value.size != 1:
            raise TypeError(f"loss must return a tensor of one number, and gave {value!r:.80}")
        if self.kind is None and isinstance(out, Tensor):  # its loss may say that it classifies
            for node in ancestors(value.node, out.node.order):
                for step, threshold in ((node, 0.5), (node.exact or node, 0.0)):
                    if step.op in _KIND_OF_LOSS and step.inputs[0] is out.node:
                        self.kind, self.threshold = _KIND_OF_LOSS[step.op], threshold
                        break
        if self.kind == "sigmoid" and y.size != out.size:
            self.kind = None

    def _require_reachable(self, out: Value, kind: str | None, y: Value) -> None:
        if kind == "sigmoid" and self.loss in BUILT_IN_LOSSES and (y.min() < 0 or y.max() > 1):
            row = np.argwhere((y < 0) | (y > 1))[0]
            raise ValueError(
                f"y holds {y[tuple(row)]} in row {row[0]}, and the model ends in a sigmoid, which "
                "gives 0 to 1. Use labels 0 and 1, one output for each class, "
                'or output="linear" with loss=nn.mse for regression.'
            )
        is_of_rows = kind == "softmax" and logits_of(out.node) is not None
        is_paired = is_of_rows and self.loss is nn.mse and y.shape[1:] == out.shape[1:] != (1,)
        if is_paired and (np.abs(y.sum(-1) - 1).max() > 0.01 or y.min() < 0):
            raise ValueError(
                "the model ends in a softmax, whose outputs are positive and add up to 1, and "
                'the rows of y are not like that. For regression, use output="linear".'
            )
        if self.loss is nn.categorical_cross_entropy and y.size == len(y) and out.shape[-1] > 1:
            is_class = np.isin(y.ravel(), np.arange(out.shape[-1]))
            if not is_class.all():
                raise ValueError(
                    f"y holds {y.ravel()[is_class.argmin()]} in row {is_class.argmin()}, and the "
                    f"model's class labels are 0 to {out.shape[-1] - 1}"
                )

    def cost(self, X: Tensor, y: Tensor) -> Tensor:
        """The loss on these rows, with the penalty."""
        return self._penalised(self.loss(self.model(X), y))

    def _penalised(self, loss: Tensor) -> Tensor:
        if not self.penalised:
            return loss
        first, *rest = ((w**2).sum() for w in self.penalised)
        return loss + self.penalty_rate * sum(rest, first)

    def scores(self, X: Tensor, y: Tensor) -> list[Value]:
        """The cost and, for a classifier, the accuracy, each summed over these rows."""
        out = self.model(X)
        given, wanted = values_of((out, y))  # before the loss, which may write into them
        cost = self._penalised(self.loss(out, y)).node.value.reshape(()).astype(float) * len(X)
        if self.kind is None:
            return [cost]
        if self.kind == "sigmoid":
            hits = (given >= self.threshold) == (wanted.reshape(given.shape) >= 0.5)
        else:
            labels = wanted.argmax(-1) if wanted.shape == given.shape else wanted.reshape(-1)
            hits = given.argmax(-1) == labels
        return [cost, np.add.reduce(hits, None) / (hits.size / len(X))]

    def pieces(self, count: int, size: int = ROWS_AT_ONCE) -> list[slice]:
        """The runs of rows to score at a time. Users' own code may mix rows, so it gets all."""
        size = size if self.is_built_in else count
        return [slice(start, min(start + size, count)) for start in range(0, count, size)]

    def evaluate(self, rows: Rows) -> list[float]:
        """The scores on all of `rows`, in evaluation mode."""
        count = len(rows.X)
        with no_grad(), in_mode(self.model, training=False):
            parts = [self.scores(*rows.take(piece)) for piece in self.pieces(count)]
        return [sum(scores) / count for scores in zip(*parts, strict=True)]
