"""The computation graph: each node is a value, with the operation and the inputs that made it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .arrays import Value

next_order = itertools.count(1).__next__
NO_OPTIONS: dict[str, Any] = {}


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """One step of a computation. Once made it never changes, so any graph may share it."""

    value: Value
    tracked: bool = False  # whether a gradient flows to it
    tag: Tag | None = None
    op: Any = None  # None for a leaf, and for a constant
    inputs: Sequence[Node] = ()
    saved: Sequence[Value] = ()  # the inputs' values
    options: Any = None  # such as axis
    order: int = field(default_factory=next_order, init=False)  # inputs come first: topological
    form: Any = None  # what a stable rewrite may know of it, such as "the sigmoid of z"
    exact: Node | None = None  # the same quantity, by a formula that does not round off

    def tagged(self) -> Tag:
        """Its tag, which is made on first use."""
        self.tag = self.tag or Tag()
        return self.tag


class Tag:
    """All that may change about a node. The successive nodes of one leaf share one tag."""

    name: str | None = None
    grad: Value = None
    keeps_grad = False  # whether `backward` adds to `grad`
    # The engine reads none of the rest.
    given: Any = None  # the array that a constant was copied from
    path: str | None = None  # a parameter's name in its module; "" until that is known
    owner: Any = None  # a weak reference to that module
    calls: Any = None  # the module calls that returned it
    watchers: Any = None  # the tags of retained nodes that a rewrite may jump over on its way here
