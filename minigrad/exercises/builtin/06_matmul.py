"""The matrix product: let the shapes guide you

A layer computes Z = X @ W, where X is (m, n), W is (n, k) and Z is (m, k). Element by element,

    Z[i, j] = Σₗ X[i, l] · W[l, j]

W[l, j] is used once by every row i, with the local derivative X[i, l]. Add over those paths:

    ∂L/∂W[l, j] = Σᵢ X[i, l] · g[i, j]        where g = ∂L/∂Z

That sum is itself a matrix product. Find it, then do the same for X. Loops are a fine way to start.
"""

import numpy as np


def matmul_backward(g, X, W):
    """The pair (∂L/∂X, ∂L/∂W), given g = ∂L/∂Z for Z = X @ W."""
    # BEGIN SOLUTION
    return g @ W.T, X.T @ g
    # END SOLUTION


# TEACHER ONLY
from minigrad.exercises import Gradient, Mistake


def inputs(m, n, k):
    return lambda rng: tuple(rng.normal(size=shape) for shape in [(m, k), (m, n), (n, k)])


CHECKS = [
    Gradient(
        matmul_backward,
        inputs(4, 3, 2),
        inputs(3, 3, 3),
        of=lambda g, X, W: np.sum(g * (X @ W)),
        wrt="X W",
    )
]
HINTS = [
    "Write down the shapes of g, X and W, and of the two results.",
    "The gradient for one factor is made from g and the other factor. When m, n and k differ, "
    "only one product of those has the right shape.",
    "Put g in the place of the factor whose gradient you want, and transpose the factor that "
    "remains.",
]
MISTAKES = [
    Mistake("shape", "X.T @ g", "g.T @ X"),
    Mistake("scale", "X.T @ g", "X.T @ g / len(X)"),
    Mistake("samples", "X.T @ g", "X[:-1].T @ g[:-1]"),
]
ALSO_RIGHT = [
    ("g @ W.T, X.T @ g", "np.dot(g, W.T), np.einsum('il,ij->lj', X, g)"),
    ("X.T @ g", "sum(np.outer(x, row) for x, row in zip(X, g))"),
]
