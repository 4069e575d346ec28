"""A run of training, a step at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from minigrad import optim
from minigrad.engine import Array, Tensor, Value
from minigrad.ops.declare import ancestors
from minigrad.train.controls import Controls
from minigrad.train.history import History
from minigrad.train.objective import Objective
from minigrad.train.rows import Rows

_ELEMENTS_IN_A_SMALL_STEP = 20_000  # take about as long as the engine's own work in such a step


def learn(
    X: Value,
    y: Value,
    rows: Value,
    objective: Objective,
    optimizer: optim.Optimizer,
    clip: float | None,
) -> Tensor:
    """One step, on the chosen rows. It gives their cost."""
    optimizer.zero_grad()
    cost = objective.cost(*Rows(X, y).take(rows))
    cost.backward()
    if clip is not None:
        optim.clip_grad_norm(optimizer.params, clip)
    optimizer.step()
    return cost


class Training:
    """What is being trained, and how far it has got. `scored` starts with the training rows."""

    def __init__(
        self,
        objective: Objective,
        optimizer: optim.Optimizer,
        scored: list[tuple[Rows, History]],
        batch_size: int | None,
        epochs: int,
        generator: np.random.Generator,
        clip: float | None,
        controls: Controls,
    ) -> None:
        self.objective, self.optimizer, self.scored = objective, optimizer, scored
        self.rows, self.generator = scored[0][0], generator
        self.clip, self.controls = clip, controls
        self.count = len(self.rows.X)
        self.batch_size = int(min(batch_size or self.count, self.count))
        self.batches = -(-self.count // self.batch_size)
        self.steps, self.done = int(epochs) * self.batches, 0
        self.latest_cost: Tensor | None = None
        self.order: Array = np.arange(0)  # this epoch's shuffle; a single batch needs none
        self.operations, self.work = 0, 1.0  # in a step, once one is taken; a small one has 1

    def run(self) -> Iterator[None]:
        """Take the remaining steps, pausing after each."""
        while self.done < self.steps:
            self.step()
            yield

    def step(self) -> None:
        """Learn from the next batch. An epoch starts with a shuffle and ends with the scores."""
        start = self.done % self.batches * self.batch_size
        if start == 0 and self.batches > 1:
            self.order = self.generator.permutation(self.count)
        batch = self.order[start : start + self.batch_size] if self.batches > 1 else slice(None)
        cost = learn(*self.rows, batch, self.objective, self.optimizer, self.clip)
        # If a batch's whole graph were freed at once, the system would take its memory back, and
        # the next step would wait for every page again.
        self.latest_cost = cost if self.batches > 1 else None
        if not self.done:
            sizes = [node.value.size for node in ancestors(cost.node)]
            self.operations, self.work = len(sizes), max(sum(sizes) / _ELEMENTS_IN_A_SMALL_STEP, 1)
        self.done += 1
        if self.done % self.batches == 0:
            for rows, history in self.scored:
                history.record(*self.objective.evaluate(rows))
