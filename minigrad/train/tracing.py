"""Tracing a training step: the ordinary forward pass, rules and update, run on stand-in arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from minigrad.compile import lowering  # noqa: F401 - it teaches the tracer NumPy's functions
from minigrad.compile.program import CannotCompile, Place, Program
from minigrad.compile.tracer import Traced, TracedGenerator
from minigrad.engine import Array, Node, Tensor, Value, no_grad
from minigrad.engine.backward import backprop, chain_rule
from minigrad.nn.module import in_mode
from minigrad.ops.declare import ancestors, holding
from minigrad.optim.clipping import clip_factor
from minigrad.train.layout import Layout
from minigrad.train.rows import Rows
from minigrad.train.training import Training


class Call(NamedTuple):
    """One run of a program, on the rows from `start`."""

    program: Program
    start: int


@np.errstate(all="ignore")
def trace_epoch(training: Training, layout: Layout, for_loops: bool) -> list[Call]:
    """All the calls of an epoch after its shuffle: two for each batch, then the scoring."""
    size, count = training.batch_size, training.count
    update = Call(_update(Program("update", for_loops), training, layout), 0)
    gradients = {
        n: _gradients(Program("gradients", for_loops), training, layout, n)
        for n in (size, count % size)
        if n
    }
    calls = []
    for start in range(0, count, size):
        calls += [Call(gradients[min(size, count - start)], start), update]
    for slot, (rows, _) in enumerate(training.scored):
        scores: dict[int, Program] = {}
        is_free = for_loops and training.objective.is_built_in  # to choose other pieces
        for piece in training.objective.pieces(rows, _piece_size(len(rows.X)) if is_free else None):
            if (n := piece.stop - piece.start) not in scores:
                scores[n] = _scores(Program("scores", for_loops), training, layout, rows, n, slot)
            calls.append(Call(scores[n], piece.start))
    return calls


def _piece_size(count: int) -> int:
    """Few enough rows to stay in the cache and, where that is possible, none left over."""
    divisor = next((n for n in range(256, 47, -1) if count % n == 0), None)
    return divisor or (count if count <= 2048 else 256)


@contextmanager
def _standing_in(program: Program, training: Training, layout: Layout) -> Iterator[None]:
    """Swap the weights and the dropout generators for traced ones."""
    weights = {p: p.node.value for p in layout.slots}
    traced = {
        p: Traced.input(program, slot.name, weights[p], Place(slot.weights))
        for p, slot in layout.slots.items()
    }
    generators = {module: module.rng for module in training.dropouts()}
    for p, value in traced.items():
        p.rebind(value)
    for module, generator in generators.items():
        module.rng = TracedGenerator(program, generator)  # type: ignore[assignment]
    try:
        yield
        if any(p.node.value is not value for p, value in traced.items()):
            raise CannotCompile("the step sets a parameter itself")
    finally:
        for p, value in weights.items():
            p.rebind(value)
        for module, generator in generators.items():
            module.rng = generator


def _batch(program: Program, rows: Rows, size: int, order: Array | None = None) -> list[Tensor]:
    """`size` rows from the kernel's `start` on: as they lie, or as `order` lists them."""
    if order is not None:
        listed = Traced.input(program, "rows", order[:size], Place(array=order, slides=True))

    def chosen(name: str, table: Array) -> Traced:
        if order is None:
            return Traced.input(program, name, table[:size], Place(array=table, slides=True))
        whole = Traced.input(program, f"all_{name}", table[:size], Place(array=table))
        example = table[order[:size]]
        return Traced.made(program, "take", "", (whole.view,), example, listed.view.node).named(
            name
        )

    return [holding(chosen(name, x)).named(name) for name, x in rows._asdict().items()]


def _name(value: Value, name: str) -> None:
    if isinstance(value, Traced):
        value.named(name)


def _gradients(program: Program, training: Training, layout: Layout, size: int) -> Program:
    order = training.order if training.batches > 1 else None

    def name_and_apply(node: Node, g: Value) -> list[tuple[Node, Value]]:
        _name(g, f"d_{_title(node)}")
        return chain_rule(node, g)

    with _standing_in(program, training, layout):
        cost = training.objective.cost(*_batch(program, training.rows, size, order)).node
        for node in sorted(ancestors(cost), key=lambda node: node.order):
            _name(node.value, _title(node))
        seed = np.ones(cost.value.shape, cost.value.dtype)
        found = {node.tag: g for node, g in backprop(cost, seed, name_and_apply).items()}
    if {p for p in training.optimizer.params if p.node.tag in found} != layout.slots.keys():
        raise CannotCompile("the steps do not all use the same parameters")
    for p, slot in layout.slots.items():
        place = Traced.input(program, f"d_{slot.name}", p.node.value, Place(slot.gradients))
        place.write(found[p.node.tag])
    return program


def _title(node: Node) -> str:
    return (node.tag and node.tag.name) or (node.op.name if node.op else "leaf")


@contextmanager
def _rate_as_input(program: Program, training: Training, layout: Layout) -> Iterator[None]:
    """Let the kernel read the learning rate afresh, if it may change between epochs."""
    optimizer = training.optimizer
    if not (training.rate_varies and hasattr(optimizer, "lr")):
        yield
        return
    layout.rate[...] = rate = optimizer.lr
    traced: Any = Traced.input(program, "lr", layout.rate, Place(layout.offset(layout.rate)))
    traced.weak, optimizer.lr = True, traced
    try:
        yield
        if optimizer.lr is not traced:
            raise CannotCompile("the optimizer sets its own rate")
    finally:
        optimizer.lr = rate


def _update(program: Program, training: Training, layout: Layout) -> Program:
    def given(name: str, array: Array) -> Any:
        return Traced.input(program, name, array, Place(layout.offset(array)))

    gradients = [given("g", group.gradients) for group in layout.groups]
    if training.clip is not None:
        norm = np.sqrt(sum((g * g).sum().astype(float) for g in gradients))
        bool(np.isfinite(norm))  # a guard, for squares that overflow
        factor = clip_factor(norm, training.clip)
        unclipped, gradients = gradients, [g * factor.astype(g.dtype) for g in gradients]
        for g, clipped in zip(unclipped, gradients, strict=True):
            g.write(clipped)
    for group, g in zip(layout.groups, gradients, strict=True):
        w, counter = given("w", group.weights), given("step", group.step)
        counter.weak, state = True, {key: given(key, x) for key, x in group.state.items()}
        bool(np.isfinite(g).all())  # a guard: the eager step knows what to do about a NaN
        with _rate_as_input(program, training, layout):
            new_w, new_state = training.optimizer.update(w, g, dict(state), step := counter + 1)
        if new_state.keys() != state.keys():
            raise CannotCompile("the optimizer's state differs from step to step")
        for key, traced in state.items():
            traced.write(new_state[key])
        w.write(new_w)
        counter.write(step)
    return program


def _scores(
    program: Program, training: Training, layout: Layout, rows: Rows, size: int, slot: int
) -> Program:
    objective = training.objective
    with _standing_in(program, training, layout), no_grad(), in_mode(objective.model, False):
        scores = objective.scores(*_batch(program, rows, size))
    for i, (name, score) in enumerate(zip(("loss", "hits"), scores, strict=False)):
        array = layout.totals[slot, i, ...]
        total = Traced.input(program, name, array, Place(layout.offset(array)))
        total.write(total + score)
    return program
