"""A layer's product, and `dot`, built on matmul."""

import math

import numpy as np

from minigrad.engine import Op, Tensor, Value
from minigrad.engine.basic import matmul, matrix_product, multiply
from minigrad.ops.declare import implements

_LEFT_TEXT = {(2, 2): "g @ b.T", (2, 1): "outer(g, b)", (1, 2): "b @ g", (1, 1): "b"}
_RIGHT_TEXT = {(2, 2): "a.T @ g", (2, 1): "a.T @ g", (1, 2): "outer(a, g)", (1, 1): "a"}
matmul.texts = (
    lambda a, b: _LEFT_TEXT.get((a.ndim, b.ndim), "g @ b.mT" if a.ndim > 1 < b.ndim else None),
    lambda a, b: _RIGHT_TEXT.get((a.ndim, b.ndim), "a.mT @ g" if a.ndim > 1 < b.ndim else None),
)


def _affine(x: Value, weight: Value, bias: Value) -> Value:
    return matrix_product(x, weight) + bias


# A layer's matmul and add as one node, which makes a small model's step a fifth faster.
affine = Op(
    "linear",
    _affine,
    lambda g, out, x, weight, bias: (
        g.dot(weight.T) if type(g) is np.ndarray is type(weight) else g @ weight.T
    ),
    lambda g, out, x, weight, bias: x.T.dot(g) if type(g) is np.ndarray is type(x) else x.T @ g,
    lambda g, out, x, weight, bias: g,
    text=("g @ weight.T", "x.T @ g", "1"),
)


def _stacked_affine(x: Value, weight: Value, bias: Value) -> Value:
    if x.shape[-1] != len(weight):
        return matrix_product(x, weight)  # for its error
    out = _rows(x) @ weight
    is_own = type(out) is type(bias) is np.ndarray and out.dtype == bias.dtype
    out = np.add(out, bias, out) if is_own else out + bias
    return out.reshape(*x.shape[:-1], weight.shape[1])


def _rows(x: Value) -> Value:
    return x.reshape(-1, x.shape[-1])


# On a stack of rows, one large product is much quicker than NumPy's one for each matrix.
stacked_affine = Op(
    "stacked_linear",
    _stacked_affine,
    lambda g, out, x, weight, bias: (_rows(g) @ weight.T).reshape(x.shape),
    lambda g, out, x, weight, bias: _rows(x).T @ _rows(g),
    lambda g, out, x, weight, bias: np.ones(g.size // len(bias), g.dtype) @ _rows(g),
    text=(
        "g @ weight.T",
        lambda x, weight, bias: f"sum(x.mT @ g, {tuple(range(x.ndim - 2))})",
        lambda x, weight, bias: f"sum(g, {tuple(range(x.ndim - 1))})",
    ),
)


def linear(x: Value, weight: Tensor, bias: Tensor | None) -> Tensor:
    """x @ weight + bias."""
    ndim = getattr(x, "ndim", 0)
    if bias is not None and ndim >= 2:
        return (affine if ndim == 2 else stacked_affine).apply((x, weight, bias))
    if ndim > 2 and x.shape[-1] == len(weight):
        return matmul(_rows(x), weight).reshape(*x.shape[:-1], weight.shape[1])
    return matmul(x, weight) if bias is None else matmul(x, weight) + bias


@implements(np.dot)
def _dot(a: Value, b: Value) -> Tensor:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return multiply(a, b)
    if np.ndim(b) <= 2:
        return matmul(a, b)
    *batch, inner, columns = np.shape(b)
    width = math.prod(batch) * columns  # −1 would be ambiguous for an empty b
    side_by_side = np.transpose(b, (-2, *range(len(batch)), -1)).reshape(inner, width)
    return matmul(a, side_by_side).reshape((*np.shape(a)[:-1], *batch, columns))
