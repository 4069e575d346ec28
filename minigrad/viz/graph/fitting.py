"""Choosing how far to fold a graph, and which way to run it, so that its image can be read."""

from collections.abc import Iterator

from minigrad.viz.graph.dot import to_dot
from minigrad.viz.graph.graph import Graph
from minigrad.viz.graph.render import size
from minigrad.viz.graph.view import GraphView

LEGIBLE = 10 / 14  # pixels to a point, at which the numbers are 10 pixels high
_SLIDE = 1200 / LEGIBLE  # its width in points
_USUAL_NODES, _FOLDED_NODES = 60, (40, 28, 20, 12)
# Graphviz's time grows steeply with the rows that arrows skip, and it cannot be interrupted.
_MOST_NODES, _MOST_SKIPPED = 1_000, 2_000


def fitted(
    graph: Graph, direction: str | None, plain: bool, max_nodes: int | None
) -> tuple[GraphView, str]:
    """The most detailed view that fits across a slide, with its DOT text; else the narrowest."""
    tried = []
    for view, is_compact in _candidates(graph, max_nodes):
        width, height = size(source := to_dot(view, "LR", plain, is_compact))
        tried.append((width, view, is_compact))
        if width <= _SLIDE and (is_compact or view.is_whole or height <= _SLIDE * 9 / 16):
            return view, to_dot(view, direction, plain, is_compact) if direction else source
    width, view, is_compact = min(tried, key=lambda attempt: attempt[0])
    graph.name(by_step=not view.is_whole)
    if direction is None:
        direction = "TB" if size(to_dot(view, "TB", plain, is_compact))[0] < width else "LR"
    return view, to_dot(view, direction, plain, is_compact)


def _candidates(graph: Graph, max_nodes: int | None) -> Iterator[tuple[GraphView, bool]]:
    """Views, each with whether to draw it compactly, from the most detailed to the least."""
    if max_nodes is not None or graph.collapsed or len(graph.nodes) <= _USUAL_NODES:
        view = GraphView(graph, _USUAL_NODES if max_nodes is None else max_nodes, rolls=True)
        if (count := len(view.items)) > _MOST_NODES:
            raise ValueError(
                f"these {count:,} nodes are too many to lay out: "
                "lower max_nodes, collapse modules, or list the graph with mg.explain"
            )
        is_tangled = count > _USUAL_NODES and _rows_skipped(view) > _MOST_SKIPPED
        if not is_tangled and (view.is_whole or max_nodes is not None):
            yield view, False
            if max_nodes is not None or not any(node.box for node in graph.nodes):
                return  # a small graph with no modules is a lesson, in which every node counts
    for most in _FOLDED_NODES:
        view = GraphView(graph, most, must_fold=True, rolls=True)
        # Runs hide the structure, so they are a last resort.
        if most == _FOLDED_NODES[0] or all(len(item.parts) == 1 for item in view.items):
            yield view, False
            yield view, True


def _rows_skipped(view: GraphView) -> int:
    """The rows that arrows pass by, with each node as near to the result as it can be."""
    arrows = [
        (view.item_of[uses[0][1].source], item)
        for item in reversed(view.items)
        for name, uses in item.arrows.items()
        if name not in view.carries
    ]
    rows = dict.fromkeys(view.items, 0)
    for tail, head in arrows:
        rows[tail] = max(rows[tail], rows[head] + 1)
    return sum(rows[tail] - rows[head] - 1 for tail, head in arrows)
