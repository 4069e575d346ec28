"""A view of a graph as DOT text, and DOT text as an image."""

from collections import defaultdict
from typing import Any

from minigrad.viz import formulas, labels
from minigrad.viz.graph import Box, Edge, Node
from minigrad.viz.labels import ALERT, FAINT, GRADIENT, RULE
from minigrad.viz.view import Item, View, enclosing

_FONT = "Arial,Helvetica,sans-serif"
_DEEPEST_ACROSS = 11  # more columns than this are too small to read on a slide


def to_dot(view: View, direction: str | None, plain: bool) -> str:
    """The DOT text. Nodes are numbered by place, so one expression always gives one text."""
    import graphviz

    arrows = {item: view.arrows(item) for item in view.items}
    depths: dict[Item, int] = defaultdict(int)
    for item, incoming in arrows.items():
        sources = [view.item_of[uses[0][1].source] for uses in incoming.values()]
        depths[item] = 1 + max((depths[source] for source in sources), default=0)
    direction = direction or ("LR" if max(depths.values()) <= _DEEPEST_ACROSS else "TB")

    graph = graphviz.Digraph("minigrad")
    # Its own white ground keeps it legible in a dark notebook.
    graph.attr(rankdir=direction, bgcolor="white", pad="0.15", fontname=_FONT)
    graph.attr(nodesep="0.25", ranksep="0.35" if plain else "0.14")
    graph.attr("node", shape="box", margin="0", width="0", height="0", fontname=_FONT)
    graph.attr("node", style="filled", fillcolor="white")
    graph.attr("edge", color=FAINT, arrowsize="0.7", fontname=_FONT)
    _add_items(graph, view, plain)
    for item, incoming in arrows.items():
        for name, uses in incoming.items():
            node, edge = uses[0]
            style = {} if plain else _arrow_style(node, edge, item.is_folded)
            graph.edge(view.item_of[edge.source].id, item.id, id=name, **style)
    if not plain:
        graph.attr(label=f"<{_caption(view)}>", labelloc="b")
    return str(graph.source)


def render(source: str, kind: str) -> bytes:
    """The image of DOT text as "svg", "png" or "pdf", by the Graphviz inside pygraphviz."""
    import pygraphviz

    graph = pygraphviz.AGraph(string=source)
    if kind == "png":  # sharp on a slide, and within the largest bitmap that Cairo makes
        graph.graph_attr.update(dpi="144", size="60,60")
    return bytes(graph.draw(format=kind, prog="dot"))


def _add_items(graph: Any, view: View, plain: bool) -> None:
    inside: dict[Box | None, dict[Box | Item, None]] = defaultdict(dict)
    for item in view.items:
        nesting: list[Box | Item] = [item, *enclosing(item.box)]
        for child, parent in zip(nesting, [*enclosing(item.box), None], strict=True):
            inside[parent][child] = None

    def fill(parent: Any, box: Box | None, name: str) -> None:
        for place, child in enumerate(inside[box]):
            if isinstance(child, Item):
                _add_item(parent, child, view, plain)
            elif len(inside[child]) == 1 and not child.module.parameters():
                fill(parent, child, f"{name}_{place}")  # a box around a lone ReLU says nothing
            else:
                with parent.subgraph(name=f"{name}_{place}") as cluster:
                    shade = "#f6f8fa" if len(list(enclosing(child))) % 2 else "#e9eef4"
                    title = labels.text(child.title, FAINT, bold=True)
                    cluster.attr(label=f"<{title}>", labeljust="l", labelloc="t", margin="8")
                    cluster.attr(style="rounded,filled", fillcolor=shade, color="#afb8c1")
                    fill(cluster, child, f"{name}_{place}")

    fill(graph, None, "cluster")


def _add_item(graph: Any, item: Item, view: View, plain: bool) -> None:
    is_marked = bool(view.alerts_on(item))
    graph.node(
        item.id,
        f"<{labels.node_label(item, view, plain)}>",
        id=item.id,
        color=ALERT if is_marked else labels.role_of(item, view).border,
        penwidth="4" if is_marked else "2",
        **({"style": "filled,dashed"} if item.is_folded else {}),
    )


def _arrow_style(node: Node, edge: Edge, is_folded: bool) -> dict[str, str]:
    if edge.share is None:
        return {"color": "#a5adb6", "style": "dashed"}
    if is_folded:
        return {}
    rule = formulas.rule(node, edge, brief=True)
    words = [rule.text if rule.is_whole else f"× {formulas.as_factor(rule.text)}"]
    style = {}
    if axes := formulas.summed_axes(node, edge):
        words += ["broadcast:", f"Σ over {axes}"]
        style["color"] = f"{FAINT}:white:{FAINT}"
    rows = (labels.cell(labels.text(line, RULE, 12 if i else 14)) for i, line in enumerate(words))
    return {"label": f"<{labels.table(rows, 1)}>", **style}


def _caption(view: View) -> str:
    key = (
        f"grad is ∂{view.root.name}/∂(node). Backward runs against the arrows: "
        "each label turns the gradient g at the head into a share for the tail."
    )
    rows = [labels.text(" ", size=6)]
    if view.cancellation is not None:
        rows.append(labels.text(view.cancellation.derivation, GRADIENT, 19))
    if view.caveat():
        rows.append(labels.text(view.caveat(), FAINT))
    if len(view.items) > 1:
        rows += [labels.text(line, FAINT, 13) for line in key.replace(": ", ":\n").rsplit("\n", 1)]
    return labels.table(map(labels.cell, rows), 2)
