"""Mistakes that drop some of the batch's rows, or weigh them wrongly."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np

from minigrad.autodiff.passes import gradients, recorded_gradients
from minigrad.autodiff.tape import Edge
from minigrad.check.diagnosis.evidence import Evidence, batch_size, data_arrays
from minigrad.check.report import Mistake
from minigrad.engine import Array, Node, Tensor, Value

_PLACE = "in the sum over the rows"


def ends(evidence: Evidence) -> Iterator[Mistake]:
    """An off-by-one in a loop over the rows, or `=` for `+=` in it."""
    rows = np.arange(batch_size(evidence.survey))
    slices = {
        "leaves out the last row": rows[:-1],
        "leaves out the first row": rows[1:],
        "uses only the last row": rows[-1:],
        "uses only the first row": rows[:1],
    }
    yield from _on_slices(evidence, slices)


def other_slices(evidence: Evidence) -> Iterator[Mistake]:
    """With no graph to split by rows, try half of them, and each row of a small batch."""
    rows = np.arange(m := batch_size(evidence.survey))
    slices = {"uses only the first half": rows[: m // 2], "uses every other row": rows[::2]}
    slices |= {f"leaves out row {i}": np.delete(rows, i) for i in rows[1:-1] if m <= 32}
    if not evidence.tapes:
        yield from _on_slices(evidence, slices)


def _on_slices(evidence: Evidence, slices: dict[str, Array]) -> Iterator[Mistake]:
    """It is the gradient on some of the data. This reruns f, and needs no graph."""
    few, m = evidence.few, batch_size(evidence.survey)
    for text, kept in slices.items() if evidence.reading == "derived" else ():
        if not (batch := few.problem.rows(m, kept)):
            return
        gradient = few.with_data(batch)
        # With fewer rows a mean has another divisor, and a penalty may or may not share it.
        for penalty in ([], [few.values]):
            if few.multiple_of(gradient, *penalty) > 0 and few.fit(few.truth, *penalty) is None:
                yield few.mistake("samples", f"Your gradient for {few.name} {text} of {m}.", _PLACE)
                return


def weights(evidence: Evidence) -> Iterator[Mistake]:
    """Split the true gradient into each row's part, and fit weights to the parts."""
    few, m = evidence.few, batch_size(evidence.survey)
    exits = _sums_over_rows(few, m)
    if not exits or len(exits) > 8:
        return
    parts = cache(lambda row: _parts_by_row(few, row, exits, m))
    try:
        parts(few.rows[0])
    except (TypeError, ValueError, AttributeError):  # a user's rule that runs on arrays alone
        return
    for groups in _groupings(few, np.concatenate([parts(row) for row in few.rows]), m):
        masks = [groups == group for group in np.unique(groups)]
        columns = [lambda row, mask=mask: parts(row) @ mask for mask in masks]
        if few.telling > 2 * len(masks) - 2 and (numbers := few.fit(*columns)) is not None:
            text = f"Your gradient for {few.name} {_describe(1 + numbers @ masks)}."
            yield few.mistake("samples", text, _PLACE, few.node(exits[0]))
            return


def _sums_over_rows(evidence: Evidence, m: int) -> list[Edge]:
    """The edges where the batch's axis ends. A penalty on m weights has no data under it."""
    with_data: set[Node] = set()
    for edge in reversed(evidence.edges):
        constants = (x for x in edge.step.inputs if not x.tracked)
        if edge.parent in with_data or any(m in np.shape(x.value) for x in constants):
            with_data.add(evidence.node(edge))
    return [
        edge
        for edge in evidence.edges
        if edge.parent in with_data
        and m in edge.parent.value.shape
        and m not in edge.step.value.shape
    ]


def _parts_by_row(evidence: Evidence, row: int, exits: list[Edge], m: int) -> Array:
    """Each row's part of each element, at the cost of a pass an element and not a pass a row."""
    tape, places = evidence.tapes[row], {(edge.number, edge.position) for edge in exits}
    leaf, contributions = tape.leaves[evidence.index], []

    def keep(edge: Edge, g: Value) -> Value:
        contribution = edge.vjp(g)
        if (edge.number, edge.position) in places:
            contributions.append(
                (edge.parent, np.broadcast_to(contribution, edge.parent.value.shape))
            )
        return contribution

    tape.replayed(keep)
    parts = np.zeros((len(evidence.elements), m))
    for node, contribution in contributions:
        # The gradient is linear in the contribution, so its own gradient says what each row adds.
        seed = Tensor(contribution, requires_grad=True)
        gradient = recorded_gradients(node, seed)[leaf].node
        for part, element in zip(parts, evidence.elements, strict=True):
            unit = np.zeros(leaf.value.shape)
            unit.flat[element] = 1
            each = contribution * gradients(gradient, unit, seed.node.order).get(seed.node, 0)
            part += np.moveaxis(each, node.value.shape.index(m), 0).reshape(m, -1).sum(axis=1)
    return parts


def _groupings(evidence: Evidence, parts: Array, m: int) -> Iterator[Array]:
    """Ways to sort the rows into groups that share a weight, the simplest first."""
    rows = np.arange(m)
    scale = np.where(evidence.usable, 1 / evidence.allowed, 0)[evidence.rows]
    residual = np.nan_to_num((evidence.claimed - evidence.true)[evidence.rows] * scale).ravel()
    parts = parts * scale.reshape(-1, 1)
    yield rows == _likeliest(parts, parts.sum(axis=1), residual)
    yield rows <= _likeliest(parts.cumsum(axis=1)[:, :-1], parts.sum(axis=1), residual)
    yield rows % 2
    for labels in data_arrays(evidence.survey)[:8]:
        if labels.size == m and len(np.unique(labels)) <= 10:
            yield labels.ravel()
    if 2 * m <= evidence.telling:
        yield rows


def _likeliest(candidates: Array, total: Array, residual: Array) -> int:
    """The column of `candidates` that, with a multiple of `total`, comes closest to `residual`."""
    apart = candidates - np.outer(total, total @ candidates) / (total @ total)
    return int(np.nan_to_num(np.abs(residual @ apart) / np.linalg.norm(apart, axis=0)).argmax())


def _describe(weights: Array) -> str:
    m, weights = len(weights), np.where(np.abs(weights) < 1e-4, 0, weights)
    dropped = np.flatnonzero(weights == 0)
    if len(dropped) == 1:
        return f"leaves out row {dropped[0]} of {m}, counting from 0"
    if len(dropped):
        return f"leaves out {len(dropped)} of the {m} rows: {_listed(dropped)}"
    return f"weighs the {m} rows by {_listed(weights)}, where f weighs each by 1"


def _listed(numbers: Array) -> str:
    texts = [f"{number:.6g}" for number in numbers]
    return ", ".join(texts if len(texts) <= 8 else [*texts[:5], "...", *texts[-2:]])
