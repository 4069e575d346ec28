"""Running the steps of a `Training` as bare NumPy calls, which needs no compiler."""

from __future__ import annotations

import numpy as np

from minigrad.compile.backends.replay import Replay
from minigrad.engine import Array
from minigrad.train.traced import TracedTraining
from minigrad.train.tracing import trace_epoch
from minigrad.train.training import Training


class ReplayedTraining(TracedTraining):
    """The NumPy calls of an epoch, for minigrad's own modules."""

    steps_at_once = 2**11

    def __init__(self, training: Training) -> None:
        super().__init__(training)
        self.calls = trace_epoch(training, self.layout, for_loops=False)
        self.replays = {
            program: Replay(program, self.layout.memory) for program in dict(self.calls)
        }
        self.shuffles = training.batches > 1
        self.calls_an_epoch = self.shuffles + len(self.calls)

    @np.errstate(all="ignore")
    def drive(self, row: int, calls: int, log: Array) -> bool:
        """Make the calls, one after another."""
        training, totals = self.training, self.layout.totals
        for number in range(row, row + calls):
            epoch, place = divmod(number, self.calls_an_epoch)
            if place == 0 and self.shuffles:
                training.order[...] = training.generator.permutation(training.count)
                continue
            program, start = self.calls[place - self.shuffles]
            if not self.replays[program].run(start):
                return False
            if place == self.calls_an_epoch - 1:
                log[epoch], totals[...] = totals, 0
        return True
