"""`draw`, and the picture that it returns."""

import base64
import html
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from minigrad.engine import Tensor
from minigrad.files import write_atomically
from minigrad.viz.graph.dot import render, to_dot
from minigrad.viz.graph.view import Collapse, View
from minigrad.viz.page import to_page

_DIRECTIONS = ("LR", "TB", "RL", "BT")
# Graphviz's time grows steeply with the rows that arrows skip, and it cannot be interrupted.
_USUAL_NODES, _MOST_NODES, _MOST_SKIPPED = 60, 1_000, 2_000


def svg_image(svg: bytes, title: str) -> str:
    """An `<img>` element that holds the drawing, and shrinks to fit the page."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return f'<img alt="{html.escape(title)}" src="{source}" style="max-width: 100%">'


class Page:
    """The step-by-step page, as a notebook shows it."""

    def __init__(self, document: str, height: int) -> None:
        self.document, self.height = document, int(height)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and keys apart from the notebook's.
        return (
            f'<iframe title="Backpropagation, step by step" sandbox="allow-scripts allow-forms" '
            f'style="width: 100%; height: {self.height}px; border: 0" '
            f'srcdoc="{html.escape(self.document)}"></iframe>'
        )


class Picture:
    """A drawing of a graph. It shows itself in a notebook; `source` is its DOT text."""

    def __init__(self, view: View, direction: str | None, plain: bool) -> None:
        self._view, self._direction, self._plain = view, direction, plain
        self.source = to_dot(view, direction, plain)

    def svg(self) -> str:
        """The picture as an `<svg>` element, which is also a whole SVG file."""
        return _svg(self.source)

    def html(self) -> str:
        """A page that steps through the forward and the backward pass. It needs no other file."""
        # Its stage is wide and does not scroll, so a tall picture would shrink to a strip.
        return to_page(self._view, _svg(to_dot(self._view, self._direction or "LR", self._plain)))

    def page(self, height: int = 720) -> Page:
        """That page, to show in a notebook."""
        return Page(self.html(), height)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write `.svg`, `.png`, `.pdf`, `.dot`, or `.html` for the page, and return the path."""
        kind = Path(path).suffix.lower().removeprefix(".")
        if kind in ("png", "pdf"):
            return write_atomically(path, render(self.source, kind))
        texts: dict[str, Callable[[], str]] = {
            "svg": self.svg,
            "html": self.html,
            "dot": lambda: self.source,
        }
        if kind not in texts:
            raise ValueError(f"cannot save {path}: end the name in .svg, .png, .pdf, .dot or .html")
        return write_atomically(path, texts[kind]())

    def _repr_svg_(self) -> str:
        return self.svg()

    def _repr_html_(self) -> str:
        # JupyterLab cuts a wide SVG off at the cell's edge.
        return svg_image(self.svg().encode(), "Computation graph")

    def __repr__(self) -> str:
        return f'<Picture of {len(self._view.items)} nodes: .save("graph.svg") writes it>'


def _svg(source: str) -> str:
    document = render(source, "svg").decode()
    return document[document.index("<svg") :]


def draw(
    tensor: Tensor,
    *,
    plain: bool = False,
    direction: Literal["LR", "TB", "RL", "BT"] | None = None,
    collapse: Collapse = False,
    highlight: Mapping[Tensor, str] | None = None,
    max_nodes: int = _USUAL_NODES,
    names: Mapping[str, Any] | None = None,
) -> Picture:
    """A picture of the graph behind `tensor`, with values and gradients. No `.grad` changes.

    plain: the structure alone, with no numbers and no derivatives.
    direction: "LR" is left to right and "TB" top to bottom. If None, a wide image runs down.
    collapse: the modules to draw as one node each, by path, class or instance. True is all.
    highlight: tensors to mark, each with a note.
    max_nodes: a larger graph shows its two ends and its marked nodes, and sums up the rest.
    names: what to call unnamed tensors and arrays, as `{"X": X}`. If None, the caller's variables.
    """
    if direction is not None and direction not in _DIRECTIONS:
        raise ValueError(f"direction is one of {', '.join(_DIRECTIONS)}, not {direction!r}")
    view = View(tensor, names, collapse, max_nodes, highlight)
    count = len(view.items)
    if count > _MOST_NODES or (count > _USUAL_NODES and _rows_skipped(view) > _MOST_SKIPPED):
        raise ValueError(
            f"these {count:,} nodes are too many or too tangled to lay out: "
            "lower max_nodes, collapse modules, or list the graph with mg.explain"
        )
    return Picture(view, direction, plain)


def _rows_skipped(view: View) -> int:
    """The rows that arrows pass by, with each node as near to the result as it can be."""
    arrows = [
        (view.item_of[uses[0][1].source], item)
        for item in reversed(view.items)
        for uses in item.arrows.values()
    ]
    rows = dict.fromkeys(view.items, 0)
    for tail, head in arrows:
        rows[tail] = max(rows[tail], rows[head] + 1)
    return sum(rows[tail] - rows[head] - 1 for tail, head in arrows)
