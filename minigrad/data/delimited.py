"""Reading CSV and its relatives, a piece at a time, so that the text is never in memory whole."""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import charset_normalizer
import numpy as np
import pandas as pd

from minigrad.data import limits
from minigrad.data.cells import MISSING, Mark, count_of, is_number, spell
from minigrad.data.columns import place_of
from minigrad.data.layout import SAMPLE_ROWS, Layout, Row, find_layout, usual_length

_SEPARATORS = "\t;|,"  # the comma is last, because in a tie it is a decimal mark
# The first that fits is taken. A table has too little prose to rank encodings by how it reads.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_NA = sorted({typed for word in MISSING for typed in (word, word.upper())} | {"NaN"})
_PIECE = 1 << 22  # characters
_SAMPLE = 1 << 19
_THREADS = min(4, os.cpu_count() or 1)


def read_delimited(
    path: Path, header: bool | None, decimal: Mark | None, encoding: str | None, labels: str | None
) -> tuple[pd.DataFrame, Layout]:
    """The cells below the header, indexed by row number, and the layout of the file."""
    codec = encoding or _encoding_of(path)
    try:
        with path.open(encoding=codec) as file:
            lines = _rewound(file).readlines(_SAMPLE)
            separator = max(_SEPARATORS, key=lambda mark: _agreement(lines, mark))
            rows: list[Row] = [
                [cell.strip() if cell.isascii() else spell(cell) for cell in row]
                for row in _first_rows(lines, separator)
            ]
            layout = find_layout(rows, header, decimal, "," if separator == ";" else ".")
            deque(islice(_split(_rewound(file), separator), layout.skipped), maxlen=0)
            # Left to itself, pandas would respell TRUE as True, and 01 as 1.
            first = rows[layout.skipped] if layout.skipped < len(rows) else []
            words = {i for i, cell in enumerate(first) if _is_word(str(cell))}
            parser = _Parser(separator, layout, {*words, place_of(labels, layout.names)})
            cells = parser.read(file)
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not {codec} text ({error}): pass --encoding") from None
    except csv.Error as error:
        raise ValueError(f"{error}: look for a quotation mark that is never closed") from None
    if encoding is None and not codec.startswith("utf"):
        layout.notes.append(f"The text is read as {codec}. If names look wrong, pass --encoding.")
    return cells, layout


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:  # plain ASCII says nothing, so the sample is what else there is
        blocks = iter(lambda: file.read(_SAMPLE) + file.readline(_SAMPLE), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
        sample += file.read(-len(sample) % 4 if b"\0" in sample else 0)  # whole UTF-16 characters
    fitting = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=np.inf)
    if not fitting:
        raise ValueError("it is not Unicode or Western text: save it as CSV, or pass --encoding")
    return min((match.encoding for match in fitting), key=_ENCODINGS.index)


def _rewound(file: TextIO) -> TextIO:
    file.seek(0)
    if file.read(1) != "\ufeff":
        file.seek(0)
    return file


def _split(lines: TextIO | list[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _first_rows(lines: list[str], separator: str) -> list[list[str]]:
    return list(islice(_split(lines, separator), SAMPLE_ROWS))


def _agreement(lines: list[str], separator: str) -> float:
    """How many rows `separator` cuts into the same number of cells."""
    lines = lines if separator in "".join(lines) else []
    try:
        rows = [row for row in _first_rows(lines, separator) if len(row) > 1]
    except csv.Error:  # the wrong separator can make one endless cell
        return 0
    length = usual_length(rows)
    return sum(len(row) == length for row in rows) or (separator == ",") / 2


def _is_word(text: str) -> bool:
    return text.casefold() not in MISSING and not is_number(text)


def _pieces(file: TextIO) -> Iterator[str]:
    """Runs of whole rows. A line break inside quotation marks does not end a row."""
    while text := file.read(_PIECE):
        parts = [text, file.readline()]
        quotes = sum(part.count('"') for part in parts if '"' in part)
        while quotes % 2 and len(parts) < SAMPLE_ROWS:
            parts.append(file.readline())
            quotes += parts[-1].count('"')
        yield "".join(parts)


class _BadRow(Exception):
    """Its arguments are the row's place in its piece, and what is wrong with it."""


@dataclass(frozen=True)
class _Parser:
    separator: str
    layout: Layout
    words: set[int | None]  # the columns to keep as text

    def read(self, file: TextIO) -> pd.DataFrame:
        frames, row = [], self.layout.skipped + 1
        try:
            for frame, count in self._parsed(file):
                if len(frame):  # an empty piece would have a say in the columns' types
                    frame.index += row  # in pandas 2, set_axis copies every column
                    frames.append(frame)
                row += count
                cells = row * len(self.layout.names)
                limits.require_within(limits.CELLS, cells, "cells", "use a sample of the rows")
        except _BadRow as bad:
            raise ValueError(f"row {row + bad.args[0]} {bad.args[1]}") from None
        return pd.concat(frames) if frames else pd.DataFrame()

    def _parsed(self, file: TextIO) -> Iterator[tuple[pd.DataFrame, int]]:
        # pandas lets go of the interpreter while it parses, so pieces run side by side.
        with ThreadPoolExecutor(_THREADS) as pool:
            running: deque[Future[tuple[pd.DataFrame, int]]] = deque()
            for text in _pieces(file):
                running.append(pool.submit(self._parse, text))
                if len(running) > _THREADS:
                    yield running.popleft().result()
            yield from (job.result() for job in running)

    def _parse(self, text: str) -> tuple[pd.DataFrame, int]:
        """The rows of a piece that are not empty, and the number of all its rows."""
        try:
            frame = self._with_pandas(text)
            if self._is_plainly_whole(frame, text):
                return frame.iloc[:, :-1], len(frame)
        except pd.errors.ParserError:
            pass  # the closer look below finds the row
        kept, count = self._checked_rows(text)
        regular = io.StringIO()
        csv.writer(regular, delimiter=self.separator).writerows(kept.values())
        return self._with_pandas(regular.getvalue()).iloc[:, :-1].set_axis(list(kept)), count

    def _with_pandas(self, text: str) -> pd.DataFrame:
        """The cells, and one more column. pandas pads short rows, and mistakes a long first row."""
        width = len(self.layout.names) + 1
        return pd.read_csv(
            io.BytesIO((self.separator.join(map(str, range(width))) + "\n" + text).encode()),
            sep=self.separator,
            decimal=self.layout.decimal,
            dtype={str(place): object for place in range(width) if place in self.words},
            na_values=_NA,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        ).set_axis(range(width), axis="columns")

    def _is_plainly_whole(self, frame: pd.DataFrame, text: str) -> bool:
        """Whether it is quick to see that no row is empty, short, long or run into the next."""
        last, beyond = frame.iloc[:, -2], frame.iloc[:, -1]
        if not isinstance(frame.index, pd.RangeIndex) or beyond.notna().any():
            return False
        if '"' in text and len(frame) != text.count("\n", 0, -1) + 1:
            return False
        if last.notna().all():
            return True
        separators = len(frame) * (len(self.layout.names) - 1)
        return bool(text.count(self.separator) == separators and np.all(frame.notna().any(axis=1)))

    def _checked_rows(self, text: str) -> tuple[dict[int, list[str]], int]:
        width, kept, place = len(self.layout.names), {}, -1
        snug = re.sub(rf'" +(?=[{self.separator}\n])', '"', text)  # such a space is no fault
        rows = _split(io.StringIO(snug), self.separator, strict=True)
        try:
            for place, row in enumerate(rows):
                if not any(map(str.strip, row)):
                    continue
                if len(row) < width or any(map(str.strip, row[width:])):
                    raise _BadRow(
                        place,
                        f"has {count_of(len(row), 'cell')}, and the table has {width} columns: "
                        f"delete it, add what is missing, or put quotation marks round a cell "
                        f"that holds {self.separator!r}",
                    )
                kept[place] = row[:width]
        except csv.Error as error:
            raise _BadRow(place + 1, f"has a stray quotation mark ({error}): mend it") from None
        return kept, place + 1
