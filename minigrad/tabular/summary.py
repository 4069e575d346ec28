"""A run in words and a table, for the terminal and the report alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minigrad.data.cells import count_of, listing, quote

if TYPE_CHECKING:
    from minigrad.tabular.training import Run

_TITLES = {
    "loss": "loss",
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
}


def describe(run: Run) -> list[str]:
    """What was trained, on what, and how, in three sentences."""
    model, recipe = run.model, run.recipe
    inputs, *hidden, classes = model.sizes
    kind = f"MLP with hidden sizes {hidden}" if hidden else "Logistic regression"
    epochs, batch_size = recipe.pace(len(run.train.y))
    if classes == 2:
        no, yes = map(quote, model.classes)
        meaning = f"{yes}, the positive class, from a probability of {model.threshold:g}, or {no}"
    else:
        meaning = f"one of {listing(model.classes)}. Precision, recall, F1 and AUC are class means"
    held_out = f"{len(run.test.y):,} held out" if run.test else "none held out"
    return [
        f"{kind} on {count_of(inputs, 'input')}: {recipe.optimizer}, {count_of(epochs, 'epoch')}, "
        f"batches of {batch_size:,}, l2 = {recipe.l2:g}.",
        f"{run.rows:,} rows: {len(run.train.y):,} to train on, {held_out}.",
        f"It predicts {quote(model.target)}: {meaning}.",
    ]


def score_table(run: Run) -> list[list[str]]:
    """A row of titles, then the held-out and the training scores, each with its baseline."""
    rows = [["", *_TITLES.values()]]
    for title, part in (("Held out", run.test), ("Training", run.train)):
        if part is not None:
            rows.append([title, *_cells(part.scores)])
            rows.append(["  majority baseline", *_cells(part.baseline)])
    return rows


def _cells(scores: dict[str, float]) -> list[str]:
    forms = {name: ".4f" if name in ("loss", "roc_auc") else ".1%" for name in _TITLES}
    return [format(scores[name], form) if name in scores else "–" for name, form in forms.items()]


def as_text(run: Run) -> str:
    """The description and the scores, as `minigrad train` prints them."""
    lines = [
        f"{title:<20}" + "".join(f"{cell:>10}" for cell in cells)
        for title, *cells in score_table(run)
    ]
    return "\n".join([*describe(run), "", *lines])
