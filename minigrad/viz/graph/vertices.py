"""The tape as it is drawn: one vertex for each array, inside a box for each module call."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad.autodiff.tape import Tape, identity_of, total
from minigrad.engine import Node, Op, Tensor, Value
from minigrad.nn.module import Module, calls_returning
from minigrad.ops.declare import ancestors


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
class Vertex:
    """A node of the tape, with what a picture adds to it."""

    origin: Node
    grad: Value = None
    box: Box | None = None
    name: str = ""
    edges: list[Wire] = field(default_factory=list)  # from its inputs; plain numbers have none

    @property
    def value(self) -> Value:
        """Its numbers."""
        return self.origin.value

    @property
    def op(self) -> Op | None:
        """The operation that made it."""
        return self.origin.op  # type: ignore[no-any-return]

    @property
    def is_parameter(self) -> bool:
        """Whether it is a leaf that learns, or a frozen one that could."""
        return self.op is None and (self.grad is not None or _is_owned(self.origin))


@dataclass(eq=False, slots=True)
class Wire:
    """`source` is input number `position` of an operation, which hands it `contribution`."""

    source: Vertex
    position: int
    contribution: Value
    complement: bool = False  # the input is 1 − source


def enclosing(box: Box | None) -> Iterator[Box]:
    """`box` and those around it, innermost first."""
    while box is not None:
        yield box
        box = box.parent


def flow_along(edges: Iterable[Wire]) -> Value:
    """The gradient that flows back along `edges` to their one source, or None."""
    contributions = [edge.contribution for edge in edges if edge.contribution is not None]
    return total(contributions) if contributions else None


def vertices(tensor: Any, in_variables: Container[int]) -> list[Vertex]:
    """The vertices behind `tensor`, each after its inputs. No `.grad` changes.

    A constant scalar gets none, unless it is a tensor with a name or one of `in_variables`.
    """
    if not isinstance(tensor, Tensor):
        raise TypeError(f"expected a Tensor, such as a loss, and got {type(tensor).__name__}")
    root = tensor.node
    if root.op is None:
        return [Vertex(root, np.ones_like(root.value) if root.tracked else None)]
    tape = Tape(root, np.ones_like(root.value)[()])
    gradients, contributions = tape.gradients, tape.contributions
    computed = sorted((node for node in ancestors(root) if node.op), key=lambda node: node.order)
    drawn: list[Vertex] = []
    known: dict[Node, Vertex] = {}
    latest: dict[int, Vertex] = {}  # for each leaf or array, that of the numbers it last had
    for node, box in zip(computed, _boxes(computed), strict=True):
        vertex = known[node] = Vertex(node, gradients.get(node), box)
        for position, x in enumerate(node.inputs):
            if x not in known:
                if _is_plain_number(x, in_variables):
                    continue
                source = latest.get(identity_of(x))
                if source is None or not np.array_equal(source.value, x.value, equal_nan=True):
                    source = latest[identity_of(x)] = Vertex(x, None, _home(x, box))
                    drawn.append(source)
                if (g := gradients.get(x)) is not None:
                    source.grad = g if source.grad is None else source.grad + g
                known[x] = source
            vertex.edges.append(Wire(known[x], position, contributions.get((node, position))))
        drawn.append(vertex)
    return drawn


def _boxes(computed: list[Node]) -> list[Box | None]:
    """The innermost module call that made each node."""
    boxes: list[Box | None] = []
    box = None
    for node in reversed(computed):
        while box is not None and node.order < box.start:
            box = box.parent
        for module, start in calls_returning(node):
            box = Box(module, start, box)
        boxes.append(box)
    return boxes[::-1]


def _is_owned(leaf: Node) -> bool:
    return leaf.tag is not None and leaf.tag.path is not None


def _is_array(leaf: Node) -> bool:
    return type(leaf.value) in (int, float) or leaf.origin is not None


def _home(leaf: Node, box: Box | None) -> Box | None:
    """A parameter belongs with the call that uses it, another leaf with the one that made it."""
    made = 0 if _is_array(leaf) else leaf.order
    while box is not None and made < box.start and not _is_owned(leaf):
        box = box.parent
    return box


def _is_plain_number(leaf: Node, in_variables: Container[int]) -> bool:
    is_known = leaf.tracked or (leaf.tag and leaf.tag.name) or identity_of(leaf) in in_variables
    return not np.ndim(leaf.value) and (_is_array(leaf) or not (is_known or _is_owned(leaf)))
