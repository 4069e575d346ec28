"""A tensor's graph as the user wrote it, with the numbers of the engine's backward pass."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from minigrad.core import Op, Tensor, Value
from minigrad.core.backward import DEFERRED, add_shares
from minigrad.core.passes import as_written, walk_through
from minigrad.nn.module import Module, Parameter, calls_returning


@dataclass(eq=False)
class Box:
    """One call of a module. It made the tensors from the order `start` up to its result."""

    module: Module
    start: int
    parent: Box | None
    path: str = ""

    @property
    def title(self) -> str:
        """Its name in the model, and its class."""
        kind = type(self.module).__name__
        return f"{self.path}: {kind}" if self.path else kind


@dataclass(eq=False, slots=True)
class Node:
    """A tensor, or an array that an operation was given."""

    origin: Any
    value: Value
    grad: Value = None
    op: Op | None = None
    box: Box | None = None
    name: str = ""
    edges: list[Edge] = field(default_factory=list)  # from its inputs; plain numbers have none

    @property
    def is_parameter(self) -> bool:
        """Whether it is a leaf that learns, or a frozen one that could."""
        return self.op is None and (self.grad is not None or isinstance(self.origin, Parameter))

    @property
    def step(self) -> Tensor:
        """The record of its operation: the inputs, their saved values and the options."""
        return as_written(self.origin)


@dataclass(eq=False, slots=True)
class Edge:
    """`source` is input number `position` of an operation, which hands it `share` of a gradient."""

    source: Node
    position: int
    share: Value
    complement: bool = False  # the input is 1 − source


def enclosing(box: Box | None) -> Iterator[Box]:
    """`box` and those around it, innermost first."""
    while box is not None:
        yield box
        box = box.parent


def sum_of_shares(edges: Iterable[Edge]) -> Value:
    """The gradient that flows back along `edges` to their one source, or None."""
    shares = [edge.share for edge in edges if edge.share is not None]
    if not shares:
        return None
    # Adding to a deferred share changes it, so add copies.
    total = reduce(add_shares, (s.copy() if type(s) in DEFERRED else s for s in shares))
    return total.total() if type(total) in DEFERRED else total


def trace(root: Tensor, in_variables: Container[int]) -> list[Node]:
    """The nodes behind `root`, each after its inputs. No `.grad` changes.

    A constant scalar gets no node, unless it is a tensor with a name or an id in `in_variables`.
    """
    if not isinstance(root, Tensor):
        raise TypeError(f"expected a Tensor, such as a loss, and got {type(root).__name__}")
    if root.op is None:
        value = root._snapshot()
        return [Node(root, value, np.ones_like(value) if root._tracked else None)]
    walk = walk_through(root, np.ones_like(root._value)[()])
    shares = {(step.node.order, step.position): step.share for step in walk.steps}
    computed = _computed(root)
    nodes: list[Node] = []
    known: dict[int, Node] = {}
    overwritten: set[int] = set()
    for tensor, box in zip(computed, _boxes(computed), strict=True):
        step = as_written(tensor)
        node = known[id(tensor)] = Node(tensor, tensor._value, walk.gradients.get(tensor), step.op)
        node.box = box
        for position, (given, value) in enumerate(zip(step.inputs, step.saved, strict=True)):
            if _is_plain_number(given, value, in_variables):
                continue
            source = known.get(id(given))
            if source is not None and _was_overwritten(source, value):
                overwritten.add(id(given))
                source = None
            if source is None:
                # The saved value, for an optimizer may have moved the leaf since.
                grad = walk.gradients.get(given) if isinstance(given, Tensor) else None
                source = known[id(given)] = Node(given, value, grad, box=_home(given, box))
                nodes.append(source)
            node.edges.append(Edge(source, position, shares.get((tensor.order, position))))
        nodes.append(node)
    if overwritten:
        _split_gradients(nodes, overwritten)
    return nodes


def _split_gradients(nodes: list[Node], overwritten: set[int]) -> None:
    """A leaf has a node for each value that it held. Give each the gradient of its own uses."""
    uses: dict[Node, list[Edge]] = {node: [] for node in nodes if id(node.origin) in overwritten}
    for edge in (edge for node in nodes for edge in node.edges if edge.source in uses):
        uses[edge.source].append(edge)
    for node, edges in uses.items():
        node.grad = sum_of_shares(edges)


def _computed(root: Tensor) -> list[Tensor]:
    """The results of operations, oldest first."""
    seen, waiting = {root}, [root]
    while waiting:
        for parent in as_written(waiting.pop()).inputs:
            if isinstance(parent, Tensor) and parent.op is not None and parent not in seen:
                seen.add(parent)
                waiting.append(parent)
    return sorted(seen, key=lambda tensor: tensor.order)


def _boxes(computed: list[Tensor]) -> list[Box | None]:
    """The innermost module call that made each tensor."""
    boxes: list[Box | None] = []
    box = None
    for tensor in reversed(computed):
        while box is not None and tensor.order < box.start:
            box = box.parent
        if tensor.scope is not None:
            for module, start in calls_returning(tensor):
                box = Box(module, start, box)
        boxes.append(box)
    return boxes[::-1]


def _home(leaf: Any, box: Box | None) -> Box | None:
    """A parameter belongs with the call that uses it, another leaf with the one that made it."""
    made = leaf.order if isinstance(leaf, Tensor) else 0
    while box is not None and made < box.start and not isinstance(leaf, Parameter):
        box = box.parent
    return box


def _is_plain_number(given: Any, value: Value, in_variables: Container[int]) -> bool:
    if isinstance(given, Tensor) and (
        given._tracked or given.name or id(given) in in_variables or isinstance(given, Parameter)
    ):
        return False
    return not getattr(value, "ndim", 0)


def _was_overwritten(node: Node, value: Value) -> bool:
    """Whether a leaf held other numbers when last used: a reused buffer, or a trained weight."""
    if node.op is not None or value is node.value:
        return False
    return not np.array_equal(node.value, value, equal_nan=True)
