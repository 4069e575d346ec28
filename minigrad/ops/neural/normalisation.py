"""Standardising, then scaling and shifting each feature: batch and layer normalisation."""

from functools import lru_cache
from typing import Any

import numpy as np

from minigrad.engine import Value
from minigrad.engine.basic import matrix_product
from minigrad.ops.fused import VJP, Fused

_full = lru_cache(32)(np.full)


def _normalise(
    x: Value, weight: Value, bias: Value, over: str, eps: float
) -> tuple[Value, VJP, Value, Value]:
    table, dtype = x.reshape(-1, x.shape[-1]), np.result_type(x.dtype, weight.dtype)
    rows, features = table.shape

    # As products, sums are several times quicker than NumPy's own along a short axis.
    def mean(a: Value) -> Value:
        if over == "batch":
            return matrix_product(_full((1, rows), 1 / rows, dtype), a)
        return matrix_product(a, _full((features, 1), 1 / features, dtype))

    centre = mean(table)
    gaps = table - centre
    variance = mean(gaps * gaps)
    scale = 1 / np.sqrt(variance + eps)
    z = gaps * scale

    def vjp(g: Value) -> tuple[Any, ...]:
        g, ones = g.reshape(z.shape), _full((1, rows), 1, dtype)
        gz = g * z
        d_weight, d_bias = matrix_product(ones, gz), matrix_product(ones, g)
        # With dz = g · weight, dx = (dz − mean(dz) − z · mean(dz · z)) · scale.
        if over == "batch":
            dx = (g - (z * (d_weight / rows) + d_bias / rows)) * (weight * scale)
        else:
            column = weight[:, None] / features
            dx = (g * weight - (z * (gz @ column) + g @ column)) * scale
        return dx.reshape(x.shape), d_weight[0], d_bias[0]

    return (z * weight + bias).reshape(x.shape), vjp, centre, variance


# Features are the last axis. The statistics, its by-products, are `over` "batch" or "features".
normalise = Fused("normalise", _normalise, 3)
