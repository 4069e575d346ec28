"""The progress bar of a long run."""

from __future__ import annotations

import shutil
import sys
import time
from datetime import timedelta
from typing import Self

from minigrad.train.history import History
from minigrad.train.interrupts import in_notebook

_PATIENCE = 1.0  # seconds; a shorter run shows no bar
_REDRAW = 0.1
_WIDTH = 10


def _is_watched() -> bool:
    return in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


class ProgressBar:
    """One line that redraws itself. With `wanted` None, only a long, watched run gets it."""

    def __init__(self, epochs: int, history: History, wanted: bool | None) -> None:
        self.epochs, self.history = epochs, history
        self.earlier = len(history.loss)  # the epochs of the run that this continues
        self.started = time.monotonic()
        wait = 0.0 if wanted else _PATIENCE if wanted is None and _is_watched() else float("inf")
        self.due = self.started + wait
        self.line = ""

    def __enter__(self) -> Self:
        return self

    def show(self, epochs_done: float, end: str = "") -> None:
        """Move the bar, if it is time to."""
        if (now := time.monotonic()) < self.due:
            return
        self.due = now + _REDRAW
        # A notebook paints stderr red. It obeys "\r", where rich's bars would need ipywidgets.
        screen = sys.stdout if in_notebook() else sys.stderr
        room = None if in_notebook() else shutil.get_terminal_size().columns - 1
        self.line = self._text(epochs_done, now).ljust(len(self.line))[:room]
        print("\r" + self.line, end=end, file=screen, flush=True)

    def _text(self, done: float, now: float) -> str:
        share = done / self.epochs if self.epochs else 1.0
        left = timedelta(seconds=round((now - self.started) * (1 - share) / share)) if done else "?"
        bar = ("#" * int(_WIDTH * share)).ljust(_WIDTH)
        return f"|{bar}| epoch {int(done)}/{self.epochs} [{left} left] {self.history.latest()}"

    def __exit__(self, *exception: object) -> None:
        if self.line:
            self.due = 0
            self.show(len(self.history.loss) - self.earlier, end="\n")
