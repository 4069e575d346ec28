"""What `fit` does between epochs: the schedule, early stopping and the callback."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Self

from minigrad import nn, optim
from minigrad.engine import Array
from minigrad.nn.layers import require_sizes
from minigrad.nn.module import in_mode
from minigrad.train.history import History


class Controls:
    """The scaled rate holds only during an epoch, so a callback saves or sets the plain one."""

    def __init__(
        self,
        model: nn.Module,
        optimizer: optim.Optimizer,
        history: History,
        patience: int | None,
        schedule: Callable[[int], float] | None,
        callback: Callable[[History], Any] | None,
    ) -> None:
        if patience is not None:
            require_sizes(patience=patience)
        if not (schedule is None or callable(schedule)):
            raise TypeError(
                f"schedule is a function, as lambda epoch: 0.9**epoch, not {schedule!r}"
            )
        if not (callback is None or callable(callback)):
            raise TypeError(f"callback is one function of the history, not {callback!r:.60}")
        self.model, self.optimizer, self.history = model, optimizer, history
        self.patience, self.schedule, self.callback = patience, schedule, callback
        self.are_set = any(x is not None for x in (patience, schedule, callback))
        self.plain_rate: float | None = None
        self.best: dict[str, Array] | None = None
        self.best_loss, self.waited = math.inf, 0

    def __enter__(self) -> Self:
        if self.history.loss:  # the run that this continues has set a mark
            self._has_stalled()
        return self

    def __exit__(self, *exception: object) -> None:
        self._restore_rate()

    def start_epoch(self) -> None:
        """Scale the rate."""
        if self.schedule is not None:
            factor = self.schedule(epoch := len(self.history.loss))
            if factor is None or not 0 <= factor < math.inf:
                raise ValueError(f"schedule({epoch}) must give a number, 0 or more, not {factor}")
            self.plain_rate = self.optimizer.lr
            self.optimizer.lr = self.plain_rate * float(factor)

    def end_epoch(self) -> bool:
        """Say whether to stop."""
        self._restore_rate()
        has_stalled = self._has_stalled()
        if self.callback is None:
            return has_stalled
        with in_mode(self.model, training=False):
            answer = self.callback(self.history)
        # Only a truth value stops it: a lambda may well hand on what a print or a plot returned.
        is_truth = isinstance(answer, bool) or getattr(answer, "dtype", None) == "bool"
        return has_stalled or (is_truth and bool(answer))

    def restore_best(self) -> None:
        """Give the model its weights and buffers from the best epoch, if `patience` is set."""
        if self.best is not None:
            self.model.load_state_dict(self.best)

    def _restore_rate(self) -> None:
        if self.plain_rate is not None:
            self.optimizer.lr, self.plain_rate = self.plain_rate, None

    def _has_stalled(self) -> bool:
        if self.patience is None or self.history.validation is None:
            return False
        self.waited += 1
        if (loss := self.history.validation.loss[-1]) < self.best_loss:
            self.best, self.best_loss, self.waited = self.model.state_dict(), loss, 0
        return self.waited >= self.patience
