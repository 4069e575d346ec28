"""Telling numbers from categories, and stopping at a column that would mislead a model."""

import re

import numpy as np
import pandas as pd

from minigrad.core import Array
from minigrad.data.cells import MISSING_AMONG_NUMBERS, Cell, count_of, quote

_FEW = 20  # more different values than this are measurements, rather than codes
_LARGEST = 1e100  # its square still fits a float64
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|index|row|uuid|unnamed: 0)$|^(?i:id)[\W_]|[a-z]I[dD]$")
_QUANTITY = re.compile(r"[-+−(<>~$€£¥ ]*[.,]?\d")


def numbers_in(column: pd.Series, fix: str = "") -> Array:
    """The column as floats. A word or an infinity raises, with its row and, last, this `fix`."""
    if _has_words(column):
        cells = list(column.cat.categories)
        is_stray = [isinstance(c, str) and c.casefold() not in MISSING_AMONG_NUMBERS for c in cells]
        if (strays := _where(column, is_stray)).any():
            raise ValueError(
                f"{_first(column, strays)}, which is not a number: correct it, "
                f"or empty the cell{fix}"
            )
        column = pd.to_numeric(column.astype(object), errors="coerce")
    values: Array = column.to_numpy(np.float64)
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
    most_cells = 2 * _where(column, is_number).sum() > column.count()
    return bool(most_cells or sum(is_number) > max(_FEW, len(is_number) / 2))


def require_plain_categories(column: pd.Series) -> None:
    """Refuse text that is an identifier, or is dates or amounts rather than categories."""
    distinct: list[Cell] = list(column.cat.categories)
    name, first = quote(column.name), _first(column, column.notna().to_numpy(), count=False)
    amounts = [cell for cell in distinct if isinstance(cell, str) and _QUANTITY.match(cell)]
    if len(amounts) > max(_FEW, len(distinct) / 2):
        raise ValueError(
            f"{first}, and {len(amounts) - 1:,} other values like dates, codes or numbers with "
            f"units: write plain numbers, or pass --drop {name} or --categorical {name}"
        )
    is_unique = len(distinct) == len(column) >= _FEW / 2
    if is_unique or len(distinct) > max(_FEW, column.count() / 2):
        raise ValueError(
            f"{first}, and looks like an identifier: it has {len(distinct):,} different values in "
            f"{column.count():,} rows. Pass --drop {name}, or --categorical {name} to use it"
        )


def require_not_a_serial_number(column: pd.Series) -> None:
    """Refuse whole numbers, all different, that count the rows or are named like an identifier."""
    values = column.to_numpy()
    if len(values) < _FEW / 2 or np.any(values[:_FEW] != values[:_FEW].round()):
        return
    is_named = bool(_ID_NAME.search(column.name))
    is_count = len(values) >= _FEW and np.ptp(values) == len(values) - 1
    # Rows may have been removed, or entered twice, since they were numbered.
    if (is_count and column.is_unique) or (is_named and column.nunique() > 0.8 * len(values)):
        name = quote(column.name)
        raise ValueError(
            f"{_first(column, column.notna().to_numpy(), count=False)}, and looks like an "
            f"identifier: each row has a whole number of its own. Pass --drop {name}, or "
            f"--numeric {name} if it is a measurement"
        )


def _has_words(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _where(column: pd.Series, of_category: list[bool]) -> Array:
    return np.array([*of_category, False])[column.cat.codes.to_numpy()]  # type: ignore[no-any-return]


def _first(column: pd.Series, chosen: Array, count: bool = True) -> str:
    place, others = int(chosen.argmax()), int(chosen.sum()) - 1
    more = f" (and the like in {count_of(others, 'more row')})" if count and others else ""
    cell = quote(column.iloc[place])
    return f"column {quote(column.name)} holds {cell} in row {column.index[place]}{more}"
