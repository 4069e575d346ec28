"""A view of a graph as DOT text."""

import re
import textwrap
from collections import defaultdict
from itertools import pairwise
from typing import Any

from minigrad.viz.graph import flow, formulas, labels
from minigrad.viz.graph.labels import ALERT, FAINT, GRADIENT, RULE, cell, table, text
from minigrad.viz.graph.outline import Group
from minigrad.viz.graph.vertices import Vertex, Wire
from minigrad.viz.graph.view import GraphView, Item

_FONT = "Arial,Helvetica,sans-serif"
_LINE = 26
_ROOM = "     "  # an arrow is as long as its label
_LOOP = "#0072b2"
_CARRY = {"color": _LOOP, "penwidth": "2.5", "constraint": "false"}


def to_dot(view: GraphView, direction: str, plain: bool, is_compact: bool = False) -> str:
    """The DOT text. Nodes are numbered by place, so one expression always gives one text."""
    import graphviz

    is_compact = is_compact or (not view.is_whole and any(x.is_folded for x in view.items))
    graph = graphviz.Digraph("minigrad")
    # Its own white ground keeps it legible in a dark notebook.
    graph.attr(rankdir=direction, bgcolor="white", pad="0.15", fontname=_FONT)
    graph.attr(nodesep="0.25", ranksep="0.35" if plain else "0.18" if is_compact else "0.14")
    graph.attr("node", shape="box", margin="0.014", width="0", height="0", fontname=_FONT)
    graph.attr("node", style="filled", fillcolor="white")
    graph.attr("edge", color=FAINT, arrowsize="0.7", fontname=_FONT)
    _add_items(graph, view, plain, is_compact)
    side = "n" if direction in ("LR", "RL") else "e"
    for item in view.items:
        for name, uses in item.arrows.items():
            node, edge = uses[0]
            style = {} if plain else _arrow_style(node, edge, item, view, is_compact)
            if name in view.carries:
                style |= _CARRY | dict.fromkeys(("tailport", "headport"), side)
            graph.edge(view.item_of[edge.source].id, item.id, id=name, **style)
        if item.group is not None and item.group.is_loop and item.group.state:
            graph.edge(item.id, item.id, **_CARRY)
    if not (plain or view.is_part):
        graph.attr(label=f"<{_caption(view, is_compact)}>", labelloc="b")
    return str(graph.source)


def _add_items(graph: Any, view: GraphView, plain: bool, is_compact: bool) -> None:
    inside: dict[Group | Item | None, dict[Group | Item, None]] = defaultdict(dict)
    for item in view.items:
        nesting: list[Any] = [None, *view.frames_of(item), item]
        for parent, child in pairwise(nesting):
            inside[parent][child] = None

    def fill(parent: Any, group: Group | None, name: str, depth: int) -> None:
        for place, child in enumerate(inside[group]):
            own = f"{name}_{place}"
            if isinstance(child, Item):
                _add_item(parent, child, view, plain, is_compact)
            elif not child.is_loop and (len(inside[child]) == 1 or _is_whole_step(child, view)):
                fill(parent, child, own, depth)  # a box around a lone ReLU says nothing
            else:
                with parent.subgraph(name=own) as cluster:
                    cluster.attr(label=f"<{_frame_label(child, view, plain)}>", id=own)
                    cluster.attr(labelloc="t", margin="8", style="rounded,filled")
                    cluster.attr(labeljust="r" if child.is_loop else "l")  # clear of its inputs
                    cluster.attr(fillcolor="#e9eef4" if depth % 2 else "#f6f8fa")
                    color, width = (_LOOP, "2") if child.is_loop else ("#afb8c1", "1")
                    cluster.attr(color=color, penwidth=width)
                    fill(cluster, child, own, depth + 1)

    fill(graph, None, "cluster", 0)


def _is_whole_step(call: Group, view: GraphView) -> bool:
    """Whether the loop's frame is this module's too."""
    return call.parent in view.rolled.values() and call.parent.computed == call.computed  # type: ignore[union-attr]


def _frame_label(group: Group, view: GraphView, plain: bool) -> str:
    if not group.is_loop:
        return text(group.title, FAINT, style="b")
    title = [text(group.title, _LOOP, 22, "b"), text(f"showing {view.rolled[group].title}", FAINT)]
    cells = [table(map(cell, title))]
    if not plain and (found := flow.through_steps(group)):
        cells.append(labels.chart(found))
    return table(["".join(map(cell, cells)), cell("", 'height="26"')], 6)  # room for a carry


def _add_item(graph: Any, item: Item, view: GraphView, plain: bool, is_compact: bool) -> None:
    is_marked = bool(view.alerts_on(item))
    graph.node(
        item.id,
        f"<{labels.node_label(item, view, plain, is_compact)}>",
        id=item.id,
        color=ALERT if is_marked else labels.role_of(item, view).border,
        penwidth="4" if is_marked else "2",
        **({"style": "filled,dashed"} if item.is_folded else {}),
    )


def _arrow_style(
    node: Vertex, edge: Wire, item: Item, view: GraphView, is_compact: bool
) -> dict[str, str]:
    room = {} if is_compact else {"label": _ROOM}
    if edge.contribution is None:
        return {"color": "#a5adb6", "style": "dashed", **room}
    if item.is_folded or is_compact or node is not item.node:
        return room
    rule = formulas.rule(node, edge, view.graph.g, brief=True)
    label = rule.text if rule.is_whole else f"× {formulas.as_factor(rule.text)}"
    halves = re.split(r" (?=/ )", label, maxsplit=1) if len(label) > _LINE else [label]
    words = [line for half in halves for line in textwrap.wrap(half, _LINE, break_long_words=False)]
    style = {"penwidth": "1.3", "weight": "1" if edge.source.op is None else "4"}
    if axes := formulas.summed_axes(node, edge):
        words = words * (rule.text != "1") + ["broadcast:", f"Σ over {axes}"]
        style["color"] = f"{FAINT}:white:{FAINT}"
    return {"label": f"<{table([cell(labels.lines(words, RULE, 14))], 4)}>", **style}


def _caption(view: GraphView, is_compact: bool) -> str:
    graph, rows = view.graph, [text(" ", size=6)]
    if (layers := flow.through_layers(graph.nodes)) and (layers.verdict or is_compact):
        rows.append(labels.chart(layers))
    if (found := graph.cancellation) is not None and found.function and not is_compact:
        at_z, at_p = graph.gradient_of(found.z), graph.gradient_of(found.p)
        derivation = (
            text(f"{at_z}  =  {at_p} · {found.function}′({found.z.name})  =", GRADIENT, 20),
            labels.closed_form(found.gradients[found.p], 20, found.divisor),
            text("·  ", GRADIENT, 20) + text(found.divisor, GRADIENT, 20, "s"),
            text("=", GRADIENT, 20),
            labels.closed_form(found.gradients[found.z], 20),
        )
        rows.append(table(["".join(map(cell, derivation))], 4))
    if graph.caveat():
        rows.append(text(graph.caveat(), FAINT))
    if is_compact:
        rows.append(text(f"‖grad‖ is the norm of ∂{graph.root.name}/∂(node).", FAINT, 13))
    elif len(view.items) > 1:
        key = [
            f"grad is ∂{graph.root.name}/∂(node). It flows against the arrows, and each",
            f"label says what is done to {graph.g}, the gradient at the arrow's head.",
        ]
        rows.append(labels.lines(key, FAINT))
    return table(map(cell, rows), 2)
