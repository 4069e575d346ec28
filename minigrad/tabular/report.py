"""A run as one self-contained page. Every text from the table passes through `escape`."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from minigrad import metrics, nn, viz
from minigrad.engine import Tensor
from minigrad.engine.recording import recording
from minigrad.nn.losses import default_loss
from minigrad.tabular.summary import describe, score_table
from minigrad.viz.picture import svg_image
from minigrad.viz.plots.curves import COLOURS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from minigrad.tabular.scoring import Evaluation
    from minigrad.tabular.training import Run

_COEFFICIENTS = 60  # the largest are shown
_POINTS = 2000  # in a scatter plot
_SHORT = 12  # letters in a class's name that fits a column's head or a legend


def report_html(run: Run) -> str:
    """The report: scores, curves, the mistakes, coefficients and the computation graph."""
    rows, part = ("held-out rows", run.test) if run.test else ("training rows", run.train)
    classes = run.model.classes
    sections = {
        "The run": _list(describe(run) + run.notes),
        "Scores": _table(score_table(run)) + _aside(_reading_the_scores(run)),
        "After each epoch": _curves(run),
        f"Confusion matrix, on the {rows}": classes and _confusion(part, classes),
        f"ROC, on the {rows}": classes and _roc(part, classes),
        f"Predicted against actual, on the {rows}": not classes and _scatter(part),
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
    if not run.model.classes:
        text = (
            "The baseline always answers the training rows' mean. R² is the share of the variance "
            "that is explained. RMSE and MAE are typical errors, in the target's units."
        )
    return text if run.test else f"{text} No row was held out, so these scores flatter the model."


def _curves(run: Run) -> str:
    if run.recipe.is_solved and not run.model.classes:
        return ""

    def draw(metric: Any, ax: Axes) -> None:
        viz.plot_history(run.history, ax, metric=metric)
        if run.recipe.patience:
            ax.axvline(run.recipe.kept_epoch(run.history), color="grey", linestyle=":")

    shown = ["loss", "accuracy"] if run.model.classes else ["loss"]
    caption = "Here the loss includes the L2 penalty and any class weights."
    if not run.model.classes:
        caption = "The loss is the mean squared error, with the L2 penalty."
    if run.recipe.patience:
        caption += " Validation is the rows to stop on. The dotted line marks the epoch kept."
    elif run.test:
        caption += " Validation is the held-out rows."
    return "".join(_plot(partial(draw, m), f"The {m} by epoch") for m in shown) + _aside(caption)


def _tags(classes: list[str]) -> list[str]:
    """The classes' names or, if some are long, their numbers in the confusion matrix."""
    is_short = max(map(len, classes)) <= _SHORT
    return classes if is_short else [f"#{place + 1}" for place in range(len(classes))]


def _confusion(part: Evaluation, classes: list[str]) -> str:
    tags = _tags(classes)
    matrix = metrics.confusion_matrix(part.y, part.predicted, range(len(classes))).tolist()
    rows = [
        [name if tag == name else f"{tag} {name}", *(f"{count:,}" for count in counts)]
        for tag, name, counts in zip(tags, classes, matrix, strict=True)
    ]
    shades = [[count / max(sum(counts), 1) for count in counts] for counts in matrix]
    caption = "A row for each true class, and a column for each predicted one."
    return _table([["true ↓ predicted →", *tags], *rows], shades) + _aside(caption)


def _roc(part: Evaluation, classes: list[str]) -> str:
    present = np.flatnonzero(np.bincount(part.y))
    if len(present) < 2:
        return _aside("These rows are all of one class, so they have no ROC curve.")
    curves = [1] if len(classes) == 2 else present[: len(COLOURS)].tolist()

    def draw(ax: Axes) -> None:
        for c in curves:
            viz.plot_roc(part.y == c, part.probabilities[:, c], ax=ax, label=_tags(classes)[c])

    caption = f"Each curve is one class against the rest, for {len(curves)} of {len(classes)}."
    return _plot(draw, "ROC", 4) + _aside(caption) * (len(curves) > 1)


def _scatter(part: Evaluation) -> str:
    shown = slice(None, None, -(-len(part.y) // _POINTS))

    def draw(ax: Axes) -> None:
        ax.plot(part.y[shown], part.predicted[shown], ".", color=COLOURS[0], alpha=0.5)
        ax.axline((part.y[0], part.y[0]), slope=1, color="grey", linestyle=":")
        ax.set(xlabel="actual", ylabel="predicted")
        ax.locator_params(nbins=5)
        ax.grid(alpha=0.25)

    caption = f"{len(part.y[shown]):,} of {len(part.y):,} rows. Exact ones lie on the line."
    return _plot(draw, "Predicted against actual", 4) + _aside(caption)


def _coefficients(run: Run) -> str:
    if run.recipe.model == "mlp":
        return ""
    classes, encoder = run.model.classes, run.model.encoder
    weight, bias = (p.numpy() for p in run.model.network.parameters())
    inputs = encoder.inputs
    largest = np.argsort(-np.abs(weight).max(axis=1), kind="stable")[:_COEFFICIENTS]
    form = "+.4f" if classes else "+,.6g"
    rows = [[inputs[i], *(format(w, form) for w in weight[i])] for i in largest]
    rows.append(["(bias)", *(format(b, form) for b in bias)])
    gainer = "a class's logit" if classes else "the prediction, in the target's units,"
    caption = f"The {len(largest)} largest of {len(inputs):,}. " * (len(largest) < len(inputs))
    caption += f"Each is what {gainer} gains from one standard deviation of a number, or from "
    caption += "being in a category. The bias is for an average row."
    if classes:
        return _table([["input", *_tags(classes)[-len(bias) :]], *rows]) + _aside(caption)
    scales = dict(enumerate(column.scale for column in encoder.numeric if encoder.degree == 1))
    for row, i in zip(rows, [*largest, None], strict=True):
        row.append(format(weight[i, 0] / scales[i], form) if i in scales else "")
    caption += " “Per unit” is the gain from adding 1 to the number." * bool(scales)
    return _table([["input", "coefficient", "per unit" * bool(scales)], *rows]) + _aside(caption)


@recording(True)
def _graph(run: Run) -> str:
    X, y = run.train.example
    out = run.model.network(Tensor(X, name="X")).named("ŷ")
    loss = (default_loss(out) if run.model.classes else nn.mse)(out, Tensor(y, name="y"))
    picture = svg_image(viz.draw(loss.named("loss")).svg().encode(), "Computation graph")
    caption = f"The loss of the trained model on {len(X)} of the training rows."
    return f'<div class="wide">{picture}</div>{_aside(caption)}'


def _plot(draw: Callable[[Axes], None], title: str, height: float = 3.2) -> str:
    """One plot, narrow enough for a phone. A wider page has several side by side."""
    # The browser's fonts draw the labels, whatever their script.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "minigrad"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        draw((figure := Figure((4.2, height))).subplots())
        TightLayoutEngine().execute(figure)  # a figure with an engine of its own is drawn twice
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return svg_image(svg.getvalue(), title)


def _table(rows: list[list[str]], shades: list[list[float]] | None = None) -> str:
    """The first row and column are titles. Each other cell is as blue as its shade, from 0 to 1."""

    def cell(row: int, column: int, text: str) -> str:
        shade = shades[row][column] if shades else 0
        style = f' style="background: rgb(86 180 233 / {shade:.0%})"' * bool(shade)
        return f"<td{style}>{escape(text)}</td>"

    head = "".join(f"<th>{escape(title)}</th>" for title in rows[0])
    body = "\n".join(
        f"<tr><th>{escape(title)}</th>{''.join(cell(i, *c) for c in enumerate(cells))}</tr>"
        for i, (title, *cells) in enumerate(rows[1:])
    )
    return f'<div class="wide"><table><thead><tr>{head}</tr></thead>\n{body}</table></div>'


def _list(items: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>"


def _aside(text: str) -> str:
    return f'<p class="aside">{escape(text)}</p>'
