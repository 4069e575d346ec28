"""The backward pass: the chain rule, applied from the result down to the leaves."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from heapq import heappop, heappush
from typing import TypeAlias

import numpy as np

from .arrays import Value
from .node import Node

# Takes a node and its gradient; gives each tracked input with its gradient contribution.
VJP: TypeAlias = Callable[[Node, Value], Iterable[tuple[Node, Value]]]


def chain_rule(node: Node, g: Value) -> list[tuple[Node, Value]]:
    """The vector-Jacobian product at one node: apply the rule of each tracked input."""
    step = node.exact or node
    arguments, contributions = (g, step.value) + step.saved, []  # noqa: RUF005 - it is quicker
    for parent, rule in zip(step.inputs, step.op.rules):  # noqa: B905 - it may take more inputs
        if parent.tracked and rule:
            found = rule(*arguments, **step.options) if step.options else rule(*arguments)
            if found.shape != parent.value.shape or found.dtype is not parent.value.dtype:
                found = unbroadcast(found, parent.value)
            contributions.append((parent, found))
    return contributions


def backprop(root: Node, seed: Value, vjp: VJP = chain_rule, floor: int = 0) -> dict[Node, Value]:
    """The gradient of each leaf under `root`, given that the gradient of `root` is `seed`.

    In reverse topological order, all uses of a node are added up before it passes anything on.
    Nodes whose order is at most `floor` count as leaves.
    """
    found = {root: seed}
    waiting = [(-root.order, root)] if root.op and root.order > floor else []
    while waiting:
        node = heappop(waiting)[1]
        g = found[node] if node.tag and node.tag.keeps_grad else found.pop(node)
        for parent, contribution in vjp(node, g.total() if isinstance(g, Deferred) else g):
            if parent in found:
                found[parent] = accumulate(found[parent], contribution)
            else:
                found[parent] = contribution
                if parent.op and parent.order > floor:
                    heappush(waiting, (-parent.order, parent))
    for node, g in found.items():
        if isinstance(g, Deferred):
            found[node] = g.total()
    return found


def unbroadcast(gradient: Value, value: Value) -> Value:
    """Give a gradient the shape and dtype of `value`. An element used n times gets the sum of n."""
    if gradient.shape != value.shape:
        added = gradient.ndim - value.ndim
        if (
            added == value.ndim == 1
            and type(gradient) is np.ndarray
            and gradient.shape[1] == len(value)
        ):
            gradient = _ones(len(gradient), gradient.dtype).dot(gradient)  # a bias: BLAS is quicker
        elif gradient.shape[added:] == value.shape:
            gradient = np.add.reduce(gradient, 0 if added == 1 else tuple(range(added)))
        else:
            stretched = [added + axis for axis, size in enumerate(value.shape) if size == 1]
            gradient = np.add.reduce(gradient, (*range(added), *stretched)).reshape(value.shape)
    return gradient if gradient.dtype is value.dtype else gradient.astype(value.dtype)


_ones = lru_cache(8)(np.ones)


def accumulate(earlier: Value, contribution: Value) -> Value:
    """The sum of two contributions to one gradient."""
    return contribution + earlier if isinstance(contribution, Deferred) else earlier + contribution


class Deferred:
    """A contribution that is mostly zeros, left in pieces until the whole gradient is needed."""

    total: Callable[..., Value]
