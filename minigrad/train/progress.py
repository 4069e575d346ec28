"""The progress bar of a long run."""

from __future__ import annotations

import sys
import time
from typing import Any, Self

from minigrad.train.history import History
from minigrad.train.interrupts import in_notebook

_PATIENCE = 1.0  # seconds; a shorter run shows no bar, and does not pay for importing one
_REDRAW = 0.1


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
        self.bar: Any = None

    def __enter__(self) -> Self:
        return self

    def show(self, epochs_done: float) -> None:
        """Move the bar, if it is time to."""
        if (now := time.monotonic()) < self.due:
            return
        self.due = now + _REDRAW
        if self.bar is None:
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| epoch {n:.0f}/{total} [{remaining} left{postfix}]"
            screen = sys.stdout if in_notebook() else sys.stderr  # a notebook paints stderr red
            self.bar = tqdm(total=self.epochs, initial=epochs_done, bar_format=layout, file=screen)
        self.bar.n = epochs_done
        self.bar.set_postfix_str(self.history.latest())

    def __exit__(self, *exception: object) -> None:
        if self.bar is not None:
            self.due = 0
            self.show(len(self.history.loss) - self.earlier)
            self.bar.close()
