"""The losses. Each is a mean over rows, and pairs (m,) with (m, 1) row by row."""

import numpy as np

from minigrad import ops
from minigrad.autodiff import kind_of, logits_of
from minigrad.engine import Operand, Tensor, Value
from minigrad.engine.node import leaf
from minigrad.ops import entropy
from minigrad.ops.declare import holding
from minigrad.ops.reductions import count


def binary_cross_entropy(p: Operand, y: Operand, from_logits: bool = False) -> Tensor:
    """The mean of −[y log p + (1−y) log(1−p)], for labels `y` from 0 to 1.

    Where `p` came from a sigmoid, or is given as logits, this is exact for any logit.
    """
    p = _probabilities(p, from_logits, ops.sigmoid)
    predicted = p.node.value
    if not (type(y) is np.ndarray and y.shape == predicted.shape and y.dtype is predicted.dtype):
        y = _paired(p, y)
        if y.requires_grad and not p.requires_grad and np.isin(predicted, (0, 1)).all():
            raise ValueError("the labels come second: write binary_cross_entropy(model(X), y)")
    labels = y.node.value if isinstance(y, Tensor) else y
    _require_unit_range(labels, "binary labels", "For labels −1 and 1, use (y + 1) / 2.")
    return entropy.binary.apply((p, y))


def categorical_cross_entropy(p: Operand, labels: Operand, from_logits: bool = False) -> Tensor:
    """The mean of −log p[row, label], for (m, k) probabilities and labels from 0 to k − 1.

    `labels` may also be (m, k): one-hot rows, or probabilities. Where `p` came from a softmax, or
    is given as logits, this is exact for any logit.
    """
    p = _probabilities(p, from_logits, ops.softmax)
    labels = labels if isinstance(labels, Tensor) else Tensor(labels)
    if p.ndim == 1:
        p, labels = p.reshape(1, -1), labels.reshape(1, -1)
    if p.ndim != 2 or p.shape[1] < 2:
        raise ValueError(
            f"expected a row of two or more classes for each sample, not shape {p.shape}: "
            "for one probability a row, use binary_cross_entropy"
        )
    if logits_of(p.node) is None:
        _require_distributions(p.node.value, "probabilities", " For logits, pass from_logits=True.")
    if labels.shape == p.shape:
        _require_distributions(labels.node.value, "labels", "")
        return entropy.categorical(p, _paired(p, labels))
    return entropy.categorical(p, _one_hot(labels, p))


def mse(pred: Operand, y: Operand) -> Tensor:
    """The mean of (pred − y)²."""
    pred = _predictions(pred)
    return ((pred - _paired(pred, y)) ** 2).mean()


def _predictions(given: Operand) -> Tensor:
    tensor = given if isinstance(given, Tensor) else Tensor(given)
    node = tensor.node
    if node.value.size == 0:
        raise ValueError(f"there are no rows to take a loss over: the shape is {tensor.shape}")
    form = node.form
    if form and form.kind == "softmax" and count(form.logits.value, form.options["axis"]) == 1:
        raise ValueError("a softmax of one unit is always 1: for one probability, use a sigmoid")
    return tensor if node.value.dtype.kind == "f" else tensor.astype(np.float64)


def _probabilities(given: Operand, from_logits: bool, squash: Value) -> Tensor:
    node = given.node if isinstance(given, Tensor) else None
    if node and node.form and node.form.kind == "sigmoid" and node.value.size and not from_logits:
        return given  # type: ignore[return-value]
    p = _predictions(given)
    kind = kind_of(p)
    if from_logits and kind:
        raise ValueError(
            f"from_logits=True, but these are already the output of a {kind}, which would "
            "be applied twice: leave out from_logits"
        )
    if from_logits:
        return squash(p)  # type: ignore[no-any-return]
    if not kind:
        _require_unit_range(p.node.value, "probabilities", "For logits, pass from_logits=True.")
    return p


def _paired(p: Tensor, given: Operand) -> Tensor:
    """The targets, in the shape and dtype of the predictions."""
    y = given if isinstance(given, Tensor) else Tensor(given, name="y")
    predicted, value = p.node.value, y.node.value
    shape, dtype = predicted.shape, predicted.dtype
    if value.shape == shape and value.dtype == dtype:
        return y
    if not value.ndim:
        y = np.broadcast_to(y, shape)  # type: ignore[assignment]
    elif value.shape not in (shape, (*shape, 1)) and (*value.shape, 1) != shape:
        raise ValueError(f"predictions of shape {shape} do not pair with targets of {y.shape}")
    if (node := y.node).tracked:
        return y.reshape(shape).astype(dtype)
    return Tensor.of(leaf(node.value.reshape(shape).astype(dtype, copy=False), tag=node.tag))


def _one_hot(labels: Tensor, p: Tensor) -> Tensor:
    rows, classes = p.shape
    if labels.shape not in ((rows,), (rows, 1)) and not (rows == 1 and labels.ndim == 0):
        raise ValueError(
            f"predictions of shape {p.shape} do not pair with labels of {labels.shape}"
        )
    column = labels.node.value.reshape(rows, 1)
    matches = column == np.arange(classes)
    if np.add.reduce(matches, None) != rows:
        row = int(np.argmin(matches.any(axis=1)))
        raise ValueError(
            f"class labels are whole numbers from 0 to {classes - 1}, not {column[row, 0]}"
        )
    return holding(matches.astype(p.dtype)).named(labels.name or "y")


def _require_unit_range(values: Value, what: str, advice: str) -> None:
    if type(values) is np.ndarray:  # argmin takes a fifth of min's time on a batch, and finds NaN
        fits = values.item(values.argmin()) >= 0 and values.item(values.argmax()) <= 1
    else:
        fits = np.all((values >= 0) & (values <= 1))
    if not fits:
        stray = np.extract(~((values >= 0) & (values <= 1)), values)[0]
        raise ValueError(f"{what} must lie from 0 to 1, and found {stray}. {advice}".strip())


def _require_distributions(rows: Value, what: str, advice: str) -> None:
    _require_unit_range(rows, what, advice)
    sums = np.add.reduce(rows, -1)
    if np.any(np.abs(sums - 1.0) > 0.01):  # loose enough for probabilities typed to three places
        worst = sums[np.argmax(np.abs(sums - 1.0))]
        raise ValueError(f"each row of {what} must add up to 1, and one gives {worst:g}.{advice}")
