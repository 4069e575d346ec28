"""Scaled dot-product attention with several heads: softmax(q kᵀ / √d) v."""

from typing import Any

import numpy as np

from minigrad.engine import Array, Value
from minigrad.ops.fused import VJP, Fused


def _attend(q: Value, k: Value, v: Value, heads: int, hidden: Array | None) -> tuple[Value, VJP]:
    def split(x: Value) -> Value:  # into (batch, heads, time, d)
        return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)

    def joined(x: Value) -> Value:
        return x.swapaxes(1, 2).reshape(len(x), x.shape[2], heads * x.shape[3])

    scale = (q.shape[-1] // heads) ** -0.5
    q, k, v = split(q * scale), split(k), split(v)
    scores = q @ k.mT
    if hidden is not None:
        scores = scores + np.where(hidden, -np.inf, 0).astype(scores.dtype)
    top = np.maximum.reduce(scores, -1, keepdims=True)
    is_blind = top == -np.inf  # a query that may see no key gets zeros
    powers = np.exp(scores - np.where(is_blind, 0, top))
    weights = powers / (np.add.reduce(powers, -1, keepdims=True) + is_blind)

    def vjp(g: Value) -> tuple[Any, ...]:
        g = split(g)
        d_weights = g @ v.mT
        d_scores = weights * (d_weights - np.add.reduce(d_weights * weights, -1, keepdims=True))
        return joined(d_scores @ k) * scale, joined(d_scores.mT @ q), joined(weights.mT @ g)

    return joined(weights @ v), vjp


# On (batch, time, heads · d). `hidden` broadcasts to (batch, heads, queries, keys).
attention = Fused("attention", _attend, 3)
