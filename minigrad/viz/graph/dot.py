"""A view of a graph as DOT text, and DOT text as an image."""

import os
import re
import textwrap
from collections import defaultdict
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from minigrad.nn import Parameter
from minigrad.viz.graph import formulas, labels
from minigrad.viz.graph.labels import ALERT, FAINT, GRADIENT, RULE, cell, table, text
from minigrad.viz.graph.vertices import Box, Vertex, Wire, enclosing
from minigrad.viz.graph.view import Item, View

_FONT = "Arial,Helvetica,sans-serif"
_LINE = 26
_ROOM = "     "  # an arrow is as long as its label
_WIDEST_LEGIBLE = 1700  # points; on a slide 1,200 pixels wide, its numbers are 10 pixels high


def to_dot(view: View, direction: str | None, plain: bool) -> str:
    """The DOT text. Nodes are numbered by place, so one expression always gives one text."""
    import graphviz

    if direction is None:
        across = to_dot(view, "LR", plain)
        if (width := _width(across)) <= _WIDEST_LEGIBLE:
            return across
        down = to_dot(view, "TB", plain)
        return down if _width(down) < width else across

    graph = graphviz.Digraph("minigrad")
    # Its own white ground keeps it legible in a dark notebook.
    graph.attr(rankdir=direction, bgcolor="white", pad="0.15", fontname=_FONT)
    graph.attr(nodesep="0.25", ranksep="0.35" if plain else "0.14")
    graph.attr("node", shape="box", margin="0.014", width="0", height="0", fontname=_FONT)
    graph.attr("node", style="filled", fillcolor="white")
    graph.attr("edge", color=FAINT, arrowsize="0.7", fontname=_FONT)
    _add_items(graph, view, plain)
    for item in view.items:
        for name, uses in item.arrows.items():
            node, edge = uses[0]
            style = {} if plain else _arrow_style(node, edge, item.is_folded, view.g)
            graph.edge(view.item_of[edge.source].id, item.id, id=name, **style)
    if not plain:
        graph.attr(label=f"<{_caption(view)}>", labelloc="b")
    return str(graph.source)


def render(source: str, kind: str) -> bytes:
    """The image of DOT text in a format such as "svg", by the Graphviz inside pygraphviz."""
    import pygraphviz

    _load_fonts()
    graph = pygraphviz.AGraph(string=source)
    if kind == "png":  # sharp on a slide, and within the largest bitmap that Cairo makes
        graph.graph_attr.update(dpi="144", size="60,60")
    return bytes(graph.draw(format=kind, prog="dot"))


def _width(source: str) -> float:
    """How wide the picture is, in points."""
    _, _, inches, *_ = render(source, "plain").split(maxsplit=3)
    return 72 * float(inches)


@cache
def _load_fonts() -> None:
    """Lay out one word with standard error muted.

    The Fontconfig in pygraphviz's wheels grumbles, from C and once, about newer systems' settings.
    """
    import pygraphviz

    with suppress(OSError), ExitStack() as undo:  # a windowed Python has no standard error
        original, nowhere = os.dup(2), undo.enter_context(Path(os.devnull).open("wb"))
        undo.callback(os.close, original)
        undo.callback(os.dup2, original, 2)
        os.dup2(nowhere.fileno(), 2)
        pygraphviz.AGraph(string="digraph { word }").draw(format="svg", prog="dot")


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
            elif len(inside[child]) == 1 and not _has_parameters(child):
                fill(parent, child, f"{name}_{place}")  # a box around a lone ReLU says nothing
            else:
                with parent.subgraph(name=f"{name}_{place}") as cluster:
                    shade = "#f6f8fa" if len(list(enclosing(child))) % 2 else "#e9eef4"
                    title = text(child.title, FAINT, style="b")
                    cluster.attr(label=f"<{title}>", labeljust="l", labelloc="t", margin="8")
                    cluster.attr(style="rounded,filled", fillcolor=shade, color="#afb8c1")
                    fill(cluster, child, f"{name}_{place}")

    fill(graph, None, "cluster")


def _has_parameters(box: Box) -> bool:
    return any(isinstance(member, Parameter) for _, member in box.module.members())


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


def _arrow_style(node: Vertex, edge: Wire, is_folded: bool, g: str) -> dict[str, str]:
    if edge.contribution is None:
        return {"color": "#a5adb6", "style": "dashed", "label": _ROOM}
    if is_folded:
        return {"label": _ROOM}
    rule = formulas.rule(node, edge, g, brief=True)
    label = rule.text if rule.is_whole else f"× {formulas.as_factor(rule.text)}"
    halves = re.split(r" (?=/ )", label, maxsplit=1) if len(label) > _LINE else [label]
    words = [line for half in halves for line in textwrap.wrap(half, _LINE, break_long_words=False)]
    style = {"penwidth": "1.3", "weight": "1" if edge.source.op is None else "4"}
    if axes := formulas.summed_axes(node, edge):
        words = words * (rule.text != "1") + ["broadcast:", f"Σ over {axes}"]
        style["color"] = f"{FAINT}:white:{FAINT}"
    return {"label": f"<{table([cell(labels.lines(words, RULE, 14))], 4)}>", **style}


def _caption(view: View) -> str:
    rows = [text(" ", size=6)]
    if (found := view.cancellation) is not None:
        at_z, at_p = view.gradient_of(found.z), view.gradient_of(found.p)
        derivation = (
            text(f"{at_z}  =  {at_p} · σ′({found.z.name})  =", GRADIENT, 20),
            labels.closed_form(found, found.p, 20, cancel=True),
            text("·  ", GRADIENT, 20) + text(found.slope, GRADIENT, 20, "s"),
            text("=", GRADIENT, 20),
            labels.closed_form(found, found.z, 20),
        )
        rows.append(table(["".join(map(cell, derivation))], 4))
    if view.caveat():
        rows.append(text(view.caveat(), FAINT))
    if len(view.items) > 1:
        key = [
            f"grad is ∂{view.root.name}/∂(node). It flows against the arrows, and each",
            f"label says what is done to {view.g}, the gradient at the arrow's head.",
        ]
        rows.append(labels.lines(key, FAINT))
    return table(map(cell, rows), 2)
