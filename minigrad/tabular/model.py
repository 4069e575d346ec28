"""A trained network with all that it needs to read a table, and its file."""

from __future__ import annotations

import os
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import combinations, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from minigrad import saving
from minigrad.data import read_table
from minigrad.data.cells import Mark, count_of, listing, quote, spell
from minigrad.data.columns import match_name, position_name, tidy, typed
from minigrad.engine import Array
from minigrad.nn.prediction import likeliest
from minigrad.tabular.encoding import Encoder
from minigrad.tabular.names import find_column, known_columns
from minigrad.tabular.recipe import Network, build_network, class_probabilities
from minigrad.tabular.screening import numbers_in

Table: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"

MODEL_FILE = "model.safetensors"
_KIND = "table model"


def as_table(
    given: Table, labels: str | None = None, likely_decimal: Mark | None = None, **reading: Any
) -> pd.DataFrame:
    """A file's table, or a DataFrame with its columns typed as those of a file would be."""
    if not isinstance(given, pd.DataFrame):
        return read_table(given, labels=labels, likely_decimal=likely_decimal, **reading)
    if unexpected := reading.keys() - {"most_labels", "keep_na"}:
        raise TypeError(f"unexpected option for a DataFrame: {', '.join(unexpected)}")
    if not len(given):
        raise ValueError("the table has no rows")
    cells, keep_na = given.reset_index(drop=True), reading.get("keep_na", False)
    table = tidy(cells, list(given), likely_decimal or ".", labels, keep_na)
    table.index = given.index
    known = {"notes": [], "decimal": None, "header": False, "units": {}} | deepcopy(given.attrs)
    table.attrs = known | {"units": known["units"] | table.attrs["units"]}
    return table


def require_threshold(threshold: float | None, classes: int = 2) -> None:
    """Refuse a threshold that is no probability, or that has no two classes to divide."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"the threshold is a probability, from 0 to 1, not {threshold}")
    if threshold is not None and classes != 2:
        raise ValueError(f"a threshold is for two classes, and there are {classes}: leave it out")


@dataclass(frozen=True)
class TableModel:
    """Predicts `target` from a table's columns. Of two `classes`, the second is the positive one.

    A regression has no classes. `header` lists all the columns of the table that it was trained
    on, `decimal` is that table's mark, and `units` its columns' signs, such as "%".
    """

    network: Network
    sizes: list[int]
    encoder: Encoder
    header: list[str]
    target: str
    classes: list[str]
    threshold: float
    decimal: Mark | None = None  # files before format 3 have neither
    units: dict[str, str] | None = None

    @property
    def task(self) -> str:
        """Whether it is to "classify" or to "regress"."""
        return "classify" if self.classes else "regress"

    def predict(
        self, table: Table, threshold: float | None = None, id: str | None = None, **reading: Any
    ) -> pd.DataFrame:
        """A `prediction` for each row, and a class's `probability`. `reading` goes to `read_table`.

        The probability is that of the positive class of two, or of the predicted class of more.
        `id` names a column to put first, as it is typed.
        `.attrs["notes"]` tells of empty cells, unseen categories and columns on another scale.
        """
        require_threshold(threshold, len(self.classes))
        id = None if id is None else str(id)
        given = as_table(table, id, self.decimal, keep_na=True, **reading)
        result = {}
        if id is not None:
            name = find_column(given, id, "--id")
            if name in ("prediction", "probability"):
                raise ValueError(f"the output has a column {quote(name)} of its own: rename yours")
            result[name] = given[name].astype(object).map(spell, na_action="ignore").array
            mark: Mark = given.attrs["decimal"] or "."  # the model may read the column too
            given[name], given.attrs["units"][name] = typed(given[name], mark)
        features, rows = self._features(given), np.arange(len(given))
        cut = self.threshold if threshold is None else threshold
        with np.errstate(all="ignore"):  # an overflow is reported below, with its row
            answers = [self._answers(X, cut) for X in self.encoder.blocks(features, rows)]
        labels, numbers = map(np.concatenate, zip(*answers, strict=True))
        if not np.isfinite(numbers).all():
            row = given.index[np.isfinite(numbers).argmin()]
            raise ValueError(f"row {row} holds a number too large for this model: correct it")
        if self.classes:
            result["prediction"] = np.array(self.classes, object)[labels]
        result["probability" if self.classes else "prediction"] = numbers
        found = pd.DataFrame(result, given.index)
        doubts = self.encoder.gaps(features, rows)[1] + self.encoder.strays(features)
        found.attrs["notes"] = given.attrs["notes"] + doubts
        return found

    def _answers(self, X: Array, threshold: float) -> tuple[Array, Array]:
        """Each row's class and its probability; for a regression, 0 and the prediction."""
        out = self.network.predict_output(X)
        if not self.classes:
            return np.zeros(len(X), np.int8), out[:, 0]
        p = class_probabilities(out)
        chances = p[:, 1] if len(self.classes) == 2 else p.max(axis=1)
        return np.asarray(likeliest(p, threshold=threshold), np.int8), chances

    def _features(self, table: pd.DataFrame) -> pd.DataFrame:
        """The columns that the encoder reads, under the names that it knows."""
        if _is_unnamed(self.header) and _is_unnamed(list(table)) and not table.attrs["header"]:
            found = dict(zip(self.encoder.columns, self._by_position(table), strict=True))
        else:
            found = {n: match_name(n, table.columns, False) or "" for n in self.encoder.columns}
            if missing := [wanted for wanted, name in found.items() if not name]:
                fix = "pass --no-header" if _is_unnamed(self.header) else "add or rename it"
                raise ValueError(
                    f"the model needs {listing(missing)}: {fix}. {known_columns(table)}"
                )
        for column in self.encoder.numeric if self.units is not None else ():
            name = found[column.name]
            was, now = (self.units or {}).get(column.name, ""), table.attrs["units"].get(name, "")
            # A currency's sign may be left off, but 90 and 90% differ a hundredfold.
            is_other = was != now and ("%" in (was, now) or (was and now))
            if is_other and np.nan_to_num(numbers_in(table[name])).any():
                raise ValueError(
                    f"column {quote(name)} holds {_written(now)}, and the model was trained on "
                    f"{_written(was)}: write it as in the training table"
                )
        return pd.DataFrame({wanted: table[name] for wanted, name in found.items()}, copy=False)

    def _by_position(self, table: pd.DataFrame) -> list[str]:
        """The encoder's columns in a table with no header, which may lack any that are unused."""
        needed, lacking = self.encoder.columns, len(self.header) - table.shape[1]
        unused = [name for name in self.header if name not in needed]
        counts, readings = cache(lambda name: table[name].nunique()), set()
        unused.sort(key=self.target.__ne__)  # the target is the likeliest to be lacking
        for gone in islice(combinations(unused, lacking), 1000) if lacking >= 0 else ():
            places = dict(zip((n for n in self.header if n not in gone), table, strict=True))
            labels = places.get(self.target) if lacking and self.classes else None
            # A column with more values than there are classes, and a mark for none, is no target.
            if labels is None or counts(labels) <= len(self.classes) + 1:
                readings.add(tuple(places[name] for name in needed))
        if len(readings) != 1:
            raise ValueError(
                f"the table has {count_of(table.shape[1], 'column')} and no header, and the model "
                f"was trained on {len(self.header)}: which is which? Keep all {len(self.header)} "
                f"in their places, or add a header row that names {listing(needed)}"
            )
        return list(readings.pop())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights, the architecture, the preprocessing and the classes to one file."""
        parts = {"network": self.network.state_dict(), "encoder": self.encoder.state_dict()}
        saving.save({"kind": _KIND} | vars(self) | parts, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> TableModel:
        """The model that `save`, or `minigrad train`, wrote."""
        state = saving.load(path)
        if not isinstance(kind := state.pop("kind", None), str) or kind != _KIND:
            raise ValueError(
                f"{path} holds no columns or classes, so it is not a model from minigrad train: "
                "mg.load reads what it does hold"
            )
        network = build_network(state["sizes"])
        network.load_state_dict(state["network"])
        state.update(network=network, encoder=Encoder.from_state_dict(state["encoder"]))
        return TableModel(**state)


def _written(unit: str) -> str:
    return f"numbers with {unit}" if unit else "plain numbers"


def _is_unnamed(header: list[str]) -> bool:
    return header == [position_name(place) for place in range(len(header))]


def predict(
    model: TableModel | str | os.PathLike[str], table: Table, **options: Any
) -> pd.DataFrame:
    """`TableModel.predict`, for a model, its file, or the folder that `Run.save` wrote."""
    if not isinstance(model, TableModel):
        model = TableModel.load(Path(model, MODEL_FILE) if Path(model).is_dir() else model)
    return model.predict(table, **options)
