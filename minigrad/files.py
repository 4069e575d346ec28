"""Writing files safely."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A draft beside `path` to write to, which then takes its place in one step.

    A crash or Ctrl-C leaves the earlier file whole. The new one has the same permissions.
    """
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    draft = target.parent / f".minigrad-{os.urandom(8).hex()}.tmp"
    try:
        draft.touch()
        permissions = (target if target.is_file() else draft).stat().st_mode
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.chmod(permissions)
        draft.replace(target)
    except OSError as error:  # its own message would name the draft
        raise type(error)(f"cannot write {target}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> Path:
    """Write `content` (text as UTF-8), whole or not at all."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(path)


def spreadsheet_text(cell: str) -> str:
    """`cell`, with an apostrophe in front if a spreadsheet would run it as a formula."""
    is_formula = re.match(r"\s*[=+\-@].", cell, re.DOTALL)
    is_number = re.fullmatch(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", cell)
    return f"'{cell}" if is_formula and not is_number else cell
