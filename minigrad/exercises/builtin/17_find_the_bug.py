"""Find the bug: it trains, and it is wrong

The backward pass below runs without an error, every shape is right, and a network trained with it
does get better. It has three bugs.

Hunt them as you would in your own code. Run `minigrad learn check 17`, see which gradient is wrong,
and ask which lines feed that gradient and not the right ones. Mend one bug, and check again.
"""

import numpy as np


def loss(W1, b1, W2, b2, X, y, lam):
    """Given, and correct: a tanh network's mean squared error, with an L2 penalty."""
    a1 = np.tanh(X @ W1 + b1)
    out = a1 @ W2 + b2
    return np.mean((out - y) ** 2) + lam / (2 * len(X)) * (np.sum(W1**2) + np.sum(W2**2))


def gradient(W1, b1, W2, b2, X, y, lam):
    """The gradients for (W1, b1, W2, b2). X is (m, n), and y is (m, 1)."""
    # BEGIN SOLUTION
    # STUB: m = len(X)
    # STUB: a1 = np.tanh(X @ W1 + b1)
    # STUB: delta2 = 2 * (a1 @ W2 + b2 - y) / m
    # STUB: delta1 = (delta2 @ W2.T) * (1 - np.tanh(a1) ** 2)
    # STUB: grad_W1 = X.T @ delta1 + lam / m * W1
    # STUB: grad_b1 = delta1.sum(axis=0)
    # STUB: grad_W2 = a1.T @ delta2
    # STUB: grad_b2 = delta2.mean(axis=0)
    m = len(X)
    a1 = np.tanh(X @ W1 + b1)
    delta2 = 2 * (a1 @ W2 + b2 - y) / m
    delta1 = (delta2 @ W2.T) * (1 - a1**2)
    grad_W1 = X.T @ delta1 + lam / m * W1
    grad_b1 = delta1.sum(axis=0)
    grad_W2 = a1.T @ delta2 + lam / m * W2
    grad_b2 = delta2.sum(axis=0)
    # END SOLUTION
    return grad_W1, grad_b1, grad_W2, grad_b2


# TEACHER ONLY
from minigrad.exercises import Gradient, Mistake


def inputs(rng):
    shapes = [(3, 4), 4, (4, 1), 1, (5, 3), (5, 1)]
    return *(rng.normal(0, 0.8, shape) for shape in shapes), 7.0


CHECKS = [Gradient(gradient, inputs, of=loss, wrt="W1 b1 W2 b2")]
HINTS = [
    "One bug spoils both gradients of the first layer, so it is in a line that they share. Each "
    "gradient of the second layer has a bug of its own.",
    "Ask three things. At which value is each derivative taken? Has every term of the loss come "
    "back? How often is m divided out?",
    "tanh′ is 1 minus the square of tanh's output. Every array in the penalty gains a term. A "
    "bias's gradient is a sum, since the deltas hold the 1/m already.",
]
MISTAKES = [
    Mistake("rule", "(1 - a1**2)", "(1 - np.tanh(a1) ** 2)"),
    Mistake("missing", " + lam / m * W2", ""),
    Mistake("scale", "delta2.sum(", "delta2.mean("),
]
ALSO_RIGHT = [("(1 - a1**2)", "(1 - np.tanh(X @ W1 + b1) ** 2)")]
