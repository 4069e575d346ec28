"""Which nodes are shown, and which are folded into one: a module, a loop, or a long run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from minigrad.nn.layers import require_sizes
from minigrad.viz.graph import formulas
from minigrad.viz.graph.graph import Graph
from minigrad.viz.graph.outline import Group, Part, around, within
from minigrad.viz.graph.vertices import Vertex, Wire

_LARGEST_LAYER = 2  # operations; a module so small says more by its name than opened
_MOST_RUNS = 12


@dataclass(eq=False, repr=False, slots=True)
class Item:
    """What is drawn as one node: a vertex, a closed group, or a run of `parts` of the outline."""

    parts: list[Part]
    is_outside: bool = False  # an input from beyond the part of the graph that is in view
    id: str = ""
    members: list[Vertex] = field(init=False)
    node: Vertex = field(init=False)  # whose name and numbers it shows: the last one computed
    # The arrows into it by id, each with the edges that it stands for and their users.
    arrows: dict[str, list[tuple[Vertex, Wire]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.members = [x for x in within(self.parts) if isinstance(x, Vertex)]
        self.node = max(reversed(self.members), key=lambda node: node.place)

    @property
    def group(self) -> Group | None:
        """The module call or the loop that it stands for."""
        first = self.parts[0]
        return first if isinstance(first, Group) and len(self.parts) == 1 else None

    @property
    def is_folded(self) -> bool:
        """Whether it hides other nodes."""
        return len(self.members) > 1

    def formula(self, brief: bool = False) -> str:
        """How it was computed, or "" for an input."""
        node = self.node
        if self.is_folded:
            if self.group is not None:
                return self.group.title
            count = sum(x.op is not None and not self.is_outside for x in self.members)
            return f"… {count:,} operations" if count else f"… {len(self.members):,} inputs"
        return "" if node.op is None or self.is_outside else formulas.forward(node, brief)

    def contents(self, brief: bool) -> list[str]:
        """A few lines on what is folded into it: its parameters and, unless `brief`, operations."""
        size = sum(node.value.size for node in self.members if node.is_parameter)
        weights = [f"{size:,} {'params' if brief else 'parameters'}"] * (size > 0)
        counts = Counter(node.op.name for node in self.members if node.op and not brief)
        lines = [f"{name} × {count:,}" for name, count in counts.most_common(3)]
        return lines + ["and others"] * (len(counts) > 3) + weights


class GraphView:
    """Some `parts` of a graph, by default all, as at most `max_nodes` items in order.

    What does not fit, or everything if `must_fold`, is folded along the outline. Loops then stay
    closed, so that the items can be stepped through, or with `rolls` show one of their steps.
    """

    def __init__(
        self,
        graph: Graph,
        max_nodes: int,
        parts: list[Part] | None = None,
        *,
        must_fold: bool = False,
        rolls: bool = False,
    ) -> None:
        require_sizes(max_nodes=max_nodes)
        if max_nodes < 3:
            raise ValueError(f"max_nodes must be 3 or more, not {max_nodes}")
        self.graph, self.max_nodes, self.parts = graph, max_nodes, parts or graph.outline.parts
        self.is_part = parts is not None
        self.rolled: dict[Group, Group] = {}  # each loop that is open, with the step that it shows
        outside = self._outside() if self.is_part else []
        room = max_nodes - len(outside)
        self.opened = {
            x: x.parts for x in within(self.parts) if isinstance(x, Group) and self._may_open(x)
        }
        shown = list(self._shown(self.parts))
        self.is_whole = not must_fold and len(shown) <= room
        if not self.is_whole:
            self._open_what_fits(room, rolls)
            shown = list(self._shown(self.parts))
        if not self.is_part:
            graph.name(by_step=not self.is_whole)
        self.items = [Item(run, is_outside=True) for run in _in_runs(outside, graph, max_nodes)]
        self.items += map(Item, _in_runs(shown, graph, max_nodes))
        self.item_of = {node: item for item in self.items for node in item.members}
        for place, item in enumerate(self.items):
            item.id = f"n{place}"
        self._connect()

    def alerts_on(self, item: Item) -> list[str]:
        """The faults and highlights of `item`, and of what it hides."""
        return [
            text if node is item.node and not item.is_folded else f"{node.name}: {text}"
            for node, texts in self.graph.alerts.items()
            if self.item_of.get(node) is item and not item.is_outside
            for text in texts
        ]

    def frames_of(self, item: Item) -> list[Group]:
        """The module calls and the rolled loops that are drawn around `item`, outermost first."""
        last = set() if item.is_outside else set(around(item.parts[-1]))
        held = (x for x in around(item.parts[0]) if x in last and x in self.opened)
        return [group for group in held if group.call or group in self.rolled][::-1]

    def _outside(self) -> list[Part]:
        inside = dict.fromkeys(x for x in within(self.parts) if isinstance(x, Vertex))
        sources = (edge.source for node in inside for edge in node.edges)
        return [*dict.fromkeys(source for source in sources if source not in inside)]

    def _may_open(self, group: Group) -> bool:
        return group.call not in self.graph.collapsed or (self.is_part and self.parts == [group])

    def _shown(self, parts: list[Part]) -> Iterator[Part]:
        for part in parts:
            is_open = isinstance(part, Group) and part in self.opened
            yield from self._shown(self.opened[part]) if is_open else (part,)  # type: ignore[index]

    def _open_what_fits(self, room: int, rolls: bool) -> None:
        """Open groups from the outside in. A picture that rolls has its marks in view."""
        self.opened, marked = {}, self.graph.marked
        waiting, room = list(self.parts), room - len(self.parts)
        for group in waiting:
            if isinstance(group, Vertex) or not self._may_open(group) or group.is_loop > rolls:
                continue
            inner = group
            if group.is_loop:
                inner = next((x for x in marked if x.parent is group), group.steps[-1])
            is_layer = group.call is not None and len(group.computed) <= _LARGEST_LAYER
            is_needed = (rolls and group in marked) or self.parts == [group]
            if is_needed or (len(inner.parts) - 1 <= room and not is_layer):
                self.opened[group], room = inner.parts, room - len(inner.parts) + 1
                waiting += inner.parts
                if group.is_loop:
                    self.rolled[group] = inner

    def _connect(self) -> None:
        own = [x for item in self.items if not item.is_outside for x in item.members]
        edges = [(node, edge) for node in reversed(own) for edge in node.edges]
        for loop, shown in reversed(self.rolled.items()):  # inner loops first
            # The other steps add what enters the loop and, by the second, what is carried.
            start, second = loop.computed[0].place, set(loop.steps[1].computed)
            for node in (node for node in loop.computed if node not in self.item_of):
                edges += [(node, x) for x in node.edges if x.source.place < start or node in second]
            items = [self.item_of[node] for node in shown.computed]
            self.item_of.update(zip(loop.computed, items * len(loop.parts), strict=True))
        carries: dict[Item, tuple[Item, str, list[tuple[Vertex, Wire]]]] = {}
        for node, edge in edges:
            item, source = self.item_of[node], self.item_of.get(edge.source)
            if source is None:
                continue  # another step's own leaf
            is_single = not (item.is_folded or source.is_folded or len(node.edges) > 3)
            arrow = f"{source.id}-{item.id}" + f"-{edge.position}" * is_single
            if any(loop.carries(edge.source, node) for loop in self.rolled):
                if source not in carries or node in item.members:  # to its first use alone
                    carries[source] = item, f"{arrow}-again", [(node, edge)]
            elif source is not item:
                item.arrows.setdefault(arrow, []).append((node, edge))
        for item, arrow, uses in carries.values():
            item.arrows[arrow] = uses
        self.carries = {arrow for _, arrow, _ in carries.values()}  # from a step to a later one


def _in_runs(parts: list[Part], graph: Graph, most: int) -> list[list[Part]]:
    """Each part alone or, if they are too many, runs between the marked ones and the last."""
    if len(parts) <= most:
        return [[part] for part in parts]
    most = min(most, _MOST_RUNS)
    marked = [part for part in parts[:-1] if part in graph.alerts or part in graph.marked]
    kept = {parts[-1], *marked[: (most - 2) // 2]}
    length = -(-len(parts) // (most - 2 * len(kept) + 1))
    runs = groupby(enumerate(parts), lambda x: x[1] if x[1] in kept else x[0] // length)
    return [[part for _, part in run] for _, run in runs]
