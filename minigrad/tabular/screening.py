"""Telling numbers from categories, and stopping at a column that would mislead a model."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from minigrad.data.cells import (
    CURRENCIES,
    MISSING_AMONG_NUMBERS,
    Cell,
    count_of,
    key,
    listing,
    quote,
)
from minigrad.engine import Array
from minigrad.tabular.categories import TRUTHS

_FEW = 20  # more different values than this are measurements, rather than codes
_GLANCE = 1000  # rows that show whether a column is worth a closer look
_LARGEST = 1e100  # its square still fits a float64
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|row|key|no|nr|serial|unnamed: 0)\.?$|^id[\W_])|[a-z]I[dD]$"
)
_QUANTITY = re.compile(rf"[-+−(<>~{CURRENCIES} ]*[.,]?\d")


def screen(features: pd.DataFrame, declared: set[str]) -> tuple[set[str], list[str]]:
    """Of the columns not `declared`, those that hold categories; and notes. Identifiers raise."""
    categorical, notes, refused = set(), [], {}
    for name, column in features.items():
        if name in declared:
            continue
        try:
            if not is_numeric(column):
                _require_plain_categories(column)
                categorical.add(name)
            elif not _has_words(column) and features.shape[1] > 1:
                notes += _serial_number_notes(column)
        except ValueError as error:
            refused[name] = error
    if refused:
        first, *others = refused
        raise ValueError(f"{refused[first]}" + f". Look at {listing(others)} too" * bool(others))
    return categorical, notes


def numbers_in(column: pd.Series, fix: str = "") -> Array:
    """The column as floats. A word or an infinity raises, with its row and, last, this `fix`."""
    if _has_words(column):
        cells = list(column.cat.categories)
        if all(key(cell) in {*TRUTHS, "0", "1"} for cell in cells):
            cells = [TRUTHS.get(key(cell), cell) for cell in cells]
        is_stray = [isinstance(c, str) and c.casefold() not in MISSING_AMONG_NUMBERS for c in cells]
        if (strays := _by_cell(column, is_stray, False)).any():
            raise ValueError(
                f"{_first(column, strays)}, which is not a number: correct it, "
                f"or empty the cell{fix}"
            )
        values = _by_cell(column, [np.nan if isinstance(c, str) else c for c in cells], np.nan)
    else:
        values = column.to_numpy(np.float64)
    if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > _LARGEST:
        raise ValueError(
            f"{_first(column, np.abs(values) > _LARGEST)}, which is too large to compute with: "
            "correct it, or empty the cell"
        )
    return values


def is_numeric(column: pd.Series) -> bool:
    """Whether the column is meant to hold numbers, though it may have stray words."""
    if not _has_words(column):
        return True
    is_number = [isinstance(cell, float) for cell in column.cat.categories]
    most_cells = 2 * _by_cell(column, is_number, False).sum() > column.count()
    return bool(most_cells or sum(is_number) > max(_FEW, len(is_number) / 2))


def _require_plain_categories(column: pd.Series) -> None:
    """Refuse text that is an identifier, or is dates or amounts rather than categories."""
    distinct: list[Cell] = list(column.cat.categories)
    name, first = quote(column.name), _first_filled(column)
    amounts = [cell for cell in distinct if isinstance(cell, str) and _QUANTITY.match(cell)]
    if len(amounts) > max(_FEW, len(distinct) / 2):
        raise ValueError(
            f"{first}, and {len(amounts) - 1:,} other values like dates, codes or numbers with "
            f"units: write plain numbers in one unit, or pass --drop {name} or --categorical {name}"
        )
    is_unique = len(distinct) == len(column) >= _FEW / 2
    if is_unique or len(distinct) > max(_FEW, column.count() / 2):
        raise ValueError(
            f"{first}, and looks like an identifier: it has {len(distinct):,} different values in "
            f"{column.count():,} rows. Pass --drop {name}, or --categorical {name} to use it"
        )


def _serial_number_notes(column: pd.Series) -> list[str]:
    """Whole numbers, all different, are refused if they count the rows or are named like an ID.

    Otherwise they may as well be prices, and get only a note.
    """
    start = column.iloc[:_GLANCE]
    if len(column) < _FEW / 2 or (start != start.round()).any() or _share_distinct(start) < 0.8:
        return []
    name, is_unique = quote(column.name), len(column) >= _FEW and column.is_unique
    finding = f"{_first_filled(column)}, and looks like an identifier: each row has its own number"
    is_count = is_unique and column.max() - column.min() == len(column) - 1
    # Rows may have been entered twice since they were numbered.
    if is_count or (_ID_NAME.search(column.name) and _share_distinct(column) >= 0.8):
        raise ValueError(f"{finding}. Pass --drop {name}, or --numeric {name} to use it")
    return [f"The {finding}. If it is one, pass --drop {name}."] if is_unique else []


def _share_distinct(column: pd.Series) -> float:
    return float(column.nunique() / len(column))


def _has_words(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _by_cell(column: pd.Series, by_category: Sequence[Cell], empty: float) -> Array:
    codes: Array = column.cat.codes.to_numpy()
    return np.array([*by_category, empty])[codes]


def _cell_at(column: pd.Series, place: int) -> str:
    cell = quote(column.iloc[place])
    return f"column {quote(column.name)} holds {cell} in row {column.index[place]}"


def _first_filled(column: pd.Series) -> str:
    return _cell_at(column, column.notna().argmax())


def _first(column: pd.Series, chosen: Array) -> str:
    others = int(chosen.sum()) - 1
    more = f" (and the like in {count_of(others, 'more row')})" if others else ""
    return _cell_at(column, int(chosen.argmax())) + more
