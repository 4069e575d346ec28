"""Running the user's code with an edit: at one point first, and then through the whole check."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from minigrad.check.arguments import is_real
from minigrad.check.comparison import by_differences
from minigrad.check.lines.source import Edit, Source, Statement
from minigrad.check.lines.suspects import Suspect, is_same
from minigrad.check.lines.watching import FAILURES, Sealer, Stopped, Watcher, sealed
from minigrad.check.probes import sample
from minigrad.check.problem import Problem
from minigrad.check.running import traced
from minigrad.check.survey import Survey
from minigrad.engine import Array


class Trials:
    """`passes` is the whole check. Nothing is run after `deadline`."""

    def __init__(self, survey: Survey, passes: Callable[[Problem], bool], deadline: float) -> None:
        self.survey, self.problem = survey, survey.problem
        self.passes, self.deadline = passes, deadline
        self.row = min(1, len(survey.points) - 1)  # the given point is often special
        self.point, self.claims = survey.points[self.row], survey.claims[self.row]
        self.loss = self.problem.value(self.point)
        self.noise = np.random.get_state()  # noqa: NPY002

    def holds(self, suspect: Suspect, edit: Edit) -> bool:
        """Whether the whole check passes after `edit`."""
        return bool(self._guarded(lambda: self._holds(suspect, edit)))

    def _problem(self, suspect: Suspect, *edits: Edit) -> Problem:
        source = suspect.statement.source
        return sealed(self.problem, Sealer({source.code: source.compiled(*edits)}))

    def _guarded(self, run: Callable[[], Any]) -> Any:
        """The result of `run`, or None if the edit breaks the code."""
        np.random.set_state(self.noise)  # noqa: NPY002 - each run draws the same dropout mask
        with suppress(*FAILURES):
            return run()
        return None

    def watched(self) -> tuple[list[Statement], Watcher]:
        """The statements of a sealed copy, if that gives the same gradient, and what they saw."""
        copier, watcher = Sealer({}), Watcher(self.deadline)
        with suppress(Exception), traced(watcher):  # it may lean on something that a copy lacks
            problem = sealed(self.problem, copier)
            if all(map(is_same, problem.claimed(self.point), self.claims)):
                watcher.counts.clear()
                problem.output(self.point)
                sources = [x for x in map(Source, dict.fromkeys(copier.seen)) if x.tree]
                return [x for source in sources for x in source.statements()], watcher
        return [], watcher

    def probe(self, suspect: Suspect) -> None:
        """See what a change in its value reaches."""
        value = suspect.statement.value
        if time.perf_counter() > self.deadline:
            raise Stopped
        if suspect.results and is_real(suspect.results[0]):
            end, start = value.end_col_offset, value.col_offset
            edits = [
                Edit(value.end_lineno, end, end, ") * 1.37 + 0.0613)"),
                Edit(value.lineno, start, start, "(("),
            ]
            problem = self._guarded(lambda: self._problem(suspect, *edits))
            if claims := self._guarded(lambda: problem.claimed(self.point)):
                suspect.moved = {i for i, x in enumerate(claims) if not is_same(x, self.claims[i])}
                suspect.moves_loss = self._guarded(lambda: problem.value(self.point)) != self.loss

    @cached_property
    def truths(self) -> list[tuple[Any, Array]]:
        """For each argument, some of its elements and their true gradients."""
        found: list[tuple[Any, Array]] = []
        for i, x in enumerate(self.point):
            table = self.survey.tables.get(i)
            if table is not None and not table.gaps.any():
                found.append((slice(None), self.claims[i].ravel()))
                continue
            if table is None or not len(table.elements):
                points = self.survey.points[: self.row + 1]
                zeros = [np.zeros(x.shape)] * len(points)
                table = by_differences(self.problem, points, i, zeros, sample(x.size, 8), 0)
            found.append((table.elements, table.reference[self.row, : len(table.elements)]))
        return found

    def _gaps(self, claims: list[Array]) -> list[float]:
        scale = max(np.abs(truth).max() for _, truth in self.truths) or 1
        return [
            np.nan_to_num(np.abs(claim.ravel()[elements] - truth).max() / scale, nan=np.inf)
            if claim.shape == x.shape
            else np.inf
            for claim, x, (elements, truth) in zip(claims, self.point, self.truths, strict=True)
        ]

    @cached_property
    def _tolerance(self) -> float:
        return min(1e-5, max(self._gaps(self.claims)) / 20)

    def wrong(self, claims: list[Array]) -> set[int]:
        """Which of these gradients are wrong."""
        return {i for i, gap in enumerate(self._gaps(claims)) if gap > self._tolerance}

    def _holds(self, suspect: Suspect, edit: Edit) -> bool:
        problem = self._problem(suspect, edit)
        is_apart = suspect.moves_loss and not suspect.moved
        claims = self.claims if is_apart else problem.claimed(self.point)
        if suspect.moves_loss:
            if any(old.any() > new.any() for old, new in zip(self.claims, claims, strict=True)):
                return False  # a loss that is flat agrees with anything
            if any(claim.shape != x.shape for claim, x in zip(claims, self.point, strict=True)):
                return False
            slope = sum(map(np.vdot, claims, self._direction))
            if not abs(problem.slope(self.point, self._direction) - slope) < 1e-5 * abs(slope):
                return False
        elif self.wrong(claims) or not np.isclose(problem.value(self.point), self.loss, 1e-12, 0):
            return False
        return self.passes(self._problem(suspect, edit))

    @cached_property
    def _direction(self) -> list[Array]:
        rng = np.random.default_rng(6)
        return [rng.uniform(0.5, 1.5, x.shape) * rng.choice([-1, 1], x.shape) for x in self.point]
