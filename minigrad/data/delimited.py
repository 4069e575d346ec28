"""Reading CSV and its relatives. pandas parses; the csv module finds the row that is at fault."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

import charset_normalizer
import numpy as np
import pandas as pd

from minigrad.data import limits
from minigrad.data.cells import MISSING, count_of, spell
from minigrad.data.layout import SAMPLE_ROWS, Layout, Options, Row, find_layout, usual_length

_SEPARATORS = "\t;|,"  # the comma is last, because in a tie it is a decimal mark
# The first that fits is taken. A table has too little prose to rank encodings by how it reads.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_NA = sorted({typed for word in MISSING for typed in (word, word.upper())} | {"NaN"})
_ENCODING_SAMPLE, _LAYOUT_SAMPLE = 1 << 24, 1 << 19  # bytes
_CHUNK = 250_000  # cells
# Older versions of pandas read 17 digits, leading zeros included, unless they are asked for all.
_READS_ALL_DIGITS = pd.read_csv(io.StringIO(f"x\n{0.5:030}"))["x"][0] == 0.5
_PRECISION: dict[str, Any] = {} if _READS_ALL_DIGITS else {"float_precision": "round_trip"}


def read_delimited(
    content: IO[bytes], options: Options, encoding: str | None
) -> tuple[pd.DataFrame, Layout]:
    """The cells below the header, indexed by row number, and the layout of the file."""
    codec = encoding or _encoding_of(content.read(_ENCODING_SAMPLE))
    try:
        file = io.TextIOWrapper(content, codec)
        lines = _rewound(file).readlines(_LAYOUT_SAMPLE)
        if any(line.lower().startswith("@attribute") for line in lines):
            raise ValueError("it is in Weka's ARFF format: save it as CSV")
        separator = _separator(lines)
        rows: list[Row] = [list(map(spell, row)) for row in _first_rows(lines, separator)]
        layout = find_layout(rows, options, "," if separator == ";" else ".")
        cells = _cells(file, separator, layout, max(map(len, rows[layout.skipped :]), default=0))
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not {codec} text ({error}): pass --encoding") from None
    except csv.Error as error:
        raise ValueError(f"{error}: look for a quotation mark that is never closed") from None
    if encoding is None and not codec.startswith("utf"):
        layout.notes.append(f"The text is read as {codec}. If names look wrong, pass --encoding.")
    return cells, layout


def _encoding_of(start: bytes) -> str:
    sample = start if len(start) < _ENCODING_SAMPLE else start.rpartition(b"\n")[0]
    fitting = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=np.inf)
    if not fitting:
        raise ValueError("it is not Unicode or Western text: save it as CSV, or pass --encoding")
    return min((match.encoding for match in fitting), key=_ENCODINGS.index)


def _rewound(file: IO[str], skipped: int = 0, separator: str = ",") -> IO[str]:
    file.seek(0)
    if file.read(1) != "\ufeff":
        file.seek(0)
    list(islice(_split(file, separator), skipped))
    return file


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.expandtabs().strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _first_rows(lines: list[str], separator: str) -> list[list[str]]:
    return list(islice(_split(lines, separator), SAMPLE_ROWS))


def _separator(lines: list[str]) -> str:
    """The one that cuts most rows into the same number of cells. " " is any run of white space."""

    def agreement(separator: str) -> float:
        try:
            rows = [row for row in _first_rows(lines, separator) if any(row)]
        except csv.Error:  # the wrong separator can make one endless cell
            return 0
        length = usual_length(cut := [row for row in rows if len(row) > 1])
        alike = sum(len(row) == length for row in cut)
        # Spaces are inside cells too, so they must cut every row alike.
        return 0 if separator == " " and alike < len(rows) else alike

    best = max(_SEPARATORS, key=agreement)  # a tab, if there is none
    return max([",", best, " "] if best == "\t" else [best], key=agreement)


def _cells(file: IO[str], separator: str, layout: Layout, longest: int) -> pd.DataFrame:
    """The rows that are not empty. They are looked at one by one only if there is a doubt."""
    width, cells = len(layout.names), None
    try:
        cells = _parse(file, separator, layout, max(longest, width + 1))
        # pandas pads a short row, and a stray quotation mark runs rows together.
        texts = (str(x) for _, c in cells.items() if c.dtype.kind == "O" for x in c.unique())
        if cells[width - 1].notna().all() and not any("\n" in text for text in texts):
            return cells
    except pd.errors.ParserError:
        pass  # the closer look finds the row
    is_filled, longest = _check_rows(file, separator, layout)
    cells = _parse(file, separator, layout, longest, True) if cells is None else cells
    return cells if width == 1 or all(is_filled) else cells[is_filled]


def _parse(
    file: IO[str], separator: str, layout: Layout, longest: int, checked: bool = False
) -> pd.DataFrame:
    width, rows, parts = len(layout.names), 0, []
    for chunk in pd.read_csv(
        _rewound(file, layout.skipped, separator),
        sep=r"\s+" if separator == " " else separator,
        names=range(longest),
        decimal=layout.decimal,
        dtype=dict.fromkeys(layout.texts, object),
        na_values=_NA,
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        chunksize=max(_CHUNK // longest, SAMPLE_ROWS),
        **_PRECISION,
    ):
        rows += len(chunk)
        limits.require_within(limits.CELLS, rows * width, "cells", "use a sample of the rows")
        if not checked and chunk.iloc[:, width:].notna().any(axis=None):
            raise pd.errors.ParserError
        parts.append(chunk.iloc[:, :width])
    cells = pd.concat(parts)
    cells.index += layout.skipped + 1
    return cells


def _check_rows(file: IO[str], separator: str, layout: Layout) -> tuple[list[bool], int]:
    """Whether each row has anything in it, and the most cells in a row. A faulty row raises."""
    width = longest = len(layout.names)
    is_filled: list[bool] = []
    padding = re.compile(rf'" +(?=[{separator.strip()}\n])')  # such a space is no fault
    lines = (padding.sub('"', line) for line in _rewound(file, layout.skipped, separator))
    try:
        for row in _split(lines, separator, strict=True):
            filled, longest = any(map(str.strip, row)), max(longest, len(row))
            if filled and (len(row) < width or any(map(str.strip, row[width:]))):
                raise ValueError(
                    f"row {layout.skipped + len(is_filled) + 1} has {count_of(len(row), 'cell')}, "
                    f"and the table has {width} columns: delete it, add what is missing, or put "
                    f"quotation marks round a cell that holds {separator!r}"
                )
            is_filled.append(filled)
    except csv.Error as error:
        place = layout.skipped + len(is_filled) + 1
        raise ValueError(f"row {place} has a stray quotation mark ({error}): mend it") from None
    limits.require_within(limits.COLUMNS, longest, "columns", "keep fewer")
    return is_filled, longest
