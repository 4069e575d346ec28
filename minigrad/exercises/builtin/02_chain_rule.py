"""The chain rule: multiply along the path

A long formula is a chain of short steps. Here is the squared error of one tiny neuron:

    z = w·x + b        a = tanh(z)        L = (a − y)²

Each step has a local derivative, which is easy: for instance, da/dz = 1 − a². A change in w changes
z, which changes a, which changes L, and the rates multiply:

    ∂L/∂w = ∂L/∂a · ∂a/∂z · ∂z/∂w

Backpropagation is this product taken from the left, from L back towards the inputs. Then ∂L/∂z is
computed once, and serves both w and b. "The gradient for z" always means ∂L/∂z.

From here on, derive your answers: finite differences will not pass. To watch the numbers flow
through this chain, run `minigrad learn show 2`.
"""

import numpy as np


def loss(w, b, x, y):
    """Given. All four arguments are numbers."""
    z = w * x + b
    a = np.tanh(z)
    return (a - y) ** 2


def gradient(w, b, x, y):
    """The pair (∂L/∂w, ∂L/∂b). Compute z and a again, then go back one step at a time."""
    # BEGIN SOLUTION
    a = np.tanh(w * x + b)
    grad_a = 2 * (a - y)
    grad_z = grad_a * (1 - a**2)
    return grad_z * x, grad_z
    # END SOLUTION


# TEACHER ONLY
from minigrad.exercises import Gradient, Mistake

CHECKS = [
    Gradient(
        gradient,
        (0.6, -0.4, 1.7, -0.8),
        (-0.5, 0.3, 2.3, 0.9),
        (0.9, 0.2, -0.7, 0.4),
        of=loss,
        wrt="w b",
    )
]
HINTS = [
    "Write ∂L/∂a, then ∂L/∂z, then the two results, each on a line of its own.",
    "Each line is the line before it times one local derivative. There are three steps between L "
    "and w, so three factors.",
    "The derivative of u² is 2u, and that of tanh is 1 − tanh². z grows by x for each unit of w, "
    "and by 1 for each unit of b.",
]
MISTAKES = [
    Mistake("sign", "2 * (a - y)", "2 * (y - a)"),
    Mistake("scale", "2 * (a - y)", "a - y"),
    Mistake("rule", "grad_a * (1 - a**2)", "grad_a"),
    Mistake(
        "rule",
        "grad_z * x, grad_z",
        "grad_z * w, grad_z",
        "z = w·x + b changes with w at the rate x. This multiplies by w.",
    ),
    Mistake("order", "grad_z * x, grad_z", "grad_z, grad_z * x"),
]
ALSO_RIGHT = [("* (1 - a**2)", "/ np.cosh(w * x + b) ** 2")]
