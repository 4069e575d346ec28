"""A trained network with all that it needs to read a table, and its file."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from minigrad import saving
from minigrad.data import read_table
from minigrad.data.cells import listing
from minigrad.data.columns import Names, position_name, tidy
from minigrad.engine import Array
from minigrad.nn.prediction import likeliest
from minigrad.tabular.encoding import Encoder
from minigrad.tabular.recipe import Network, build_network, class_probabilities

Table: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"

MODEL_FILE = "model.safetensors"
_KIND = "table model"


def as_table(given: Table, target: str | None = None, **reading: Any) -> pd.DataFrame:
    """A file's table, or a DataFrame with its columns typed as those of a file would be."""
    if not isinstance(given, pd.DataFrame):
        return read_table(given, labels=target, **reading)
    if reading:
        raise TypeError(f"unexpected option for a DataFrame: {', '.join(reading)}")
    if not len(given):
        raise ValueError("the table has no rows")
    table = tidy(given.reset_index(drop=True), list(given), labels=target).set_axis(given.index)
    table.attrs["notes"] = list(given.attrs.get("notes", []))
    return table


def require_threshold(threshold: float | None, classes: int = 2) -> None:
    """Refuse a threshold that is no probability, or that has no two classes to divide."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"the threshold is a probability, from 0 to 1, not {threshold}")
    if threshold is not None and classes > 2:
        raise ValueError(f"a threshold is for two classes, and there are {classes}: leave it out")


@dataclass(frozen=True)
class TableModel:
    """Predicts `target` from a table's columns. Of two `classes`, the second is the positive one.

    `header` lists all the columns of the table that it was trained on.
    """

    network: Network
    sizes: list[int]
    encoder: Encoder
    header: list[str]
    target: str
    classes: list[str]
    threshold: float

    def predict(self, table: Table, threshold: float | None = None, **reading: Any) -> pd.DataFrame:
        """A `prediction` and a `probability` for each row. `reading` goes to `read_table`.

        The probability is that of the positive class of two, or of the predicted class of more.
        `.attrs["notes"]` tells of empty cells, unseen categories and columns on another scale.
        """
        require_threshold(threshold, len(self.classes))
        given = as_table(table, **reading)
        features, rows = self._features(given), np.arange(len(given))
        cut = self.threshold if threshold is None else threshold
        labels, chances = [], []
        with np.errstate(all="ignore"):  # an overflow is reported below, with its row
            for X in self.encoder.blocks(features, rows):
                p = class_probabilities(self.network.predict_output(X))
                labels.append(likeliest(p, threshold=cut).astype(np.int64))
                chances.append(p[:, 1] if len(self.classes) == 2 else p.max(axis=1))
        probability: Array = np.concatenate(chances)
        if np.isnan(probability).any():
            row = given.index[np.isnan(probability).argmax()]
            raise ValueError(f"row {row} holds a number too large for this model: correct it")
        prediction = np.array(self.classes, object)[np.concatenate(labels)]
        result = pd.DataFrame({"prediction": prediction, "probability": probability}, given.index)
        doubts = self.encoder.gaps(features, rows)[1] + self.encoder.strays(features)
        result.attrs["notes"] = given.attrs["notes"] + doubts
        return result

    def _features(self, table: pd.DataFrame) -> pd.DataFrame:
        """The columns that the encoder reads, under the names that it knows."""
        unlabelled = [name for name in self.header if name != self.target]
        if _is_unnamed(self.header) and list(table) == self.header[:-1]:
            table = table.set_axis(unlabelled, axis="columns")  # those after the target moved up
        names = Names(table, table.attrs["notes"])
        found = {wanted: names.get(wanted) for wanted in self.encoder.columns}
        if missing := [wanted for wanted, name in found.items() if name is None]:
            raise ValueError(
                f"the model needs {listing(missing)}: add or rename what is missing. {names.known}"
            )
        return pd.DataFrame({wanted: table[name] for wanted, name in found.items()}, copy=False)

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


def _is_unnamed(header: list[str]) -> bool:
    return header == [position_name(place) for place in range(len(header))]


def predict(
    model: TableModel | str | os.PathLike[str], table: Table, **options: Any
) -> pd.DataFrame:
    """`TableModel.predict`, for a model, its file, or the folder that `Run.save` wrote."""
    if not isinstance(model, TableModel):
        model = TableModel.load(Path(model, MODEL_FILE) if Path(model).is_dir() else model)
    return model.predict(table, **options)
