"""A run in words and a table, for the terminal and the report alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

from minigrad.data.cells import count_of, listing, quote

if TYPE_CHECKING:
    from minigrad.tabular.training import Run

_CLASS_TITLES = {
    "loss": "loss",
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
}
_ERROR_TITLES = {"r2": "R²", "rmse": "RMSE", "mae": "MAE"}
_FORMS = {"loss": ".4f", "roc_auc": ".4f", "r2": "z.4f", "rmse": ",.6g", "mae": ",.6g"}


def describe(run: Run) -> list[str]:
    """What was trained, on what, and how, in a few sentences."""
    model, recipe, rows = run.model, run.recipe, len(run.train.y)
    inputs, *hidden, classes = model.sizes
    kind = f"MLP with hidden sizes {hidden}" if hidden else f"{recipe.model.title()} regression"
    epochs = count_of(len(run.history.loss), "epoch")
    how = f"{recipe.optimizer or 'adam'}, {epochs}, batches of {recipe.pace(rows)[1]:,}"
    if classes == 1:
        how, meaning = "solved exactly" if recipe.is_solved else how, "a number"
    elif classes == 2:
        no, yes = map(quote, model.classes)
        meaning = f"{yes}, the positive class, from a probability of {model.threshold:g}, or {no}"
    else:
        meaning = f"one of {listing(model.classes)}. Precision, recall, F1 and AUC are class means"
    held_out = len(run.test.y) if run.test else 0
    stopping = f"{run.rows - rows - held_out:,} to stop on, " * bool(recipe.patience)
    kept = f" The weights are those of epoch {recipe.kept_epoch(run.history)}, the best."
    return [
        f"{kind} on {count_of(inputs, 'input')}: {how}, l2 = {recipe.l2:g}."
        + kept * bool(recipe.patience),
        f"{run.rows:,} rows: {rows:,} to train on, {stopping}"
        + (f"{held_out:,} held out." if held_out else "none held out."),
        f"The task is to {model.task}. It predicts {quote(model.target)}: {meaning}.",
    ]


def score_table(run: Run) -> list[list[str]]:
    """A row of titles, then the held-out and the training scores, each with its baseline."""
    titles, baseline = (_CLASS_TITLES, "majority") if run.model.classes else (_ERROR_TITLES, "mean")

    def cells(scores: dict[str, float]) -> list[str]:
        return [format(scores[n], _FORMS.get(n, ".1%")) if n in scores else "–" for n in titles]

    rows = [["", *titles.values()]]
    for title, part in (("Held out", run.test), ("Training", run.train)):
        if part is not None:
            rows.append([title, *cells(part.scores)])
            rows.append([f"  {baseline} baseline", *cells(part.baseline)])
    return rows


def as_text(run: Run) -> str:
    """The description and the scores, as `minigrad train` prints them."""
    rows = score_table(run)
    width = max(10, *(len(cell) + 1 for row in rows for cell in row[1:]))
    lines = [f"{title:<20}" + "".join(c.rjust(width) for c in cells) for title, *cells in rows]
    return "\n".join([*describe(run), "", *lines])
