"""A shared node: add over the paths

    h = w·x        a = sin(h)        L = a·h + w²

Here h is used twice: by the sine, and directly in the product. A change in h reaches L along both
paths, and their effects add. So the gradient for h is a sum of two chain-rule products. The same
holds for w, which is used in h and again in w².

Multiply along a path, and add across paths: that is all of backpropagation. Finish the sum for a
node before you go back past it. In code, the classic slip is `=` where `+=` was meant.
"""

import numpy as np


def loss(w, x):
    """Given. Both arguments are numbers."""
    h = w * x
    a = np.sin(h)
    return a * h + w**2


def gradient(w, x):
    """The pair (∂L/∂w, ∂L/∂x)."""
    # BEGIN SOLUTION
    h = w * x
    grad_h = np.sin(h)
    grad_h += h * np.cos(h)
    return grad_h * x + 2 * w, grad_h * w
    # END SOLUTION


# TEACHER ONLY
from minigrad.exercises import Gradient, Mistake

CHECKS = [Gradient(gradient, (0.7, 1.3), (-1.2, 0.4), (1.6, -1.7), of=loss, wrt="w x")]
HINTS = [
    "Draw the graph, and count the arrows that leave h and w.",
    "Each arrow that leaves a node brings one term back to its gradient. h has two, w has two, "
    "and x has one.",
    "A product a·h sends h back to a, and a back to h. The sine then multiplies what a received "
    "by cos h, and adds it to h's gradient.",
]
MISTAKES = [
    Mistake("missing", "grad_h += h", "grad_h = h"),
    Mistake("missing", " + 2 * w,", ","),
]
ALSO_RIGHT = [("grad_h * w", "w * np.sin(w * x) + w * w * x * np.cos(w * x)")]
