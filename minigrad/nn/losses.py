"""The losses. Each pairs (m,) with (m, 1) row by row.

`reduction` is "mean", "sum" or "none". With `weight`, a mean is Σ weight·loss / Σ weight.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from minigrad import ops
from minigrad.autodiff import kind_of, logits_of
from minigrad.engine import Operand, Tensor, Value
from minigrad.engine.node import leaf
from minigrad.nn.layers import first_outside
from minigrad.ops import entropy
from minigrad.ops.declare import as_tensor, holding
from minigrad.ops.reductions import count, mean

Loss: TypeAlias = Callable[..., Tensor]
Reduction: TypeAlias = Literal["mean", "sum", "none"]


def binary_cross_entropy(
    p: Operand,
    y: Operand,
    from_logits: bool = False,
    *,
    weight: "Operand | None" = None,
    reduction: Reduction = "mean",
) -> Tensor:
    """The mean of −[y log p + (1−y) log(1−p)], for labels `y` from 0 to 1.

    Where `p` came from a sigmoid, or is given as logits, this is exact for any logit. `weight` is
    for the rows or, if it is a vector of two, for the classes 0 and 1.
    """
    p = _probabilities(p, from_logits, ops.sigmoid)
    predicted = p.node.value
    if not (type(y) is np.ndarray and y.shape == predicted.shape and y.dtype is predicted.dtype):
        y = _paired(p, y)
        if y.requires_grad and not p.requires_grad and np.isin(predicted, (0, 1)).all():
            raise ValueError("the labels come second: write binary_cross_entropy(model(X), y)")
    labels = y.node.value if isinstance(y, Tensor) else y
    _require_unit_range(labels, "binary labels", "For labels −1 and 1, use (y + 1) / 2.")
    if weight is None and reduction == "mean":
        return entropy.binary.apply((p, y))
    y = as_tensor(y)
    if weight is not None and (both := _weights(weight, p)).shape == (2,):
        ones, zeros = both[1] * y, both[0] * (1 - y)
        return _reduced(-(_x_log(ones, p) + _x_log(zeros, 1 - p)), ones + zeros, reduction)
    return _weighted(-(_x_log(y, p) + _x_log(1 - y, 1 - p)), weight, reduction)


def categorical_cross_entropy(
    p: Operand,
    labels: Operand,
    from_logits: bool = False,
    *,
    weight: "Operand | None" = None,
    reduction: Reduction = "mean",
    ignore_index: int | None = None,
) -> Tensor:
    """The mean of −log p[…, label], for (…, k) probabilities and labels from 0 to k − 1.

    `labels` may also be (…, k): one-hot rows, or probabilities. Where `p` came from a softmax, or
    is given as logits, this is exact for any logit. `weight` is for the rows or, if it is a vector
    of k, for the classes. A label equal to `ignore_index` counts for nothing.
    """
    p = _probabilities(p, from_logits, ops.softmax)
    labels = labels if isinstance(labels, Tensor) else Tensor(labels)
    if p.ndim == 1:
        p, labels = p.reshape(1, -1), labels.reshape(1, -1)
    if p.ndim < 2 or p.shape[-1] < 2:
        raise ValueError(
            f"expected a row of two or more classes for each sample, not shape {p.shape}: "
            "for one probability a row, use binary_cross_entropy"
        )
    if logits_of(p.node) is None:
        _require_distributions(p.node.value, "probabilities", " For logits, pass from_logits=True.")
    if labels.shape != p.shape:
        y = _one_hot(labels, p, ignore_index)
    elif ignore_index is None:
        _require_distributions(labels.node.value, "labels", "")
        y = _paired(p, labels)
    else:
        raise ValueError("ignore_index needs a class number for each row: use labels.argmax(-1)")
    if weight is None and reduction == "mean" and ignore_index is None:
        return entropy.categorical(p, y)
    if weight is not None:
        weight = _weights(weight, p)
        is_of_classes = weight.shape == p.shape[-1:]
        y = y * (weight if is_of_classes else _for_rows(weight, p.shape[:-1])[..., None])
    return _reduced(-_x_log(y, p).sum(-1), y, reduction)


def mse(
    pred: Operand, y: Operand, *, weight: "Operand | None" = None, reduction: Reduction = "mean"
) -> Tensor:
    """The mean of (pred − y)²."""
    return _weighted(_errors(pred, y) ** 2, weight, reduction)


def mae(
    pred: Operand, y: Operand, *, weight: "Operand | None" = None, reduction: Reduction = "mean"
) -> Tensor:
    """The mean of |pred − y|."""
    return _weighted(abs(_errors(pred, y)), weight, reduction)


def huber(
    pred: Operand,
    y: Operand,
    delta: float = 1.0,
    *,
    weight: "Operand | None" = None,
    reduction: Reduction = "mean",
) -> Tensor:
    """The mean of e² / 2 for errors up to `delta`, and of delta · (|e| − delta / 2) beyond."""
    if not 0 < delta < math.inf:
        raise ValueError(f"delta must be a finite number above 0, not {delta}")
    errors = _errors(pred, y)
    slope = errors.clip(-float(delta), float(delta))
    return _weighted(slope * (errors - slope / 2), weight, reduction)


def default_loss(output: Any) -> Loss:
    """The cross-entropy that suits the output of a sigmoid or a softmax."""
    if (kind := kind_of(output)) is None:
        raise ValueError(
            "the model does not end in a sigmoid or a softmax, so cross-entropy does not "
            "apply: add one, or pass loss=, such as loss=nn.mse for regression"
        )
    return binary_cross_entropy if kind == "sigmoid" else categorical_cross_entropy


def _errors(pred: Operand, y: Operand) -> Tensor:
    pred = _predictions(pred)
    return pred - _paired(pred, y)


@np.errstate(divide="ignore")
def _x_log(x: Any, p: Tensor) -> Any:
    """x · log p, where 0 · log 0 is 0."""
    logs = ops.log(p)
    return x * np.where((x == 0) & np.isinf(logs), 0, logs)


def _weights(given: Operand, like: Tensor) -> Tensor:
    weight = as_tensor(given)
    values = weight.node.value
    if not np.all(is_fit := (values >= 0) & np.isfinite(values)):
        raise ValueError(f"a weight is a finite number, 0 or more, not {values[~is_fit][0]}")
    return weight.astype(like.dtype, copy=False)


def _for_rows(weight: Tensor, shape: tuple[int, ...]) -> Any:
    """A weight for each of the losses of this shape. Its axes are their first ones."""
    own = weight.shape[:-1] if weight.shape[len(shape) :] == (1,) else weight.shape
    own += (1,) * (len(shape) - len(own))
    if len(own) > len(shape) or any(n not in (1, m) for n, m in zip(own, shape, strict=True)):
        raise ValueError(f"weights of shape {weight.shape} do not pair with losses of {shape}")
    return np.broadcast_to(weight.reshape(own), shape)


def _weighted(losses: Tensor, weight: "Operand | None", reduction: Reduction) -> Tensor:
    if weight is None:
        return _reduced(losses, None, reduction)
    each = _for_rows(_weights(weight, losses), losses.shape)
    return _reduced(losses * each, each, reduction)


def _reduced(losses: Tensor, weights: Tensor | None, reduction: Reduction) -> Tensor:
    """The result, from losses that hold their weights already. A mean of nothing is 0."""
    if reduction == "mean":
        if weights is None:
            return mean.apply((losses,), {"axis": None, "keepdims": False})
        total = weights.sum()
        return losses.sum() / (total + (total == 0))  # type: ignore[no-any-return]
    if reduction not in ("sum", "none"):
        raise ValueError(f'reduction is "mean", "sum" or "none", not {reduction!r}')
    return losses.sum() if reduction == "sum" else losses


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


def _one_hot(labels: Tensor, p: Tensor, ignored: int | None) -> Tensor:
    rows, classes = p.shape[:-1], p.shape[-1]
    if labels.shape not in (rows, (*rows, 1)) and not (rows == (1,) and labels.ndim == 0):
        raise ValueError(
            f"predictions of shape {p.shape} do not pair with labels of {labels.shape}"
        )
    column = labels.node.value.reshape(*rows, 1)
    matches, wanted = column == np.arange(classes), column.size
    if ignored is not None:
        matches, wanted = matches & (column != ignored), np.add.reduce(column != ignored, None)
    if np.add.reduce(matches, None) != wanted:
        stray = np.extract(~matches.any(-1, keepdims=True) & (column != ignored), column)[0]
        raise ValueError(f"class labels are whole numbers from 0 to {classes - 1}, not {stray}")
    return holding(matches.astype(p.dtype)).named(labels.name or "y")


def _require_unit_range(values: Value, what: str, advice: str) -> None:
    if (stray := first_outside(values, 0, 1)) is not None:
        raise ValueError(f"{what} must lie from 0 to 1, and found {stray}. {advice}".strip())


def _require_distributions(rows: Value, what: str, advice: str) -> None:
    _require_unit_range(rows, what, advice)
    sums = np.add.reduce(rows, -1)
    if np.any(np.abs(sums - 1.0) > 0.01):  # loose enough for probabilities typed to three places
        worst = sums.ravel()[np.argmax(np.abs(sums - 1.0))]
        raise ValueError(f"each row of {what} must add up to 1, and one gives {worst:g}.{advice}")
