"""A tiny autograd of your own

Every backward pass that you have written did the same things, so a program can do them.

Forward, each operation makes a Value that remembers its inputs, and the local derivative for each.
Addition is written for you. Backward, the result's gradient is 1, and each Value in turn gives each
of its inputs a share: its own gradient times that local derivative.

Two things need care. A Value may be used several times, so shares add up. And it must have all its
shares before it passes any on, so the order matters. `in_order` finds one that works; calling
backward on each input does not.
"""

import numpy as np


class Value:
    """A number that remembers how it was made."""

    def __init__(self, data, inputs=()):
        self.data = data
        self.inputs = inputs  # pairs of (an input Value, the local derivative for it)
        self.grad = 0.0

    def __add__(self, other):
        return Value(self.data + other.data, [(self, 1.0), (other, 1.0)])

    def __mul__(self, other):
        """The product of two Values."""
        # BEGIN SOLUTION
        return Value(self.data * other.data, [(self, other.data), (other, self.data)])
        # END SOLUTION

    def tanh(self):
        """The tanh of this Value."""
        # BEGIN SOLUTION
        out = np.tanh(self.data)
        return Value(out, [(self, 1 - out**2)])
        # END SOLUTION

    def backward(self):
        """Set the .grad of every Value that this one was made from. It is called once."""
        # BEGIN SOLUTION
        self.grad = 1.0
        for node in reversed(in_order(self)):
            for source, local in node.inputs:
                source.grad += node.grad * local
        # END SOLUTION


def in_order(root):
    """Given: a list of root and all that it was made from, each once, and each after its inputs."""
    order = []

    def visit(node):
        if node not in order:
            for source, _ in node.inputs:
                visit(source)
            order.append(node)

    visit(root)
    return order


# TEACHER ONLY
from minigrad.exercises import Gradient, Mistake, Values


def compute(formula, a, b, tanh):
    if formula == "a * b":
        return a * b
    if formula == "tanh(a * b)":
        return tanh(a * b)
    if formula == "a * a + b":
        return a * a + b
    h = a * b + a
    return h * tanh(h) + h * b


def value(Value, L, a, b):
    if not isinstance(out := compute(L, Value(a), Value(b), Value.tanh), Value):
        raise TypeError("every operation should return a new Value, as __add__ does")
    return out.data


def gradients(Value, L, a, b):
    a, b = Value(a), Value(b)
    compute(L, a, b, Value.tanh).backward()
    return a.grad, b.grad


FORMULAS = "a * b", "tanh(a * b)", "a * a + b", "h * tanh(h) + h * b, where h = a * b + a"
CASES = [(L, a, b) for L in FORMULAS for a, b in [(0.7, -1.3), (-0.4, 0.9)]]
CHECKS = [
    Values(Value, *CASES, through=value),
    Gradient(
        Value, *CASES, of=lambda L, a, b: compute(L, a, b, np.tanh), wrt="a b", through=gradients
    ),
]


def graph():
    return CHECKS[1].graph(CASES[-1])


HINTS = [
    "The feedback names the formula that failed. a * b tests the product and the start of "
    "backward; the later ones test the order and the shared nodes.",
    "A local derivative is a plain number, from .data. A Value must pass its gradient on only "
    "once, so backward does not call itself. in_order lists the inputs first, and "
    "gradients flow the other way. With nothing to start from, every share is 0.",
    "In a product, each factor's local derivative is the other's value. Give the root a gradient "
    "of 1, go through the list from its end, and add each share to the input's gradient.",
]
MISTAKES = [
    Mistake(
        "missing",
        "source.grad += node",
        "source.grad = node",
        "A Value that is used twice keeps only its last share. Shares add up.",
    ),
    Mistake(
        "order",
        "reversed(in_order(self))",
        "in_order(self)",
        "Each Value passes its gradient on before it has received it. Start from the result.",
    ),
    Mistake(
        "missing",
        "self.grad = 1.0",
        "pass",
        "Every gradient is 0. The result's own gradient, ∂L/∂L, has to start things off.",
    ),
    Mistake("rule", "1 - out**2", "1 - self.data**2"),
    Mistake(
        "order",
        "for node in reversed(in_order(self)):\n            for source, local in node.inputs:\n"
        "                source.grad += node.grad * local",
        "def push(v):\n"
        "            for s, local in v.inputs: s.grad += v.grad * local; push(s)\n"
        "        push(self)",
        "A Value that is used twice passes its gradient on twice, so its first share counts "
        "double. Visit each Value once, after all that use it.",
    ),
]
ALSO_RIGHT = [("reversed(in_order(self))", "in_order(self)[::-1]")]
