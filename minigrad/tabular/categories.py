"""Which cells are one category, however they are typed."""

import math
from collections import Counter

import numpy as np
import pandas as pd

from minigrad.data.cells import Cell, as_number, key, listing, quote, spell, unit

TRUTHS = {"false": 0.0, "true": 1.0}


def identity(cell: Cell) -> tuple[float, str]:
    """What 1 and "01", or "Yes" and "YES", have in common. By it, numbers sort before words."""
    value = as_number(spell(cell))
    if value is None or math.isinf(value):  # as a number, INF would equal the empty cell
        return math.inf, key(cell)
    return value, unit(cell)


def spellings(column: pd.Series) -> tuple[np.ndarray, list[str], list[str]]:
    """Each cell's place among the column's values (−1 if empty), those values, and any notes.

    Numbers come first, then words in order. Cells that differ only in how they are typed are one
    value, under their commonest spelling.
    """
    codes, distinct = pd.factorize(column)
    groups: dict[tuple[float, str], Counter[str]] = {}
    ranks = list(map(identity, distinct))
    for cell, rank, count in zip(distinct, ranks, np.bincount(codes + 1)[1:], strict=True):
        groups.setdefault(rank, Counter())[spell(cell)] += count
    places = {rank: place for place, rank in enumerate(sorted(groups))}
    forms = [[text for text, _ in groups[rank].most_common()] for rank in places]
    merged = [listing(texts) for texts in forms if len(texts) > 1]
    notes = [f"In {quote(column.name)}, {texts} count as one value." for texts in merged[:3]]
    return np.array([*map(places.get, ranks), -1], np.int32)[codes], [f[0] for f in forms], notes
