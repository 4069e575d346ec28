"""Scaled dot-product attention with several heads: softmax(q kᵀ / √d) v."""

from typing import Any

import numpy as np

from minigrad.engine import Array, Value
from minigrad.ops.declare import is_plain
from minigrad.ops.fused import VJP, Fused


def _attend(q: Value, k: Value, v: Value, heads: int, hidden: Array | None) -> tuple[Value, VJP]:
    def split(x: Value) -> Value:  # into (batch, heads, time, d)
        return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)

    def joined(x: Value) -> Value:
        return x.swapaxes(1, 2).reshape(len(x), x.shape[2], heads * x.shape[3])

    scale = (q.shape[-1] // heads) ** -0.5
    q, k, v = split(q * scale), split(k), split(v)
    scores = q @ k.mT
    # Subtracting each row's largest is slow, and only large scores need it.
    is_small = is_plain(scores) and -20 < scores.min(initial=0) <= scores.max(initial=0) < 20
    if hidden is not None:
        scores = scores + np.where(hidden, -np.inf, 0).astype(scores.dtype)
    if not is_small:
        top = np.maximum.reduce(scores, -1, keepdims=True)
        scores = scores - np.where(top == -np.inf, 0, top)
    powers = np.exp(scores)
    totals = _row_sums(powers)
    weights = powers * (1 / (totals + (totals == 0)))  # a query that may see no key gets zeros

    def vjp(g: Value) -> tuple[Any, ...]:
        g = split(g)
        d_weights = g @ v.mT
        d_scores = (d_weights - _row_sums(d_weights * weights)) * weights
        return joined(d_scores @ k) * scale, joined(d_scores.mT @ q), joined(weights.mT @ g)

    return joined(weights @ v), vjp


def _row_sums(x: Value) -> Value:
    return x @ np.ones((x.shape[-1], 1), x.dtype)  # quicker than NumPy's sum of a short axis


# On (batch, time, heads · d). `hidden` broadcasts to (batch, heads, queries, keys).
attention = Fused("attention", _attend, 3)
