"""Broadcasting: a copy forward is a sum backward

In X + b, with X of shape (m, n) and b of shape (n,), NumPy adds the same b to each of the m rows.
So b is a shared node with m uses, and its gradient adds them up.

A gradient always has the shape of the thing that it is the gradient for. Whichever axis was
stretched on the way forward is summed on the way back.

Beware of one broadcast. A column (m, 1) with a vector (m,) gives an (m, m) table of all pairs, with
no error. Labels in the wrong one of those shapes can turn a good accuracy into nonsense.
"""

import numpy as np


def forward(X, c, b):
    """Given. X is (m, n). The column c, (m, 1), scales each row. b, (n,), shifts each column."""
    return X * c + b


def backward(g, X, c, b):
    """The gradients for (X, c, b), given the upstream gradient g, of shape (m, n)."""
    # BEGIN SOLUTION
    return g * c, (g * X).sum(axis=1, keepdims=True), g.sum(axis=0)
    # END SOLUTION


# TEACHER ONLY
from minigrad.exercises import Gradient, Mistake


def inputs(m, n):
    return lambda rng: tuple(rng.normal(size=shape) for shape in [(m, n), (m, n), (m, 1), n])


CHECKS = [
    Gradient(
        backward,
        inputs(4, 3),
        inputs(2, 5),
        of=lambda g, X, c, b: np.sum(g * forward(X, c, b)),
        wrt="X c b",
    )
]
HINTS = [
    "Compare the shape of each result with that of its argument.",
    "Element j of b is used by all of column j. Element i of c is used by all of row i, where it "
    "multiplies X.",
    "First apply the local derivative, element by element. Then sum over the stretched axis: axis "
    "0 runs down the rows, axis 1 along them, and keepdims=True keeps a column a column.",
]
MISTAKES = [
    Mistake("shape", "g.sum(axis=0)", "g"),
    Mistake("shape", ", keepdims=True", ""),
    Mistake("scale", "g.sum(axis=0)", "g.mean(axis=0)"),
    Mistake(
        "axis",
        "g.sum(axis=0)",
        "g.sum(axis=1)",
        "b's gradient is summed along each row. It is the rows that share b, so sum down them.",
    ),
]
ALSO_RIGHT = [
    ("(g * X).sum(axis=1, keepdims=True)", "np.einsum('ij,ij->i', g, X)[:, None]"),
    ("g.sum(axis=0)", "sum(row for row in g)"),
]
