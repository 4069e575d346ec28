"""The target column, as class numbers or as a measurement."""

import numpy as np
import pandas as pd

from minigrad.data import limits
from minigrad.data.cells import Mark, listing, quote, spell
from minigrad.data.columns import typed
from minigrad.engine import Array
from minigrad.tabular import screening
from minigrad.tabular.categories import identity, spellings

_MOST_GRADES = 10  # such as stars or digits
_MOST_CODES = 30  # such as the letters of an alphabet


def read_target(
    column: pd.Series, task: str | None, decimal: Mark, declared: bool = False
) -> tuple[Array, list[str], list[str]]:
    """Each row's class number or measurement (NaN if it has none), the sorted classes, and notes.

    A measurement has no classes. With no `task`, the values choose it. A column that is `declared`
    categorical may mix words with numbers, and have as many classes as rows.
    """
    name, numbers = quote(column.name), typed(column, decimal)[0]
    if not numbers.count():
        raise ValueError(f"the target {name} is empty in every row: choose another --target")
    if task == "regress" or (not declared and screening.is_numeric(numbers)):
        fix = "" if task == "regress" else f", or pass --categorical {name}"
        values = screening.numbers_in(numbers, fix)
        if task == "regress" or (task is None and _is_measurement(numbers)):
            if np.nanmin(values) == np.nanmax(values):
                raise ValueError(f"the target {name} never varies: choose another --target")
            return values, [], []
        column = column.where(~np.isnan(values))
    return _classes(column, declared or task == "classify")


def _is_measurement(numbers: pd.Series) -> bool:
    counts = numbers.value_counts(sort=False).loc[lambda count: count > 0]
    if len(counts) <= _MOST_GRADES:
        return bool(len(counts) > max(3, 0.7 * counts.sum()))
    # Codes count up from 0 or 1, and lack the thin tails of a measurement.
    steps = np.diff(np.sort(np.array(counts.index, float)))
    is_count = min(counts.index) in (0, 1) and (steps == 1).all() if len(steps) < _MOST_CODES else 0
    return not (is_count and counts.min() >= max(3, counts.mean() / 4))


def _classes(column: pd.Series, declared: bool) -> tuple[Array, list[str], list[str]]:
    name, distinct = quote(column.name), column.nunique()
    fix = "group the values, or write plain numbers for a regression"
    what = f"different values in the target {name}"
    if distinct > 10 * limits.CLASSES:  # too many for merged spellings to make a difference
        limits.require_within(limits.CLASSES, distinct, what, fix)
    y, classes, notes = spellings(column)
    limits.require_within(limits.CLASSES, len(classes), what, fix)
    counts = np.bincount(y + 1)[1:]
    start = f"{quote(classes[y[y >= 0][0]])} in row {column.index[np.argmax(y >= 0)]}"
    if len(classes) == 1:
        raise ValueError(
            f"the target {name} has a single class: it is {start} and in every other. "
            "Add rows of another class, or choose another --target"
        )
    if not declared and len(classes) > max(_MOST_GRADES, counts.sum() / 3):
        raise ValueError(
            f"the target {name} has {len(classes)} different values in {counts.sum()} rows, such "
            f"as {start}: {fix}, or pass --task classify"
        )
    if lone := [
        f"{quote(classes[c])} is only in row {column.index[np.argmax(y == c)]}"
        for c in np.flatnonzero(counts == 1)
    ]:
        notes.append(f"The class {', '.join(lone)}. Is that a slip?")
    return np.where(y < 0, np.nan, y), classes, notes


def place_of_class(label: object, classes: list[str], option: str) -> int:
    """Where the class that `option` names is among the `classes`."""
    keys = list(map(identity, classes))
    if (wanted := identity(spell(label))) not in keys:
        raise ValueError(
            f"the target has no class {quote(label)}: {option} takes {listing(classes)}"
        )
    return keys.index(wanted)
