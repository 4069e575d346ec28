"""Standardising, then scaling and shifting each feature: batch and layer normalisation."""

from functools import lru_cache
from typing import Any

import numpy as np

from minigrad.engine import Value
from minigrad.ops.fused import VJP, Fused

_full = lru_cache(32)(np.full)


def _normalise(
    x: Value, weight: Value, bias: Value, over: str, eps: float
) -> tuple[Value, VJP, Value, Value]:
    table, dtype = x.reshape(-1, x.shape[-1]), np.result_type(x.dtype, weight.dtype)
    rows, features = table.shape

    # As products, these sums are several times quicker than NumPy's own along a short axis.
    def total(a: Value, each: float = 1.0) -> Value:
        return _full((1, rows), each, dtype) @ a

    def mean(a: Value) -> Value:
        if over == "batch":
            return total(a, 1 / rows)
        return a @ _full((features, 1), 1 / features, dtype)

    centre = mean(table)
    gaps = table - centre
    variance = mean(gaps * gaps)
    scale = 1 / np.sqrt(variance + eps)
    z = gaps * scale

    def vjp(g: Value) -> tuple[Any, ...]:
        g = g.reshape(z.shape)
        dz = g * weight
        # The mean and the variance depend on x too, which takes away dz's parts along 1 and z.
        dx = (dz - mean(dz) - z * mean(dz * z)) * scale
        return dx.reshape(x.shape), total(g * z)[0], total(g)[0]

    return (z * weight + bias).reshape(x.shape), vjp, centre, variance


# Features are the last axis. The statistics, its by-products, are `over` "batch" or "features".
normalise = Fused("normalise", _normalise, 3)
