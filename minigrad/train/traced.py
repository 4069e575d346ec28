"""Taking a `Training`'s steps from a trace, and handing back to the engine when in doubt."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.compile.program import CannotCompile
from minigrad.engine import Array, Tensor
from minigrad.train.layout import Layout
from minigrad.train.training import Training

_PRODUCTS_AT_ONCE = 10**9


class TracedTraining(ABC):
    """Carries on a `Training` that has taken its first step eagerly.

    An epoch is a table of calls: the shuffle, two for each batch, and then the scoring.
    """

    steps_at_once: int  # about a tenth of a second's work, for the progress bar and Ctrl-C
    calls_an_epoch: int

    def __init__(self, training: Training) -> None:
        self.training, self.layout = training, Layout(training.optimizer)
        generators = [training.generator, *(module.rng for module in training.dropouts())]
        self.streams = [generator.bit_generator for generator in generators]

    @abstractmethod
    def drive(self, row: int, calls: int, log: Array) -> bool:
        """Make so many calls from the table's `row` on, and say whether their guards held.

        After each epoch, the layout's totals move to the next row of `log`.
        """

    def run(self) -> Iterator[None]:
        """Take the remaining steps, pausing now and then. Give up where a guard fails."""
        training = self.training
        stride = max(16, min(_PRODUCTS_AT_ONCE // training.products, self.steps_at_once))
        yield from self._pause()
        while stride and training.done < training.steps:
            to_go = training.steps - training.done
            if training.controls.are_set:  # they act between epochs
                to_go = training.batches - training.done % training.batches
            if self._advance(training.done + min(stride, to_go)):
                yield from self._pause()
            else:
                stride //= 2
        if training.done < training.steps:
            training.step()  # if the gradient is not finite, this raises the usual error
            raise CannotCompile(
                f"step {training.done} differs from the trace: it branches another way on a "
                "tensor's value, or its gradient needs the masked backward pass"
            )

    def _pause(self) -> Iterator[None]:
        is_watched = self.training.controls.callback is not None
        before = self._assumptions() if is_watched else []
        yield
        if is_watched and not self._holds(before):
            raise CannotCompile("the callback changed the model or the optimizer")

    def _assumptions(self) -> list[Any]:
        """The objects that a trace of minigrad's own code depends on, but for the rate."""
        model, optimizer = self.training.objective.model, self.training.optimizer
        members = [member for _, member in model.members()]
        nodes = [x.node for x in (*members, *optimizer.params) if isinstance(x, Tensor)]
        settings = [x for name, x in vars(optimizer).items() if name != "lr"]
        return [*members, *nodes, *settings, *(bundle.state for bundle in optimizer.bundles)]

    def _holds(self, before: list[Any]) -> bool:
        """Whether the trace is still right, after users' code has run."""
        return [*map(id, before)] == [*map(id, self._assumptions())]

    def _advance(self, until: int) -> bool:
        """Go on to step `until` or, if a guard fails on the way, change nothing."""
        training, length = self.training, self.calls_an_epoch
        first, last = self._call_number(training.done), self._call_number(until)
        log = np.empty((last // length - first // length, 2, 2))
        order, states = training.order.copy(), [stream.state for stream in self.streams]
        self.layout.rate[...] = getattr(training.optimizer, "lr", 0) if training.rate_varies else 0
        if not self.drive(first % length, last - first, log):
            training.order[...] = order
            for stream, state in zip(self.streams, states, strict=True):
                stream.state = state
            self.layout.load()
            return False
        self.layout.store()
        training.done = until
        for slot, (rows, history) in enumerate(training.scored):
            loss, accuracy = (log[:, slot] / len(rows.X)).T.tolist()
            history.loss += loss
            history.accuracy += accuracy if training.objective.kind else []
        return True

    def _call_number(self, step: int) -> int:
        epoch, batch = divmod(step, self.training.batches)
        return epoch * self.calls_an_epoch + (1 + 2 * batch if batch else 0)
