"""A run as one self-contained page. Every text from the table passes through `escape`."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable
from html import escape
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from minigrad import nn, viz
from minigrad.engine import Tensor
from minigrad.engine.recording import recording
from minigrad.nn.losses import default_loss
from minigrad.tabular.summary import describe, score_table
from minigrad.viz.picture import svg_image
from minigrad.viz.plots.curves import COLOURS, literal

if TYPE_CHECKING:
    from minigrad.tabular.training import Run

_COEFFICIENTS = 60  # the largest are shown


def report_html(run: Run) -> str:
    """The report: scores, curves, confusion matrix, ROC, coefficients and computation graph."""
    rows = "held-out rows" if run.test else "training rows"
    sections = {
        "The run": _list(describe(run) + run.notes),
        "Scores": _table(score_table(run)) + _aside(_reading_the_scores(run)),
        "Loss and accuracy after each epoch": _curves(run),
        f"Confusion matrix and ROC, on the {rows}": _mistakes(run),
        "Coefficients": _coefficients(run),
        "Computation graph": _graph(run),
    }
    page = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=escape(f"Predicting {run.model.target}"),
        sections="\n".join(f"<h2>{title}</h2>\n{body}" for title, body in sections.items() if body),
    )


def _reading_the_scores(run: Run) -> str:
    text = "The baseline always answers the commonest class. The loss is the mean cross-entropy."
    return text if run.test else f"{text} No row was held out, so these scores flatter the model."


def _curves(run: Run) -> str:
    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        viz.plot_history(run.history, left)
        viz.plot_history(run.history, right, metric="accuracy")

    held_out = " Validation is the held-out rows." if run.test else ""
    caption = _aside(f"Here the loss includes the L2 penalty.{held_out}")
    return _plot(draw, (10, 3.6), "Loss and accuracy by epoch") + caption


def _mistakes(run: Run) -> str:
    part = run.test or run.train
    names = [name if len(name) <= 24 else name[:23] + "…" for name in run.model.classes]
    present = np.flatnonzero(np.bincount(part.y))
    curves = (
        [] if len(present) < 2 else [1] if len(names) == 2 else present[: len(COLOURS)].tolist()
    )

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        viz.plot_confusion_matrix(part.y, part.predicted, labels=range(len(names)), ax=left)
        ticks = left.get_xticks()
        labels = [literal(names[int(tick)]) for tick in ticks]
        left.set_xticks(ticks, labels, rotation=90 if sum(map(len, labels)) > 30 else 0)
        left.set_yticks(ticks, labels)
        left.set_aspect("auto")  # square cells would push long names out of the figure
        for c in curves:
            viz.plot_roc(part.y == c, part.probabilities[:, c], ax=right, label=names[c])
        right.set_visible(bool(curves))

    caption = "" if curves else "These rows are all of one class, so they have no ROC curve."
    if len(curves) > 1:
        caption = (
            f"Each ROC curve is one class against the rest, for {len(curves)} of {len(names)}."
        )
    height = 4.4 if len(names) <= 8 else 5.4
    return _plot(draw, (10, height), "Confusion matrix and ROC") + _aside(caption)


def _coefficients(run: Run) -> str:
    network, classes = run.model.network, run.model.classes
    if not isinstance(network, nn.LogisticRegression):
        return ""
    weight, inputs = network.weight.numpy(), run.model.encoder.inputs
    largest = np.argsort(-np.abs(weight).max(axis=1), kind="stable")[:_COEFFICIENTS]
    rows = [(inputs[i], weight[i]) for i in largest] + [("(bias)", network.bias.numpy())]
    titles = ["input", *classes[-weight.shape[1] :]]
    shown = f"The {len(largest)} largest of {len(inputs):,}. " * (len(largest) < len(inputs))
    return _table([titles, *([name, *(f"{w:+.4f}" for w in row)] for name, row in rows)]) + _aside(
        f"{shown}Each is what a class's logit gains from one standard deviation of a number, or "
        "from being in a category."
    )


@recording(True)
def _graph(run: Run) -> str:
    X, y = run.train.example
    p = run.model.network(Tensor(X, name="X")).named("ŷ")
    loss = default_loss(p)(p, Tensor(y, name="y"))
    picture = svg_image(viz.draw(loss.named("loss")).svg().encode(), "Computation graph")
    return picture + _aside(f"The loss of the trained model on {len(X)} of the training rows.")


def _plot(draw: Callable[[Figure], None], size: tuple[float, float], title: str) -> str:
    # The browser's fonts draw the labels, whatever their script.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "minigrad"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        draw(figure := Figure(size))
        TightLayoutEngine().execute(figure)  # a figure with an engine of its own is drawn twice
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return svg_image(svg.getvalue(), title)


def _table(rows: list[list[str]]) -> str:
    head = "".join(f"<th>{escape(title)}</th>" for title in rows[0])
    body = "\n".join(
        f"<tr><th>{escape(title)}</th>{''.join(f'<td>{escape(c)}</td>' for c in cells)}</tr>"
        for title, *cells in rows[1:]
    )
    return f'<div class="table"><table><thead><tr>{head}</tr></thead>\n{body}</table></div>'


def _list(items: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>"


def _aside(text: str) -> str:
    return f'<p class="aside">{escape(text)}</p>'
