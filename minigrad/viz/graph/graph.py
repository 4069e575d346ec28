"""All that is known of a graph before it is folded: its vertices, outline, names and marks."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from minigrad.autodiff.tape import identity_of
from minigrad.engine import Tensor
from minigrad.nn.module import Module
from minigrad.viz.graph import cancelling
from minigrad.viz.graph.faults import faults
from minigrad.viz.graph.names import callers_variables, complete_names, named
from minigrad.viz.graph.outline import Group, around, outline
from minigrad.viz.graph.vertices import Box, Vertex, enclosing, vertices

Results: TypeAlias = "Tensor | Collection[Tensor] | Mapping[Any, Tensor]"
Collapse: TypeAlias = "bool | str | Module | type[Module] | Collection[str | Module | type[Module]]"


class Graph:
    """The graph behind `tensor`. The options are those of `draw`."""

    def __init__(
        self,
        tensor: Results,
        names: Mapping[str, Any] | None = None,
        collapse: Collapse = False,
        highlight: Mapping[Tensor, str] | None = None,
    ) -> None:
        if not isinstance(names, Mapping | None):
            raise TypeError('names must be a dict, such as {"X": X}')
        if not isinstance(highlight, Mapping | None):
            raise TypeError('highlight must be a dict, such as {tensor: "note"}')
        variables = callers_variables() if names is None else names
        self.nodes = named(vertices(tensor, set(map(identity_of, variables.values()))), variables)
        self.root, self.outline = self.nodes[-1], outline(self.nodes)
        self._given = {node: node.name for node in self.nodes if node.name}
        # An unnamed array of features may be −X or a batch, and must not pass for the user's X.
        self._reserved = {"X"} & variables.keys()
        self.collapsed = _chosen(self.nodes, collapse)
        self.faults = faults(self.nodes)
        self.alerts = {fault.node: [fault.text] for fault in self.faults}
        notes = {identity_of(marked): str(note) for marked, note in (highlight or {}).items()}
        for node in self.nodes if notes else ():
            if node.identity in notes:
                self.alerts.setdefault(node, []).append(notes[node.identity])
        # The groups that hold a mark, the most important first.
        self.marked: dict[Group, None] = dict.fromkeys(x for n in self.alerts for x in around(n))
        self._is_named_by_step: bool | None = None

    def name(self, by_step: bool) -> None:
        """Name every vertex. If `by_step`, the steps of a loop all use the same names."""
        if by_step is not self._is_named_by_step:
            self._is_named_by_step = by_step
            complete_names(
                self.nodes, self._given, self._reserved, self.outline if by_step else None
            )
            self.cancellation = cancelling.cancellation(self.nodes)
            # What an arrow calls the gradient at its head. An LSTM has a g of its own.
            self.g = "δ" if any(node.name == "g" for node in self.nodes) else "g"

    def gradient_of(self, node: Vertex) -> str:
        """The symbol for the gradient of `node`."""
        return f"∂{self.root.name}/∂{node.name}"

    def caveat(self) -> str:
        """What a reader must know about a result that is not a tracked scalar, or ""."""
        if self.root.grad is None:
            return (
                "No graph: this was made under no_grad, or from nothing that requires a gradient."
            )
        if self.root.value.size != 1:
            return f"{self.root.name} is not a scalar, so the gradients are those of its sum."
        return ""


def _chosen(nodes: list[Vertex], collapse: Collapse) -> set[Box]:
    boxes = {box for inner in {node.box for node in nodes} for box in enclosing(inner)}
    if collapse is True:
        return boxes
    chosen: set[Box] = set()
    for wanted in [collapse] if isinstance(collapse, str | Module | type) else collapse or ():
        found = {box for box in boxes if wanted in _aliases(box)}
        if not found:
            titles = ", ".join(sorted({box.title for box in boxes})) or "none"
            raise ValueError(f"cannot collapse {wanted!r}: this graph's modules are {titles:.300}")
        chosen |= found
    return chosen


def _aliases(box: Box) -> tuple[Any, ...]:
    return box.module, box.path, type(box.module).__name__, *type(box.module).__mro__
