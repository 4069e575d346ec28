"""Which nodes are shown, and which are folded into one: a module, or a long run of operations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, TypeAlias

from minigrad.autodiff.tape import identity_of
from minigrad.engine import Tensor
from minigrad.nn.layers import require_sizes
from minigrad.nn.module import Module
from minigrad.viz.graph import formulas, remarks
from minigrad.viz.graph.names import callers_variables, named
from minigrad.viz.graph.vertices import Box, Vertex, Wire, enclosing, vertices

Collapse: TypeAlias = "bool | str | Module | type[Module] | Collection[str | Module | type[Module]]"

_KEPT_AT_EACH_END = 6


@dataclass(eq=False, slots=True)
class Item:
    """What is drawn as one node: a node of the graph, or several `members` folded together."""

    members: list[Vertex]
    box: Box | None
    module: Box | None = None  # the collapsed module that it stands for
    id: str = ""
    # The arrows into it by id, each with the edges that it stands for and their users.
    arrows: dict[str, list[tuple[Vertex, Wire]]] = field(default_factory=dict)

    @property
    def node(self) -> Vertex:
        """The member whose name and numbers it shows: the last that was computed."""
        return next((n for n in reversed(self.members) if n.op is not None), self.members[-1])

    @property
    def is_folded(self) -> bool:
        """Whether it hides other nodes."""
        return len(self.members) > 1

    def formula(self, brief: bool = False) -> str:
        """How it was computed, or "" for a leaf."""
        if not self.is_folded:
            return "" if self.node.op is None else formulas.forward(self.node, brief)
        if self.module is not None:
            return self.module.title
        operations = sum(node.op is not None for node in self.members)
        return f"… {operations:,} operations" if operations else f"… {len(self.members):,} leaves"

    def contents(self) -> list[str]:
        """A few lines on what is folded into it."""
        counts = Counter(node.op.name for node in self.members if node.op is not None)
        lines = [f"{name} × {count:,}" for name, count in counts.most_common(3)]
        lines += ["and others"] * (len(counts) > 3)
        weights = sum(node.value.size for node in self.members if node.is_parameter)
        lines += [f"{weights:,} parameters"] * (weights > 0)
        return lines + ["hidden by max_nodes"] * (self.module is None)


class View:
    """A graph as it is shown: its items in order of computation, and the remarks on them."""

    def __init__(
        self,
        tensor: Tensor,
        names: Mapping[str, Any] | None,
        collapse: Collapse,
        max_nodes: int,
        highlight: Mapping[Tensor, str] | None = None,
    ) -> None:
        require_sizes(max_nodes=max_nodes)
        if max_nodes < 3:
            raise ValueError(f"max_nodes must be 3 or more, not {max_nodes}")
        if not isinstance(names, Mapping | None):
            raise TypeError('names must be a dict, such as {"X": X}')
        if not isinstance(highlight, Mapping | None):
            raise TypeError('highlight must be a dict, such as {tensor: "note"}')
        variables = callers_variables() if names is None else names
        nodes = named(vertices(tensor, set(map(identity_of, variables.values()))), variables)
        self.root = nodes[-1]
        self.cancellation = remarks.cancellation(nodes)
        self.alerts = {node: [text] for node, text in remarks.first_faults(nodes).items()}
        notes = {identity_of(marked): str(note) for marked, note in (highlight or {}).items()}
        for node in nodes if notes else ():
            if identity_of(node.origin) in notes:
                self.alerts.setdefault(node, []).append(notes[identity_of(node.origin)])
        self.items = _shortened(_collapsed(nodes, collapse), self.alerts, max_nodes)
        self.item_of = {node: item for item in self.items for node in item.members}
        for place, item in enumerate(self.items):
            item.id = f"n{place}"
        for node in reversed(nodes):
            item = self.item_of[node]
            for edge in node.edges:
                if (source := self.item_of[edge.source]) is not item:
                    arrow = f"{source.id}-{item.id}" + f"-{edge.position}" * (not item.is_folded)
                    item.arrows.setdefault(arrow, []).append((node, edge))
        # What an arrow calls the gradient at its head. An LSTM has a g of its own.
        self.g = "δ" if any(node.name == "g" for node in nodes) else "g"

    def alerts_on(self, item: Item) -> list[str]:
        """The faults and highlights of `item`, and of what it hides."""
        return [
            text if node is item.node else f"{node.name}: {text}"
            for node, texts in self.alerts.items()
            if self.item_of[node] is item
            for text in texts
        ]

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


def _collapsed(nodes: list[Vertex], collapse: Collapse) -> list[Item]:
    if collapse is False:
        return [Item([node], node.box) for node in nodes]
    boxes = {box for node in nodes for box in enclosing(node.box)}
    closed = _chosen(boxes, collapse)
    outermost = {node: box for node in nodes for box in enclosing(node.box) if box in closed}
    for node in nodes:
        for leaf in (edge.source for edge in node.edges if edge.source.op is None):
            # A weight that a penalty or another call uses too stays in sight, with its gradient.
            if leaf in outermost and outermost[leaf] is not outermost.get(node):
                leaf.box = outermost.pop(leaf).parent
    groups: dict[Box | Vertex, list[Vertex]] = {}
    for node in nodes:
        key = outermost.get(node, node)
        groups[key] = groups.pop(key, [])  # a module takes the place of its last node
        groups[key].append(node)
    return [
        Item(members, key.parent, key) if isinstance(key, Box) else Item(members, key.box)
        for key, members in groups.items()
    ]


def _chosen(boxes: set[Box], collapse: Collapse) -> set[Box]:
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


def _shortened(items: list[Item], marked: Collection[Vertex], max_nodes: int) -> list[Item]:
    """If there are too many items: both ends and the marked ones, with the runs between folded."""
    if len(items) <= max_nodes:
        return items
    end = min(_KEPT_AT_EACH_END, (max_nodes - 1) // 2)
    with_mark = [item for item in items[end:-end] if item.members[-1] in marked]
    kept = {*items[:end], *items[-end:], *with_mark[: (max_nodes - 2 * end - 1) // 2]}
    shown: list[Item] = []
    for is_kept, group in groupby(items, kept.__contains__):
        run = list(group)
        if is_kept or len(run) == 1:
            shown += run
        else:
            shown.append(Item([node for item in run for node in item.members], None))
    return shown
