"""The training loop."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

import numpy as np

from minigrad import nn, optim
from minigrad.engine import Operand
from minigrad.engine.recording import recording
from minigrad.nn.layers import Seed, require_sizes
from minigrad.nn.losses import Loss
from minigrad.nn.module import in_mode
from minigrad.train.controls import Controls
from minigrad.train.history import History
from minigrad.train.interrupts import held_interrupts, in_notebook
from minigrad.train.objective import Objective
from minigrad.train.progress import ProgressBar
from minigrad.train.rows import Rows
from minigrad.train.training import Training

STEPS_THAT_REPAY_COMPILING = 40_000
STEPS_THAT_REPAY_REPLAYING = 300
_WORK_THAT_HIDES_PYTHON = 5  # in a step; past this, a replay would only cost memory
_SMALL_GRAPH = 12  # nodes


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
    patience: int | None = None,
    schedule: Callable[[int], float] | None = None,
    clip: float | None = None,
    class_weight: Literal["balanced"] | Mapping[int, float] | Operand | None = None,
    callback: Callable[[History], Any] | None = None,
    history: History | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    compile: bool | None = None,
) -> History:
    """Train `model` in place on the rows of `X` and `y`, and return the scores of each epoch.

    optimizer: Adam with its defaults, if None.
    loss: a function of `(model(X), y)`. If None, the cross-entropy that suits the model's last
        sigmoid or softmax.
    batch_size: rows a step, reshuffled each epoch by `rng`. None takes all rows at once.
    l2: adds l2 / (2m) · Σw² for m training rows. It leaves out `bias`, `bias_ih` and `bias_hh`.
    validation: `(X, y)`, scored after each epoch and never trained on.
    patience: stops after so many epochs with no better validation loss, and restores the best.
    schedule: a function of the epoch, counted from 0, whose result multiplies the rate.
    clip: the greatest length of a step's gradient, as in `optim.clip_grad_norm`.
    class_weight: "balanced", or each class's weight in the cross-entropy, in a list or a dict.
    callback: a function of the history, run after each epoch. If it returns True, training stops.
    history: that of an earlier run, which is continued in place.
    progress: whether to show a bar. If None, long runs in a terminal or a notebook do.
    compile: whether to run the steps as machine code. If None, jobs with enough work to repay
        it do, when Numba is installed.

    Ctrl-C stops it at a whole step. In a notebook it then returns the history so far.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"fit trains an instance of nn.Module, and got {model!r:.80}")
    require_sizes(epochs=epochs, batch_size=1 if batch_size is None else batch_size)
    if not 0 <= l2 < math.inf:
        raise ValueError(f"l2 must be a finite number, 0 or more, not {l2}")
    if clip is not None and not clip > 0:
        raise ValueError(f"clip must be a number above 0, not {clip}")
    if patience is not None and validation is None:
        raise ValueError("patience watches the loss on held-out rows: pass validation=(X, y)")
    history = History() if history is None else history
    if not isinstance(history, History):
        raise TypeError(f"history is what an earlier fit returned, not {history!r:.60}")
    if history.loss and (history.validation is None) != (validation is None):
        raise ValueError("to continue a history, pass validation= in both runs or in neither")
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
    objective = Objective(model, loss, float(l2), rows, class_weight)
    known = {p.node.tag for p in (*parameters, *optimizer.params)}
    for x in objective.used:
        if x.tracked and x.tag and x.tag.path is not None and x.tag not in known:
            raise ValueError(
                f"forward uses a parameter of shape {x.value.shape} that model.parameters() "
                "cannot find, so it would never be trained: keep it in an attribute of the model"
            )
    scored = [(rows, history)]
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise TypeError("validation is a pair of held-out features and targets: (X, y)")
        held_out = Rows.checked(*validation, dtype, "validation ")
        objective.evaluate(held_out)  # a fault in these rows shows now, before any weight moves
        history.validation = history.validation or History()
        scored.append((held_out, history.validation))

    controls = Controls(model, optimizer, history, patience, schedule, callback)
    generator = np.random.default_rng(rng)
    training = Training(objective, optimizer, scored, batch_size, epochs, generator, clip, controls)
    if compile and not _has_numba():
        raise ModuleNotFoundError(
            "compile=True needs a working Numba, which comes with minigrad's `fast` extra: "
            'run pip install ".[fast]" in its folder, or pip install numba scipy platformdirs'
        )
    history.compiled, history.source, history.fallback = False, None, None
    try:
        with in_mode(model, training=True), ProgressBar(epochs, history, progress) as bar:
            _run(training, _steps(training, history, compile), bar)
    except KeyboardInterrupt:
        if not in_notebook():
            raise
        print(f"Interrupted after {len(history.loss)} epochs.")
    return history


def _run(training: Training, steps: Iterator[None], bar: ProgressBar) -> None:
    """Take the steps. At each pause a whole step has been made, and it is safe to stop."""
    with held_interrupts() as release_interrupt, training.controls as controls:
        controls.start_epoch()
        seen = 0
        for _ in steps:
            bar.show(training.done / training.batches)
            is_between_epochs = training.done % training.batches == 0 and training.done > seen
            seen = training.done  # a change from one way of stepping to another may pause twice
            if is_between_epochs and (controls.end_epoch() or training.done == training.steps):
                break
            release_interrupt()
            if is_between_epochs:
                controls.start_epoch()
        controls.restore_best()


def _steps(training: Training, history: History, compile: bool | None) -> Iterator[None]:
    """The steps: from traces as far as they are sure to be right, and eagerly from there on."""
    training.step()  # shows which parameters move, what state the optimizer keeps, and the work
    # Machine code takes longer to make for a larger graph, and saves more where arrays are large.
    worth = training.steps * training.work / max(training.operations / _SMALL_GRAPH, 1)
    is_long = max(training.steps, worth) >= STEPS_THAT_REPAY_COMPILING
    for_loops = bool(compile) or (compile is None and is_long and _has_numba())
    is_small = training.work < _WORK_THAT_HIDES_PYTHON
    if for_loops or (compile is None and is_small and training.steps >= STEPS_THAT_REPAY_REPLAYING):
        from minigrad.standins.refusals import CannotTrace
        from minigrad.train.traced import TracedTraining

        try:
            traced = TracedTraining(training, for_loops)
            history.compiled, history.source = for_loops, traced.source or None
            yield from traced.run()
        except CannotTrace as reason:
            history.compiled, history.source = False, None
            history.fallback = str(reason) if for_loops else None
            if compile:
                print(f"minigrad: training eagerly, because {reason}", file=sys.stderr)
    yield  # for the eager step that came last
    yield from training.run()


def _has_numba() -> bool:
    from minigrad.compile.trace import has_numba

    return has_numba()
