"""Which network to train and how, with defaults that converge on standardised inputs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from minigrad import nn, optim
from minigrad.data import limits
from minigrad.engine import Array
from minigrad.nn.layers import Seed, require_sizes
from minigrad.train import History, fit
from minigrad.train.loop import repays_compiling

Network = nn.LogisticRegression | nn.MLP

# Each optimizer, with its first learning rate for logistic regression and for an MLP.
_OPTIMIZERS = {
    "adam": (optim.Adam, 0.1, 0.01),
    "adamw": (optim.AdamW, 0.1, 0.01),
    "rmsprop": (optim.RMSprop, 0.05, 0.005),
    "sgd": (optim.SGD, 1.0, 0.2),
}
# The rate falls in stages, so that the noise of the batches dies down and the weights settle.
_DECAY = (1, 0.3, 0.05, 0.005)
_STEPS = {"logistic": 2_000, "mlp": 10_000}


def build_network(sizes: Sequence[int], rng: Seed = None) -> Network:
    """The classifier with these sizes: inputs, any hidden layers, and classes."""
    inputs, *hidden, classes = sizes
    weights = sum(a * b for a, b in pairwise(sizes))
    limits.require_within(limits.WEIGHTS, weights, "weights", "use smaller hidden layers")
    if not hidden:
        return nn.LogisticRegression(inputs, classes)
    return nn.MLP([inputs, *hidden, 1 if classes == 2 else classes], rng=rng)


@dataclass(frozen=True)
class Recipe:
    """The settings of a run. Where one is None, it is chosen to suit the model and the rows.

    `hidden` lists an MLP's hidden sizes. A given `lr` is kept throughout; the chosen one falls.
    `l2` is λ in the penalty λ / (2m) · Σw².
    """

    model: str = "logistic"
    hidden: Sequence[int] | None = None
    optimizer: str = "adam"
    lr: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    l2: float = 1.0

    def __post_init__(self) -> None:
        for name, choices in (("model", _STEPS), ("optimizer", _OPTIMIZERS)):
            if (given := getattr(self, name)) not in choices:
                raise ValueError(f"the {name} is one of {', '.join(choices)}, not {given!r}")
        if self.hidden is not None:
            if self.model != "mlp":
                raise ValueError("hidden sizes are for the model 'mlp': choose it, or give none")
            if not np.iterable(self.hidden) or not len(self.hidden):
                raise ValueError(f"hidden lists layer sizes, such as [64], not {self.hidden!r}")
            for size in self.hidden:
                require_sizes(**{"a hidden size": size})
        sizes = {"epochs": self.epochs, "the batch size": self.batch_size}
        require_sizes(**{name: size for name, size in sizes.items() if size is not None})
        if self.lr is not None and not 0 < self.lr < math.inf:
            raise ValueError(f"the learning rate must be a finite number above 0, not {self.lr}")
        if not 0 <= self.l2 < math.inf:
            raise ValueError(f"l2 must be a finite number, 0 or more, not {self.l2}")

    def sizes(self, inputs: int, classes: int) -> list[int]:
        """The sizes for `build_network`."""
        usual = [128] if self.model == "mlp" else []
        return [inputs, *(usual if self.hidden is None else self.hidden), classes]

    def pace(self, rows: int) -> tuple[int, int]:
        """The epochs and the batch size for so many training rows."""
        # Equal batches, of about 256 rows where that gives an epoch from 8 to 700 steps.
        batches = min(max(rows // 256, 8), 700, math.ceil(rows / 16))
        batch_size = min(self.batch_size or math.ceil(rows / batches), rows)
        epochs = math.ceil(_STEPS[self.model] / math.ceil(rows / batch_size))
        most = 200 if self.batch_size is None else 2000
        return self.epochs or min(max(epochs, 3), most), batch_size

    def run(
        self,
        network: Network,
        X: Array,
        y: Array,
        validation: tuple[Array, Array] | None = None,
        rng: Seed = None,
    ) -> History:
        """Train `network` in place, and return the scores of each epoch."""
        kind, logistic_rate, mlp_rate = _OPTIMIZERS[self.optimizer]
        rate = self.lr or (mlp_rate if self.model == "mlp" else logistic_rate)
        optimizer = kind(network.parameters(), rate)
        epochs, batch_size = self.pace(len(X))
        generator = np.random.default_rng(rng)
        stages = 1 if self.lr else min(epochs, len(_DECAY))
        decay = [_DECAY[round(stage)] for stage in np.linspace(0, len(_DECAY) - 1, stages)]
        steps = epochs * math.ceil(len(X) / batch_size)  # fit itself sees only one stage's
        compile = repays_compiling(steps)
        history = History()
        for factor, stage in zip(decay, np.array_split(range(epochs), stages), strict=True):
            optimizer.lr = rate * factor
            with np.errstate(over="ignore", invalid="ignore"):  # a run that diverges raises instead
                fit(
                    network,
                    X,
                    y,
                    optimizer,
                    epochs=len(stage),
                    batch_size=batch_size,
                    l2=self.l2,
                    validation=validation,
                    rng=generator,
                    compile=compile or None,
                    history=history,
                )
            if len(history.loss) <= stage[-1]:  # `fit` was interrupted in a notebook
                raise KeyboardInterrupt
        if not math.isfinite(history.loss[-1]):
            raise FloatingPointError(f"the loss has grown to {history.loss[-1]}: lower the rate")
        return history


def class_probabilities(p: Array) -> Array:
    """A network's output with a column for each class, for two classes as for more."""
    return np.hstack([1 - p, p]) if p.shape[1] == 1 else p
