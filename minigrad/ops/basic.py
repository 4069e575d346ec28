"""The five operations that logistic regression and the MLP are made of.

A rule takes `g`, the gradient of the result `out`, and gives the gradient of one input.
"""

import operator

import numpy as np

from minigrad.core import NUMPY, Op, Value
from minigrad.ops.declare import pointwise

add = pointwise("add", operator.add, lambda g, out, a, b: g, lambda g, out, a, b: g, text="1")

log = pointwise("log", np.log, lambda g, out, x: g / x, text="1 / x")

relu = pointwise(
    "relu", lambda x: np.maximum(x, 0), lambda g, out, x: g * (out > 0), text="x > 0", selects=True
)


@np.errstate(over="ignore")  # exp(800) is inf, and 1 / inf is the right answer
def _sigmoid(x: Value) -> Value:
    return np.reciprocal(np.exp(-1.0 * x) + 1.0)


sigmoid = pointwise(
    "sigmoid", _sigmoid, lambda g, out, x: g * out * (1 - out), text="out * (1 - out)"
)


def matrix_product(a: Value, b: Value) -> Value:
    """a @ b, with an error that names the shapes."""
    try:
        if type(a) is type(b) is np.ndarray and a.ndim == b.ndim == 2:
            return a.dot(b)  # on small matrices it takes half the time
        return np.matmul(a, b)
    except ValueError:
        advice = "the first must have as many columns as the second has rows"
        if np.ndim(a) == 1 and np.shape(b)[:1] == (1,):
            advice += ". For rows of one feature, use x.reshape(-1, 1)"
        shapes = f"{np.shape(a)} @ {np.shape(b)}"
        raise ValueError(f"cannot multiply shapes {shapes}: {advice}") from None


# A vector on the left acts as a row and on the right as a column; leading axes are a batch.
def _left_rule(g: Value, out: Value, a: Value, b: Value) -> Value:
    if b.ndim == 1:
        return g[..., None] * b[None] if a.ndim > 1 else g * b
    if a.ndim == 1:
        return (b @ g[..., None])[..., 0]
    return matrix_product(g, b.mT)


def _right_rule(g: Value, out: Value, a: Value, b: Value) -> Value:
    if a.ndim == 1:
        return a[:, None] * g[..., None, :] if b.ndim > 1 else g * a
    if b.ndim == 1:
        return (g[..., None, :] @ a)[..., 0, :]
    return matrix_product(a.mT, g)


_LEFT_TEXT = {(2, 2): "g @ b.T", (2, 1): "outer(g, b)", (1, 2): "b @ g", (1, 1): "b"}
_RIGHT_TEXT = {(2, 2): "a.T @ g", (2, 1): "a.T @ g", (1, 2): "outer(a, g)", (1, 1): "a"}

matmul = NUMPY[np.matmul] = Op(
    "matmul",
    matrix_product,
    _left_rule,
    _right_rule,
    text=(
        lambda a, b: _LEFT_TEXT.get((a.ndim, b.ndim), "g @ b.mT" if a.ndim > 1 < b.ndim else None),
        lambda a, b: _RIGHT_TEXT.get((a.ndim, b.ndim), "a.mT @ g" if a.ndim > 1 < b.ndim else None),
    ),
)
