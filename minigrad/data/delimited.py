"""Reading CSV and its relatives. pandas parses; the csv module finds the row that is at fault."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import IO, Any, TextIO

import charset_normalizer
import numpy as np
import pandas as pd

from minigrad.data import limits
from minigrad.data.cells import EXACT, MISSING, as_number, count_of, key, spell
from minigrad.data.columns import place_of
from minigrad.data.layout import SAMPLE_ROWS, Finder, Layout, Row, usual_length

_SEPARATORS = "\t;|,"  # the comma is last, because in a tie it is a decimal mark
# The first that fits is taken. A table has too little prose to rank encodings by how it reads.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_NA = sorted({typed for word in MISSING for typed in (word, word.upper())} | {"NaN"})
_LAYOUT_SAMPLE = 1 << 19  # bytes
# Older versions of pandas read 17 digits, leading zeros included, unless they are asked for all.
_READS_ALL_DIGITS = pd.read_csv(io.StringIO(f"x\n{0.5:030}"))["x"][0] == 0.5
_PRECISION: dict[str, Any] = {} if _READS_ALL_DIGITS else {"float_precision": "round_trip"}


def read_delimited(
    content: IO[bytes], find: Finder, encoding: str | None, labels: str | None, most: int | None
) -> tuple[pd.DataFrame, Layout]:
    """The cells below the header, indexed by row number, and the layout of the file."""
    codec = encoding or _encoding_of(content.read())
    try:
        file = io.TextIOWrapper(content, codec)
        lines = _rewound(file).readlines(_LAYOUT_SAMPLE)
        if any(line.lower().startswith("@attribute") for line in lines):
            raise ValueError("it is in Weka's ARFF format: save it as CSV")
        separator = _separator(lines)
        sample = islice(_split(lines, separator), SAMPLE_ROWS)
        rows: list[Row] = [list(map(spell, row)) for row in sample]
        layout = find(rows, "," if separator == ";" else ".")
        texts = _texts(rows[layout.skipped :], place_of(labels, layout.names), most)
        cells = _cells(file, separator, layout, dict.fromkeys(texts, object))
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not {codec} text ({error}): pass --encoding") from None
    except csv.Error as error:
        raise ValueError(f"{error}: look for a quotation mark that is never closed") from None
    if encoding is None and not codec.startswith("utf"):
        layout.notes.append(f"The text is read as {codec}. If names look wrong, pass --encoding.")
    return cells, layout


def _encoding_of(content: bytes) -> str:
    fitting = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=np.inf)
    if not fitting:
        raise ValueError("it is not Unicode or Western text: save it as CSV, or pass --encoding")
    return min((match.encoding for match in fitting), key=_ENCODINGS.index)


def _rewound(file: TextIO, skipped: int = 0, separator: str = ",") -> TextIO:
    file.seek(0)
    if file.read(1) != "\ufeff":
        file.seek(0)
    list(islice(_split(iter(file.readline, ""), separator), skipped))  # which lets it `tell`
    return file


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.expandtabs().strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(lines: list[str]) -> str:
    """The one that cuts most rows into the same number of cells. " " is any run of white space."""

    def agreement(separator: str) -> float:
        try:
            rows = list(filter(any, islice(_split(lines, separator), SAMPLE_ROWS)))
        except csv.Error:  # the wrong separator can make one endless cell
            return 0
        length = usual_length(cut := [row for row in rows if len(row) > 1])
        alike = sum(len(row) == length for row in cut)
        # Spaces are inside cells too, so they must cut every row alike.
        return 0 if separator == " " and alike < len(rows) else alike

    best = max(_SEPARATORS, key=agreement)  # a tab, if there is none
    return max([",", best, " "] if best == "\t" else [best], key=agreement)


def _texts(rows: list[Row], labels: int | None, most: int | None) -> Iterator[int]:
    """The columns to keep from pandas, which respells TRUE and 01, and rounds long codes."""
    for place, cells in enumerate(zip_longest(*rows, fillvalue="")):
        first = as_number(next((cell for cell in cells if key(cell) not in MISSING), 0.0))
        is_labels = place == labels and len(set(cells)) <= (most or len(cells))
        if is_labels or first is None or abs(first) >= EXACT:
            yield place


def _cells(file: TextIO, separator: str, layout: Layout, dtype: Any) -> pd.DataFrame:
    """The rows that are not empty. They are looked at one by one only if there is a doubt."""
    width, cells = len(layout.names), None
    with suppress(pd.errors.ParserError):  # the closer look finds the row
        wider = _parse(file, separator, layout, names=range(width + 1), dtype=dtype)
        # pandas takes the start of a long first row for an index, and pads a short row.
        if isinstance(wider.index, pd.RangeIndex) and wider.pop(width).isna().all():
            cells = wider
    if cells is None or cells[width - 1].isna().any() or _has_line_breaks(cells):
        is_filled = list(_checked_rows(file, separator, layout))
        if cells is None:
            only = {"names": range(width), "usecols": range(width), "index_col": False}
            cells = _parse(file, separator, layout, **only, dtype=dtype)
        if width > 1 and not all(is_filled):  # with one column, an empty row is an empty cell
            cells = cells[is_filled]
    cells.index += layout.skipped + 1
    return cells


def _has_line_breaks(cells: pd.DataFrame) -> bool:
    """A stray quotation mark makes one cell of several rows."""
    texts = (column.unique() for _, column in cells.items() if column.dtype.kind == "O")
    return any(re.search("[\r\n]", str(text)) for column in texts for text in column)


def _parse(file: TextIO, separator: str, layout: Layout, **columns: Any) -> pd.DataFrame:
    width = len(layout.names)
    # In a column of text, `tidy` decides whether NA is empty.
    empty = {place: [""] if place in columns["dtype"] else _NA for place in columns["names"]}
    rest: IO[Any] = _rewound(file, layout.skipped, separator)  # pandas' skiprows miscounts
    if file.encoding == "utf_8" and file.newlines in ("\n", "\r\n"):
        file.buffer.seek(file.tell())
        rest = file.buffer  # such bytes are parsed twice as fast as text
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells = pd.read_csv(
            rest,
            sep=r"\s+" if separator == " " else separator,
            decimal=layout.decimal,
            na_values=empty,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            nrows=limits.CELLS // width + 1,
            **columns | _PRECISION,
        )
    limits.require_within(limits.CELLS, len(cells) * width, "cells or more", "use fewer rows")
    return cells


def _checked_rows(file: TextIO, separator: str, layout: Layout) -> Iterator[bool]:
    """Whether each row has anything in it. A faulty row raises."""
    width, place = len(layout.names), layout.skipped
    padding = re.compile(rf'" +(?=[{separator.strip()}\n])')  # such a space is no fault
    lines = (padding.sub('"', line) for line in _rewound(file, layout.skipped, separator))
    try:
        for place, row in enumerate(_split(lines, separator, strict=True), layout.skipped + 1):
            is_filled = any(map(str.strip, row))
            if is_filled and (len(row) < width or any(map(str.strip, row[width:]))):
                raise ValueError(
                    f"row {place} has {count_of(len(row), 'cell')}, and the table has {width} "
                    "columns: delete it, add what is missing, or put quotation marks round a cell "
                    f"that holds {separator!r}"
                )
            yield is_filled
    except csv.Error as error:
        raise ValueError(f"row {place + 1} has a stray quotation mark ({error}): mend it") from None
