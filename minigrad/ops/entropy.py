"""Cross-entropy as single operations: one on probabilities, and an exact one on their logits."""

import numpy as np

from minigrad.engine import Op, Value
from minigrad.ops.declare import divided, is_plain
from minigrad.ops.normalising import log_softmax_op
from minigrad.ops.reductions import mean


def rows_of(p: Value) -> int:
    """How many distributions `p` holds, each along its last axis."""
    return p.size // p.shape[-1]  # type: ignore[no-any-return]


def _unless_both_zero(weight: Value, p: Value) -> Value:
    """`p`, but 1 where its weight is zero as well: 0 · log 0 is 0."""
    return np.where((weight == 0) & (p == 0), 1, p)


@np.errstate(divide="ignore")
def _weighted_log(weight: Value, p: Value) -> Value:
    return np.add.reduce(weight * np.log(_unless_both_zero(weight, p)), None)


binary = Op(
    "binary_cross_entropy",
    lambda p, y: divided(-_weighted_log(y, p) - _weighted_log(1 - y, 1 - p), p.size),
    lambda g, out, p, y: (
        ((1 - y) / _unless_both_zero(1 - y, 1 - p) - y / _unless_both_zero(y, p))
        * divided(g, p.size)
    ),
    lambda g, out, p, y: (np.log(1 - p) - np.log(p)) * divided(g, p.size),
    text=(
        lambda p, y: f"(p - y) / (p * (1 - p)) / {p.size}",
        lambda p, y: f"log((1 - p) / p) / {p.size}",
    ),
)
categorical = Op(
    "categorical_cross_entropy",
    lambda p, y: divided(-_weighted_log(y, p), rows_of(p)),
    lambda g, out, p, y: y / _unless_both_zero(y, p) * divided(-g, rows_of(p)),
    lambda g, out, p, y: np.log(p) * divided(-g, rows_of(p)),
    text=(lambda p, y: f"-y / p / {rows_of(p)}", lambda p, y: f"-log(p) / {rows_of(p)}"),
)


def _binary_from_logits(z: Value, y: Value, p: Value) -> Value:
    # −[y log σ(z) + (1−y) log(1−σ(z))] = log(exp(−yz) + exp(z − yz)), in which nothing cancels
    yz = y * z
    losses = np.logaddexp(-yz, z - yz)
    if type(losses) is np.ndarray and losses.size <= 256:  # Python adds so few up more quickly
        return losses.dtype.type(sum(losses.ravel().tolist()) / losses.size)
    return mean.forward(losses, None, False)


def _categorical_from_logits(z: Value, y: Value, p: Value) -> Value:
    # log p is quicker, and loses digits only where p underflows or the whole loss nears 0.
    if is_plain(p) and p.dtype.char in "fd" and p.size and p.item(p.argmin()) > 1e-30:
        loss = np.add.reduce(y * np.log(p), None) / -rows_of(z)
        if loss > 0.05:
            return loss
    logs = np.where(y == 0, 0, log_softmax_op.forward(z, axis=-1))
    return divided(-np.add.reduce(y * logs, None), rows_of(z))


# These take the probabilities `p` as well, only to save their rules from computing them again.
binary_from_logits = Op(
    "binary_cross_entropy_from_logits",
    _binary_from_logits,
    lambda g, out, z, y, p: (p - y) * divided(g, z.size),
    lambda g, out, z, y, p: z * divided(-g, z.size),
    None,
    text=(lambda z, y, p: f"(p - y) / {z.size}", lambda z, y, p: f"-z / {z.size}", None),
)
categorical_from_logits = Op(
    "categorical_cross_entropy_from_logits",
    _categorical_from_logits,
    lambda g, out, z, y, p: (p * np.add.reduce(y, -1, keepdims=True) - y) * divided(g, rows_of(z)),
    lambda g, out, z, y, p: log_softmax_op.evaluate(z, axis=-1) * divided(-g, rows_of(z)),
    None,
)
