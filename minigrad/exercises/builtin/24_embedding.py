"""An embedding: a table of learned vectors

A word is not a number that can be multiplied by a weight. So give each of n words an id, keep a
table W with one row of d numbers for each, and let training move the rows. The forward pass only
looks them up:

    ids is (m, t): m sentences of t words        out is (m, t, d)

Looking up a row is the same as multiplying W by a one-hot vector, without all the zeros. So the
gradient for one place in a sentence goes to the row that was read there, and a row that nobody read
gets none. A common word is read many times: it is the shared node of exercise 4.

This week's layers keep what the backward pass will need. Here an object keeps it. The ids are whole
numbers, so they have no gradient.
"""

import numpy as np


class Embedding:
    """A table of n vectors, each of d numbers."""

    def __init__(self, n, d):
        self.W = np.random.default_rng(0).normal(size=(n, d))
        self.dW = None

    def forward(self, ids):
        """The rows of self.W for ids. Keep in self what backward needs."""
        # BEGIN SOLUTION
        self.ids = ids
        return self.W[ids]
        # END SOLUTION

    def backward(self, dout):
        """Set self.dW, of shape (n, d), given dout = ∂L/∂out. Return nothing."""
        # BEGIN SOLUTION
        self.dW = np.zeros_like(self.W)
        np.add.at(self.dW, self.ids, dout)
        # END SOLUTION


# TEACHER ONLY
from minigrad.exercises import Layer, Mistake


def sentences(rng):
    return (rng.permutation([0, 1, 2, 3, 4])[np.array([[0, 1, 0, 2], [3, 0, 1, 1]])],)


CHECKS = [Layer(Embedding, sentences, init=(6, 3), wrt="W")]
OPTIONAL = True
HINTS = [
    "Take an id that comes twice, and follow both of its places back to the table.",
    "Every use of a row adds to its gradient. NumPy's `a[index] += b` reads all the old values "
    "first and writes afterwards, so an index that comes twice keeps only its last share.",
    "Start from zeros in the table's shape. For each place, add its vector of dout to the row of "
    "its id. Two loops will do, and so will the `at` method of NumPy's add.",
]
ADD = "np.add.at(self.dW, self.ids, dout)"
MISTAKES = [
    Mistake(
        "missing",
        ADD,
        "self.dW[self.ids] += dout",
        "An id that comes several times keeps only its last share, and shares add up. Assigning "
        "does that, and so does `+=` with an array for an index.",
    ),
    Mistake(
        "missing",
        ADD,
        "for ids, g in zip(self.ids, dout): self.dW[ids] += g",
        "An id that comes twice in one sentence keeps only its last share. `+=` with an array for "
        "an index writes to each row once.",
    ),
    Mistake(
        "extra",
        "np.zeros_like(self.W)",
        "self.W.copy()",
        "The gradient has the table's own values in it. Before any share arrives it is zero.",
    ),
    Mistake(
        "scale",
        ADD,
        ADD + "; self.dW /= np.bincount(self.ids.ravel(), minlength=6).clip(1)[:, None]",
        "This averages the shares of a repeated id. They add up.",
    ),
    Mistake(
        "type",
        "np.zeros_like(self.W)",
        "np.zeros(self.W.shape, int)",
        "The gradient is kept in an array of integers, which cuts off the fractions.",
    ),
    Mistake("scale", "self.ids, dout)", "self.ids, dout / len(dout))"),
]
ALSO_RIGHT = [(ADD, "self.dW = np.einsum('mtn,mtd->nd', np.eye(len(self.W))[self.ids], dout)")]
