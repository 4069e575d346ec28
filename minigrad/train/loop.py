"""The training loop."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from minigrad import nn, optim
from minigrad.engine import Operand
from minigrad.engine.recording import recording
from minigrad.nn.layers import require_sizes
from minigrad.nn.module import in_mode
from minigrad.train.history import History
from minigrad.train.objective import Loss, Objective
from minigrad.train.progress import ProgressBar
from minigrad.train.rows import Rows
from minigrad.train.training import Training

if TYPE_CHECKING:
    from minigrad.nn.layers import Seed

STEPS_THAT_REPAY_COMPILING = 40_000
STEPS_THAT_REPAY_REPLAYING = 300
PRODUCTS_THAT_HIDE_PYTHON = 2_000_000  # in a step; past this, a replay would only cost memory


@recording(True)
def fit(
    model: nn.Module,
    X: Operand,
    y: Operand,
    optimizer: optim.Optimizer | None = None,
    *,
    loss: Loss | None = None,
    epochs: int = 200,
    batch_size: int | None = 32,
    l2: float = 0.0,
    validation: tuple[Operand, Operand] | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    compile: bool | None = None,
) -> History:
    """Train `model` in place on the rows of `X` and `y`, and return the scores of each epoch.

    optimizer: Adam with its defaults, if None.
    loss: a function of `(model(X), y)`. If None, the cross-entropy that suits the model's last
        sigmoid or softmax.
    batch_size: rows a step, reshuffled each epoch by `rng`. None takes all rows at once.
    l2: adds l2 / (2m) · Σw² over the parameters not named `bias`, for m training rows.
    validation: `(X, y)`, scored after each epoch and never trained on.
    progress: whether to show a bar. If None, long runs in a terminal or a notebook do.
    compile: whether to run the steps as machine code. If None, long jobs on minigrad's own
        modules do, when Numba is installed.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"fit trains an instance of nn.Module, and got {model!r:.80}")
    require_sizes(epochs=epochs, batch_size=1 if batch_size is None else batch_size)
    if not 0 <= l2 < math.inf:
        raise ValueError(f"l2 must be a finite number, 0 or more, not {l2}")
    parameters = model.parameters()
    optimizer = optim.Adam(parameters) if optimizer is None else optimizer
    if not isinstance(optimizer, optim.Optimizer):
        raise TypeError(
            f"pass an optimizer such as optim.Adam(model.parameters()), not {optimizer!r}"
        )
    if set(optimizer.params).isdisjoint(parameters):
        raise ValueError("the optimizer holds none of this model's parameters, so it cannot learn")

    dtype = np.result_type(*(p.dtype for p in parameters))
    rows = Rows.checked(X, y, dtype)
    objective = Objective(model, loss, float(l2), rows)
    known = {p.node.tag for p in (*parameters, *optimizer.params)}
    for x in objective.used:
        if x.tracked and x.tag and x.tag.path is not None and x.tag not in known:
            raise ValueError(
                f"forward uses a parameter of shape {x.value.shape} that model.parameters() "
                "cannot find, so it would never be trained: keep it in an attribute of the model"
            )
    history = History()
    scored = [(rows, history)]
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise TypeError("validation is a pair of held-out features and targets: (X, y)")
        held_out = Rows.checked(*validation, dtype, "validation ")
        objective.evaluate(held_out)  # a fault in these rows shows now, before any weight moves
        history.validation = History()
        scored.append((held_out, history.validation))

    training = Training(
        objective, optimizer, scored, batch_size, epochs, np.random.default_rng(rng)
    )
    if compile and not _has_numba():
        raise ModuleNotFoundError(
            "compile=True needs a working Numba, which comes with minigrad's `fast` extra: "
            'run pip install ".[fast]" in its folder, or pip install numba scipy platformdirs'
        )
    with in_mode(model, training=True), ProgressBar(epochs, history, progress) as bar:
        for _ in _steps(training, history, compile):
            bar.show(training.done / training.batches)
    return history


def _steps(training: Training, history: History, compile: bool | None) -> Iterator[None]:
    """The steps, by the quickest way that is sure to give the eager result."""
    if compile is None and training.is_built_in():
        if repays_compiling(training.steps):
            return _compiled_steps(training, history)
        is_small = training.products < PRODUCTS_THAT_HIDE_PYTHON
        if training.steps >= STEPS_THAT_REPAY_REPLAYING and is_small:
            return _replayed_steps(training)
    return _compiled_steps(training, history) if compile else training.run()


def repays_compiling(steps: int) -> bool:
    """Whether a job of so many steps is worth compiling, and can be."""
    return steps >= STEPS_THAT_REPAY_COMPILING and _has_numba()


def _has_numba() -> bool:
    try:
        for package in ("numba", "scipy", "platformdirs"):
            import_module(package)
    except Exception:  # one that does not fit this NumPy or system is as good as none
        return False
    return True


def _replayed_steps(training: Training) -> Iterator[None]:
    from minigrad.compile.program import CannotCompile
    from minigrad.train.replayed import ReplayedTraining

    training.step()
    with suppress(CannotCompile):
        yield from ReplayedTraining(training).run()
    yield from training.run()


def _compiled_steps(training: Training, history: History) -> Iterator[None]:
    """Train by machine code as far as it is sure to be right, and by Python from there on."""
    from minigrad.compile.program import CannotCompile
    from minigrad.train.compiled import CompiledTraining

    training.step()  # shows which parameters move, and what state the optimizer keeps for them
    try:
        machine = CompiledTraining(training)
        yield from machine.run()
        history.compiled, history.source = True, machine.source
    except CannotCompile as reason:
        history.fallback = str(reason).splitlines()[0]
        print(f"minigrad: training eagerly, because {history.fallback}", file=sys.stderr)
        yield from training.run()
