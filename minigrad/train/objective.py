"""What `fit` minimises and what it reports: the loss, the L2 penalty and the accuracy."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.autodiff import kind_of, logits_of
from minigrad.engine import Array, Tensor, Value, no_grad
from minigrad.engine.basic import sigmoid
from minigrad.nn.contents import Transparent
from minigrad.nn.losses import Loss, default_loss
from minigrad.nn.module import in_mode
from minigrad.nn.prediction import is_built_in, likeliest, pieces, rows_at_once, splits
from minigrad.ops import entropy
from minigrad.ops.declare import ancestors, holding, values_of
from minigrad.ops.normalising import softmax_op
from minigrad.train.rows import Rows

_BIAS = re.compile(r"(^|\.)bias(_ih|_hh)?$")
_CROSS_ENTROPIES = {nn.binary_cross_entropy: "sigmoid", nn.categorical_cross_entropy: "softmax"}
BUILT_IN_LOSSES = (*_CROSS_ENTROPIES, nn.mse, nn.mae, nn.huber)
_KIND_OF_LOSS = {
    entropy.binary: "sigmoid",
    entropy.binary_from_logits: "sigmoid",
    entropy.categorical: "softmax",
    entropy.categorical_from_logits: "softmax",
}


class Objective(Transparent):
    """A model with its loss and penalty. Making one tries them on a few of the rows."""

    def __init__(
        self, model: nn.Module, loss: Loss | None, l2: float, rows: Rows, class_weight: Any = None
    ) -> None:
        if loss is not None and not callable(loss):
            raise TypeError(f"loss is a function such as nn.mse, not {loss!r}")
        self.model, self.rows_at_once = model, rows_at_once(model, rows.X)
        self.penalty_rate = l2 / (2 * len(rows.X))
        named = model.named_parameters() if l2 else []
        self.penalised = [p for name, p in named if not _BIAS.search(name)]

        X, y = rows.take(slice(32))
        with in_mode(model, training=False):
            out = model(X)
        # The leaves that the output is made from.
        self.used = (
            {x for x in ancestors(out.node) if x.op is None} if isinstance(out, Tensor) else set()
        )
        self.loss = loss or default_loss(out)
        function, options = _unwrapped(self.loss)
        is_row_mean = function is not None and options.keys() <= {"from_logits", "delta"}
        self.is_built_in = is_row_mean and is_built_in(model)
        self.ignored = options.get("ignore_index")
        self._require_reachable(out, kind_of(out), rows.y)
        value = self.loss(out, y)
        if not isinstance(value, Tensor) or value.size != 1:
            raise TypeError(f"loss must return a tensor of one number, and gave {value!r:.80}")
        self.kind, self.is_logits = _classifier(out, self.loss, value)
        if self.kind == "sigmoid" and y.size != out.size:
            self.kind = None
        self.class_weight: Tensor | None = None
        if class_weight is not None:
            self.class_weight = holding(self._class_weights(class_weight, out, rows.y))

    def _class_weights(self, given: Any, out: Tensor, y: Array) -> Array:
        """A weight for each class, scaled so that the training rows' weights average 1."""
        function, options = _unwrapped(self.loss)
        if function not in _CROSS_ENTROPIES or options.keys() - {"from_logits"}:
            raise ValueError(
                "class_weight needs fit's own cross-entropy: leave out loss=, "
                "or pass weight= to the cross-entropy in your loss"
            )
        if self.kind == "sigmoid":
            shares = np.array([1 - y.mean(dtype=float), y.mean(dtype=float)])
        elif y.shape[1:] == out.shape[1:]:
            shares = y.reshape(-1, y.shape[-1]).mean(0, dtype=float)
        else:
            shares = np.bincount(y.ravel().astype(np.intp), minlength=out.shape[-1]) / y.size
        classes = range(len(shares))
        if isinstance(given, str) and given == "balanced":
            given = 1 / np.where(shares, shares, 1 / len(y))
        elif isinstance(given, Mapping) and set(given) <= set(classes):
            given = [given.get(label, 1) for label in classes]
        weights = np.asarray(given)
        is_fit = weights.shape == shares.shape and weights.dtype.kind in "fiu"
        if not (is_fit and weights.min() >= 0 and 0 < weights @ shares < np.inf):
            raise ValueError(
                f'class_weight is "balanced", or a weight from 0 up for each of the classes 0 to '
                f"{classes[-1]}, in a list or a dict, not {given!r:.60}"
            )
        return np.asarray(weights / (weights @ shares), out.dtype)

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
        is_categorical = _unwrapped(self.loss)[0] is nn.categorical_cross_entropy
        if (
            is_categorical
            and out.shape[-1] > 1
            and y[0].size * out.shape[-1] == out.size // len(out)
        ):
            is_class = np.isin(y, np.arange(out.shape[-1])) | (y == self.ignored)
            if not is_class.all():
                row = np.argwhere(~is_class)[0]
                raise ValueError(
                    f"y holds {y[tuple(row)]} in row {row[0]}, and the "
                    f"model's class labels are 0 to {out.shape[-1] - 1}"
                )

    def cost(self, X: Tensor, y: Tensor) -> Tensor:
        """The loss on these rows, with the penalty."""
        return self._cost(self.model(X), y)

    def _cost(self, out: Tensor, y: Tensor) -> Tensor:
        if self.class_weight is None:
            loss = self.loss(out, y)
        else:  # a batch's own weighted mean would undo the weights in a batch of one class
            count = out.size if self.kind == "sigmoid" else entropy.rows_of(out)
            loss = self.loss(out, y, weight=self.class_weight, reduction="sum") / count
        if not self.penalised:
            return loss
        first, *rest = ((w**2).sum() for w in self.penalised)
        return loss + self.penalty_rate * sum(rest, first)

    def scores(self, X: Tensor, y: Tensor) -> list[Value]:
        """The cost and, for a classifier, the accuracy, each summed over these rows."""
        out = self.model(X)
        given, wanted = values_of((out, y))  # before the loss, which may write into them
        cost = self._cost(out, y).node.value.reshape(()).astype(float) * len(X)
        if self.kind is None:
            return [cost]
        if self.kind == "sigmoid":
            p = sigmoid.forward(given) if self.is_logits else given
            labels = likeliest(wanted.reshape(given.shape), "sigmoid")
        else:
            p = softmax_op.forward(given, axis=-1) if self.is_logits else given
            is_one_hot = wanted.shape == given.shape
            labels = wanted.argmax(-1) if is_one_hot else wanted.reshape(given.shape[:-1])
        hits = likeliest(p, self.kind) == labels
        if self.ignored is None:
            return [cost, np.add.reduce(hits, None) / (hits.size / len(X))]
        counted = labels != self.ignored
        return [cost, (hits & counted).sum() / np.maximum(counted.sum(), 1) * len(X)]

    def pieces(self, rows: Rows, size: int | None = None) -> list[slice]:
        """The runs of rows to score at a time. Users' own code gets all, if it mixes them."""
        count, size = len(rows.X), size or self.rows_at_once
        if count <= size or self.is_built_in:
            return pieces(count, size)
        with no_grad(), in_mode(self.model, training=False):
            is_safe = splits(lambda part: self._totals(rows, part)[0], sum, rows.X)
        return pieces(count, size if is_safe else count)

    def _totals(self, rows: Rows, piece: slice | Array) -> list[Value]:
        """The scores on `piece`, summed over as many rows as its labels count for."""
        scores = self.scores(*rows.take(piece))
        if self.ignored is None:
            return scores
        return [np.mean(rows.y[piece] != self.ignored) * score for score in scores]

    def counted(self, rows: Rows) -> float:
        """How many rows' worth of labels count, or 1 if none does."""
        share = 1 if self.ignored is None else np.mean(rows.y != self.ignored)
        return float(share * len(rows.X)) or 1

    def evaluate_piece(self, X: Value, y: Value) -> list[Value]:
        """The summed scores on one piece, in evaluation mode."""
        with no_grad(), in_mode(self.model, training=False):
            return self._totals(Rows(X, y), slice(None))

    def evaluate(self, rows: Rows) -> list[float]:
        """The scores on all of `rows`, in evaluation mode."""
        with no_grad(), in_mode(self.model, training=False):
            parts = [self._totals(rows, piece) for piece in self.pieces(rows)]
        counted = self.counted(rows)
        return [sum(column) / counted for column in zip(*parts, strict=True)]


def _unwrapped(loss: Loss) -> tuple[Any, dict[str, Any]]:
    """The built-in loss that this is, if any, and the options that a `partial` gives it."""
    function, options = (loss.func, loss.keywords) if type(loss) is partial else (loss, {})
    return (function if function in BUILT_IN_LOSSES else None), options


def _classifier(out: Any, loss: Loss, value: Tensor) -> tuple[str | None, bool]:
    """ "sigmoid" or "softmax" if the model or its loss classifies, and whether `out` is logits."""
    function, options = _unwrapped(loss)
    if kind := kind_of(out) or _CROSS_ENTROPIES.get(function):
        return kind, bool(options.get("from_logits"))
    for node in ancestors(value.node, out.node.order) if isinstance(out, Tensor) else ():
        for step, is_logits in ((node, False), (node.exact or node, True)):
            if step.op in _KIND_OF_LOSS and step.inputs[0] is out.node:
                return _KIND_OF_LOSS[step.op], is_logits
    return None, False
