"""The computation graph: each node is a value, with the operation and the inputs that made it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from .arrays import Value

next_order = itertools.count(1).__next__
NO_OPTIONS: dict[str, Any] = {}


class Node:
    """One step of a computation. Once made it never changes, so any graph may share it."""

    value: Value
    tracked: bool  # whether a gradient flows to it
    op: Any  # what made it; None for a leaf, which has no inputs
    inputs: Sequence[Node]
    saved: tuple[Value, ...]  # the inputs' values
    options: dict[str, Any]  # such as axis
    order: int  # counts nodes as they are made, so it is a topological order
    tag: Tag | None
    form: Any  # what a stable rewrite may know of it, such as "the sigmoid of z"
    exact: Node | None  # the same quantity, by a formula that does not round off
    origin: Any  # for pictures: the array that it was copied from, or the calls that returned it
    __slots__ = tuple(__annotations__)

    def tagged(self) -> Tag:
        """Its tag, which is made on first use."""
        self.tag = self.tag or Tag()
        return self.tag


def leaf(value: Value, tracked: bool = False, tag: Tag | None = None) -> Node:
    """A new node with no history. `Op.apply` makes the others."""
    node = Node()
    node.value, node.tracked, node.tag = value, tracked, tag
    node.order, node.inputs, node.saved = next_order(), (), ()
    node.op = node.form = node.exact = node.origin = None
    return node


class Tag:
    """All that may change about a node. The successive nodes of one leaf share one tag."""

    name: str | None = None
    grad: Value = None
    keeps_grad = False  # whether `backward` adds to `grad`
    # The engine reads none of the rest.
    path: str | None = None  # a parameter's name in its module; "" until that is known
    owner: Any = None  # a weak reference to that module
    watchers: Any = None  # the tags of retained nodes that a rewrite may jump over on its way here
