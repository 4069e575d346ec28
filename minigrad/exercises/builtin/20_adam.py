"""Adam: a step size for each weight

Plain descent takes tiny steps wherever the gradient is tiny. Adam keeps two running averages for
each weight: m, of its gradient g, and v, of the gradient's square.

    m ← β₁·m + (1 − β₁)·g        v ← β₂·v + (1 − β₂)·g²

Both start at zero, so at first they are too small. At step t = 1, 2, 3, …, dividing m by 1 − β₁ᵗ
and v by 1 − β₂ᵗ corrects that. With the corrected averages m̂ and v̂,

    w ← w − lr · m̂ / (√v̂ + ε)

So a weight moves about lr a step while its gradient is steady, whatever the gradient's size. It is
m and v that are kept for the next step, not m̂ and v̂.
"""

import numpy as np

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def adam_step(w, g, m, v, t, lr):
    """The new (w, m, v) after step number t. Leave the arrays that you are given as they are."""
    # BEGIN SOLUTION
    m = BETA1 * m + (1 - BETA1) * g
    v = BETA2 * v + (1 - BETA2) * g**2
    m_hat, v_hat = m / (1 - BETA1**t), v / (1 - BETA2**t)
    return w - lr * m_hat / (np.sqrt(v_hat) + EPSILON), m, v
    # END SOLUTION


# TEACHER ONLY
from minigrad.exercises import Mistake, Values


def later(rng):
    return *rng.normal(size=(3, 4)), rng.uniform(0.01, 0.1, 4), int(rng.integers(2, 9)), 0.1


FIRST = np.array([1.0, -2, 0.5, 3]), np.array([0.3, -40, 1e-7, 0]), np.zeros(4), np.zeros(4), 1, 0.1
CHECKS = [Values(adam_step, FIRST, later, returns="w m v")]
HINTS = [
    "Check m and v first, then w. Try t = 1 on paper: each weight should move by about lr.",
    "At t = 1, m is only a tenth of g, and the correction restores it. The corrected values serve "
    "this step only. ε is there for a gradient of 0.",
    "Update the averages. Divide copies of them by 1 − βᵗ, where t is a power. Add ε after the "
    "square root. Return the uncorrected averages.",
]
MISTAKES = [
    Mistake(
        "missing",
        "m / (1 - BETA1**t), v / (1 - BETA2**t)",
        "m, v",
        "The averages are not corrected for having started at zero.",
    ),
    Mistake(
        "rule",
        "BETA1**t), v / (1 - BETA2**t)",
        "BETA1), v / (1 - BETA2)",
        "This correction is right only at t = 1: β is raised to the power t.",
    ),
    Mistake(
        "rule",
        "np.sqrt(v_hat) + EPSILON",
        "np.sqrt(v_hat + EPSILON)",
        "ε goes outside the square root.",
    ),
    Mistake(
        "state",
        "EPSILON), m, v",
        "EPSILON), m_hat, v_hat",
        "This keeps the corrected averages, so the next step would correct them again.",
    ),
    Mistake("sign", "w - lr", "w + lr", "This step goes uphill."),
    Mistake("changed argument", "m = BETA1 * m + (1 - BETA1) * g", "m += (1 - BETA1) * (g - m)"),
]
ALSO_RIGHT = [("BETA1 * m + (1 - BETA1) * g", "m + 0.1 * (g - m)")]
