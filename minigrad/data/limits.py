"""How large a table may be. Each limit is checked before the work that it bounds."""

import zipfile
from pathlib import Path
from typing import IO

FILE_BYTES = 2_000_000_000
UNZIPPED_BYTES = 200_000_000  # of a compressed file; as a workbook, that takes about a minute
COLUMNS = 2_000
CATEGORIES = 1_000  # in one column
CLASSES = 100
DEGREE = 20
POLYNOMIAL_TERMS = 2_000
INPUTS = 10_000  # to the model, after one-hot and polynomial terms
CELLS = 250_000_000  # rows × columns, and rows × inputs: 2 GB as float64
WEIGHTS = 10_000_000
HIDDEN_UNITS = 20_000  # each holds a number for every row that is being scored


def require_within(limit: int, count: int, what: str, fix: str) -> None:
    """Refuse a `count` of `what` that is past its `limit`, and say the `fix`."""
    if count > limit:
        raise ValueError(f"{count:,} {what} is past the limit of {limit:,}: {fix}")


def require_small_archive(file: Path | IO[bytes]) -> None:
    """Refuse a zip archive by the size that it declares, past which Python unzips nothing."""
    size = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
    require_within(UNZIPPED_BYTES, size, "bytes, unzipped,", "save it as plain CSV")
