"""The backward pass: the chain rule, applied from the result down to the leaves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from typing import TypeAlias

import numpy as np

from minigrad.core.arrays import Value
from minigrad.core.tensor import Tensor

# Takes a node and its gradient; gives each tracked input with its share of that gradient.
Pull: TypeAlias = Callable[[Tensor, Value], Iterable[tuple[Tensor, Value]]]


def backprop(root: Tensor, seed: Value, pull: Pull, floor: int = 0) -> dict[Tensor, Value]:
    """The gradient of each leaf under `root`, given that the gradient of `root` is `seed`.

    The newest node goes first, so all its uses have been added up before it passes anything on.
    Nodes whose order is at most `floor` count as leaves.
    """
    found = {root: seed}
    waiting = [(-root.order, root)] if root.op is not None and root.order > floor else []
    while waiting:
        node = heappop(waiting)[1]
        g = found.pop(node)
        for parent, share in pull(node, g.total() if type(g) in DEFERRED else g):
            if parent in found:
                found[parent] = add_shares(found[parent], share)
            else:
                found[parent] = share
                if parent.op is not None and parent.order > floor:
                    heappush(waiting, (-parent.order, parent))
    for leaf, g in found.items():
        if type(g) in DEFERRED:
            found[leaf] = g.total()
    return found


def pull_back(node: Tensor, g: Value) -> list[tuple[Tensor, Value]]:
    """One step of the chain rule: apply the rule of each tracked input of `node`."""
    shares = []
    rules = node.op.rules  # type: ignore[union-attr]
    for position, parent in enumerate(node.inputs):
        if isinstance(parent, Tensor) and parent._tracked and (rule := rules[position]):
            share = rule(g, node._value, *node.saved, **node.options)
            value = parent._value
            if share.shape != value.shape or share.dtype is not value.dtype:
                share = conform(share, value)
            elif parent.op is None and (share is g or share.base is not None):
                share = share.copy()  # it may become a .grad, which shares memory with nothing
            shares.append((parent, share))
    return shares


def conform(share: Value, value: Value) -> Value:
    """Give a share its input's shape and dtype.

    Broadcasting used one element many times, so that element's gradient is the sum over its uses.
    """
    if share.shape != value.shape:
        added = share.ndim - value.ndim
        if share.shape[added:] == value.shape:
            share = np.add.reduce(share, 0 if added == 1 else tuple(range(added)))
        else:
            stretched = [added + axis for axis, size in enumerate(value.shape) if size == 1]
            share = np.add.reduce(share, (*range(added), *stretched)).reshape(value.shape)
        if share.dtype is value.dtype:
            return share
    return share.astype(value.dtype)


def add_shares(earlier: Value, share: Value) -> Value:
    """The sum of two shares of one gradient."""
    return share + earlier if type(share) in DEFERRED else earlier + share


class Deferred(ABC):
    """A share that is mostly zeros, left in pieces until the node's whole gradient is needed."""

    def __init_subclass__(cls) -> None:
        DEFERRED.add(cls)

    @abstractmethod
    def total(self) -> Value:
        """The pieces, added up."""


DEFERRED: set[type] = set()
