"""The target column as class numbers."""

import numpy as np
import pandas as pd

from minigrad.data import limits
from minigrad.data.cells import listing, quote, spell
from minigrad.data.columns import typed
from minigrad.engine import Array
from minigrad.tabular import screening
from minigrad.tabular.categories import identity, spellings


def class_labels(
    column: pd.Series, positive: object = None, categorical: bool = False
) -> tuple[Array, list[str], list[str]]:
    """Each row's class (−1 where the cell is empty), the classes' names, and notes.

    The classes are in sorted order, but `positive` comes last. Unless the column is declared
    `categorical`, numbers must look like classes rather than like a measurement.
    """
    name, distinct = quote(column.name), column.nunique()
    if not distinct:
        raise ValueError(f"the target {name} is empty in every row: choose another --target")
    fix = "minigrad train tells classes apart, so group the values or choose another --target"
    what = f"different values in the target {name}"
    if distinct > 10 * limits.CLASSES:  # too many for merged spellings to make a difference
        limits.require_within(limits.CLASSES, distinct, what, fix)
    if not categorical and screening.is_numeric(numbers := typed(column, ".")):
        values = screening.numbers_in(numbers, f", or pass --categorical {name}")
        column = column.where(~np.isnan(values))
    y, classes, notes = spellings(column)
    limits.require_within(limits.CLASSES, len(classes), what, fix)
    counts = np.bincount(y + 1)[1:]
    start = f"{quote(classes[y[y >= 0][0]])} in row {column.index[np.argmax(y >= 0)]}"
    if len(classes) == 1:
        raise ValueError(
            f"the target {name} has a single class: it is {start} and in every other. "
            "Add rows of another class, or choose another --target"
        )
    if not categorical and len(classes) > max(10, counts.sum() / 3):
        raise ValueError(
            f"the target {name} has {len(classes)} different values in {counts.sum()} rows, such "
            f"as {start}: {fix}, or pass --categorical {name}"
        )
    for lone in np.flatnonzero(counts == 1)[:3]:
        row = column.index[np.argmax(y == lone)]
        notes.append(f"The class {quote(classes[lone])} is only in row {row}. Is it a slip?")
    if positive is not None and _place_of(positive, classes, name) == 0:
        y, classes = np.where(y < 0, y, 1 - y), classes[::-1]
    return y, classes, notes


def _place_of(positive: object, classes: list[str], name: str) -> int:
    if len(classes) > 2:
        raise ValueError(f"--positive is for two classes, and {name} has {len(classes)}")
    keys = list(map(identity, classes))
    if (wanted := identity(spell(positive))) in keys:
        return keys.index(wanted)
    raise ValueError(
        f"the target {name} has no class {quote(positive)}: --positive takes {listing(classes)}"
    )
