"""A run of training, a step at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from minigrad import nn, optim
from minigrad.engine import Array, Tensor
from minigrad.nn.contents import is_unaltered
from minigrad.train.controls import Controls
from minigrad.train.history import History
from minigrad.train.objective import Objective
from minigrad.train.rows import Rows

_BUILT_IN_STEP = [optim.Optimizer.step, optim.Optimizer.zero_grad]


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
        self.rate_varies = controls.schedule is not None or controls.callback is not None
        self.count = len(self.rows.X)
        self.batch_size = int(min(batch_size or self.count, self.count))
        self.batches = -(-self.count // self.batch_size)
        self.steps, self.done = int(epochs) * self.batches, 0
        weights = sum(p.size for p in objective.model.parameters())
        self.products = self.batch_size * weights  # a measure of one step's arithmetic
        self.latest_cost: Tensor | None = None
        self.order: Array = np.arange(0)  # this epoch's shuffle; a single batch needs none

    def is_built_in(self) -> bool:
        """Whether all the code that a step runs is minigrad's own."""
        return self.objective.is_built_in and is_unaltered(self.optimizer)

    def has_built_in_step(self) -> bool:
        """Whether the optimizer does no more in a step than apply its `update`."""
        methods = self.optimizer.step, self.optimizer.zero_grad
        return [getattr(method, "__func__", None) for method in methods] == _BUILT_IN_STEP

    def dropouts(self) -> list[nn.Dropout]:
        """The layers whose noise a trace can draw."""
        modules = [m for _, m in self.objective.model.named_modules() if type(m) is nn.Dropout]
        return [module for module in modules if type(module.rng) is np.random.Generator]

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
        self.optimizer.zero_grad()
        cost = self.objective.cost(*self.rows.take(batch))
        # If a batch's whole graph were freed at once, the system would take its memory back, and
        # the next step would wait for every page again.
        self.latest_cost = cost if self.batches > 1 else None
        cost.backward()
        if self.clip is not None:
            optim.clip_grad_norm(self.optimizer.params, self.clip)
        self.optimizer.step()
        self.done += 1
        if self.done % self.batches == 0:
            for rows, history in self.scored:
                history.record(*self.objective.evaluate(rows))
