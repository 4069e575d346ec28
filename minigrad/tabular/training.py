"""From a table to a trained model and its scores."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from minigrad.data import stratified_split
from minigrad.data.cells import count_of, listing, quote
from minigrad.data.columns import Names
from minigrad.files import write_atomically
from minigrad.nn.layers import Seed
from minigrad.tabular import screening
from minigrad.tabular.encoding import Encoder
from minigrad.tabular.labels import class_labels
from minigrad.tabular.model import MODEL_FILE, Table, TableModel, as_table, require_threshold
from minigrad.tabular.recipe import Recipe, build_network
from minigrad.tabular.scoring import Evaluation, evaluate
from minigrad.train import History


@dataclass(frozen=True)
class Run:
    """A finished run. `test` is None if no row was held out.

    `rows` counts those used, and `notes` says what was left out, imputed or assumed.
    """

    model: TableModel
    recipe: Recipe
    history: History
    train: Evaluation
    test: Evaluation | None
    rows: int
    rows_without_target: int
    imputed_cells: int
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """The counts and scores, as `minigrad train --json` prints them."""
        shown = self.test or self.train
        return {
            "rows": self.rows,
            "rows_without_target": self.rows_without_target,
            "imputed_cells": self.imputed_cells,
            "classes": self.model.classes,
            "epochs": len(self.history.loss),
            "train": self.train.summary() | {"cost": self.history.loss[-1]},
            "test": self.test and self.test.summary(),
            "baseline": shown.baseline,
        }

    def save(self, folder: str | os.PathLike[str]) -> tuple[Path, Path]:
        """Write `model.safetensors` and `report.html` in `folder`, and return their paths."""
        from minigrad.tabular.report import report_html

        page = report_html(self)  # the slow part comes first, so Ctrl-C leaves both files alone
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.model.save(model_path := Path(folder, MODEL_FILE))
        return model_path, write_atomically(Path(folder, "report.html"), page)

    def __repr__(self) -> str:
        from minigrad.tabular.summary import as_text

        return as_text(self)


def train(
    table: Table,
    target: str,
    *,
    model: str = "logistic",
    hidden: Sequence[int] | None = None,
    optimizer: str = "adam",
    lr: float | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    l2: float = 1.0,
    degree: int = 1,
    threshold: float | None = None,
    positive: object = None,
    test_size: float = 0.2,
    drop: Iterable[str] = (),
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    rng: Seed = 0,
    **reading: Any,
) -> Run:
    """Train a classifier for the column `target` of a file or a DataFrame, and score it.

    model, hidden, optimizer, lr, epochs, batch_size, l2: see `Recipe`.
    degree: adds the products of up to so many numeric columns.
    threshold, positive: for two classes, the class to detect and the probability that calls it.
    test_size: the share of each class to hold out.
    drop, categorical, numeric: columns to leave out, or to use so whatever they look like.
    reading: goes to `read_table`.
    """
    recipe = Recipe(model, hidden, optimizer, lr, epochs, batch_size, l2)
    require_threshold(threshold)
    generator = np.random.default_rng(rng)
    frame = as_table(table, str(target), **reading)
    header, notes = list(frame), frame.attrs.pop("notes")
    names = Names(header, notes)
    if len(header) == 1:
        raise ValueError(
            f"the table has only the column {quote(header[0])}: separate its cells with commas, "
            "semicolons, tabs or |"
        )
    target = names.find(str(target), "--target")
    dropped = _find_all(names, drop, "--drop")
    words = _find_all(names, categorical, "--categorical")
    if target in dropped:
        raise ValueError(f"{quote(target)} is the target, so it cannot be dropped")

    y, classes, label_notes = class_labels(frame[target], positive, target in words)
    require_threshold(threshold, len(classes))
    labelled = np.flatnonzero(y >= 0)
    kept, held_out = (
        labelled[part] for part in stratified_split(y[labelled], test_size, generator)
    )
    frame = pd.DataFrame({n: frame[n] for n in header if n not in {target, *dropped}}, copy=False)
    found, doubts = screening.screen(frame, words | _find_all(names, numeric, "--numeric"))
    encoder, column_notes = Encoder.fit(frame, kept, words | found, degree)
    imputed, gap_notes = encoder.gaps(frame, labelled)
    notes += label_notes + _row_notes(frame.index[y < 0], test_size, len(held_out))
    notes += doubts + column_notes + gap_notes

    sizes = recipe.sizes(encoder.width, len(classes))
    network = build_network(sizes, generator)
    training = encoder.encode(frame, kept), y[kept]
    testing = (encoder.encode(frame, held_out), y[held_out]) if len(held_out) else None
    del frame  # a large table need not stay in memory beside its inputs
    history = recipe.run(network, *training, testing, generator)
    cut = 0.5 if threshold is None else threshold
    trained = TableModel(network, sizes, encoder, header, target, classes, cut)
    shares = np.bincount(y[kept]) / len(kept)
    if history.loss[-1] > 0.05 - shares @ np.log(shares):
        notes.append("The model fits worse than the class shares alone: try another --lr.")
    on_train = evaluate(trained, *training, shares)
    on_test = testing and evaluate(trained, *testing, shares)
    unlabelled = len(y) - len(labelled)
    return Run(
        trained, recipe, history, on_train, on_test, len(labelled), unlabelled, imputed, notes
    )


def _find_all(names: Names, wanted: Iterable[str], option: str) -> set[str]:
    listed = [wanted] if isinstance(wanted, str) else wanted
    return {names.find(str(name), option) for name in listed}


def _row_notes(unlabelled: pd.Index, test_size: float, held_out: int) -> list[str]:
    notes = []
    if len(unlabelled):
        where = listing(list(unlabelled), 5).replace("'", "")
        notes.append(f"Left out {count_of(len(unlabelled), 'row')} with no target: {where}.")
    if test_size and not held_out:
        notes.append("There are too few rows to hold any out.")
    return notes
