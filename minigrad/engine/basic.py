"""The operations that logistic regression and the MLP are made of.

A rule takes `g`, the gradient of the result `out`, and gives the gradient of one input.
"""

from collections.abc import Callable
from operator import add as plus
from operator import mul, sub
from typing import Any

import numpy as np

from .arrays import QUIET, Value
from .op import Op, Rule
from .tensor import NUMPY


def pointwise(name: str, forward: Callable[..., Value], *rules: Rule | None, **traits: Any) -> Op:
    """An elementwise operation. It answers to NumPy's ufunc of that name, if there is one."""
    ufunc = getattr(np, name, None)
    op = Op(name, forward, *rules, elementwise=True, **traits)
    NUMPY[ufunc if isinstance(ufunc, np.ufunc) else name] = op
    return op


def _sigmoid(x: Value) -> Value:
    # exp(800) is inf, and 1 / inf is the right answer. An unsigned integer has no negative.
    minus = -x if type(x) is np.ndarray and x.dtype.kind == "f" else -1.0 * x
    return np.reciprocal(QUIET.copy().run(np.exp, minus) + 1.0)


add = pointwise("add", plus, lambda g, out, a, b: g, lambda g, out, a, b: g, text="1")
subtract = pointwise(
    "subtract", sub, lambda g, out, a, b: g, lambda g, out, a, b: -g, text=("1", "-1")
)
multiply = pointwise(
    "multiply", mul, lambda g, out, a, b: g * b, lambda g, out, a, b: g * a, text=("b", "a")
)
log = pointwise("log", np.log, lambda g, out, x: g / x, text="1 / x")
relu = pointwise(
    "relu", lambda x: np.maximum(x, 0), lambda g, out, x: g * (out > 0), text="x > 0", selects=True
)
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
        raise ValueError(
            f"cannot multiply shapes {np.shape(a)} @ {np.shape(b)}: {advice}"
        ) from None


# A vector on the left acts as a row and on the right as a column; leading axes are a batch.
def _left_rule(g: Value, out: Value, a: Value, b: Value) -> Value:
    if b.ndim == 1:
        return g[..., None] * b[None] if a.ndim > 1 else g * b
    return (b @ g[..., None])[..., 0] if a.ndim == 1 else matrix_product(g, b.mT)


def _right_rule(g: Value, out: Value, a: Value, b: Value) -> Value:
    if a.ndim == 1:
        return a[:, None] * g[..., None, :] if b.ndim > 1 else g * a
    return (g[..., None, :] @ a)[..., 0, :] if b.ndim == 1 else matrix_product(a.mT, g)


matmul = NUMPY[np.matmul] = Op("matmul", matrix_product, _left_rule, _right_rule)
