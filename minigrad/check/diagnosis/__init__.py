"""Explain a wrong gradient: propose mistakes, and keep those that reproduce it at every point."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

import numpy as np

from minigrad.check.comparison import PLAIN
from minigrad.check.diagnosis import factors, own, residuals, rows, rules, shapes
from minigrad.check.diagnosis.evidence import Evidence
from minigrad.check.report import Mistake
from minigrad.check.survey import Survey

Search = Callable[[Evidence], Iterator[Mistake]]

# The fewer numbers an explanation has to fit, the earlier it comes. The first round to find any
# is the last, and what it finds are ties.
_ROUNDS: list[list[Search]] = [
    [residuals.not_finite, residuals.one_triangle, factors.whole, shapes.rearranged],
    [shapes.broadcast_in_loss, shapes.other_axis],
    [rows.ends, factors.paths, rules.altered],
    [factors.terms],
    [factors.parts_by_data],
    [residuals.some_elements, residuals.penalty],
    [rows.weights, rows.other_slices],
    [shapes.broadcast_in_gradient],
    [rules.other_prediction],
    [rules.other_polynomial],
    [residuals.flat],
]
_TIES = 3


def diagnose(survey: Survey, index: int, deadline: float) -> list[Mistake]:
    """The explanations of one argument's wrong gradient, likeliest first.

    The search ends at `deadline`, unless the gap is so slight that the verdict may turn on it.
    """
    if index not in survey.tables:
        return [shapes.mismatch(survey, index)]
    survey.learn_names()
    evidence = Evidence(survey, index)
    if survey.problem.grad is None:
        return own.faults(evidence)
    readings = [evidence]
    if evidence.tapes and evidence.tapes[0].fuses:
        readings.append(Evidence(survey, index, reading="written"))
    is_plain = survey.tables[index].gaps[0].max() > PLAIN
    for searches in _ROUNDS:
        if is_plain and time.thread_time() > deadline:
            break
        for reading in readings:
            found = {m.explanation: m for search in searches for m in search(reading)}
            if found:
                return list(found.values())[:_TIES]
    name = evidence.name
    text = f"No single mistake reproduces your gradient for {name}: derive it one step at a time."
    if any(edge.op.name == "clip" and not edge.vjp(np.ones(1)).all() for edge in evidence.edges):
        text += " A clip in f is active here, and clipped values have no slope."
    if not evidence.tapes:
        text += " More mistakes can be named where f runs on tensors."
    return [evidence.mistake("unknown", text)]
