"""Finding the faulty line: the tape says which lines are right, and an edit shows which is not."""

from __future__ import annotations

import ast
import heapq
import re
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from minigrad.autodiff.tape import total
from minigrad.check.diagnosis.evidence import batch_size
from minigrad.check.lines.edits import Editor
from minigrad.check.lines.source import Edit
from minigrad.check.lines.suspects import Known, Suspect, is_same, suspects_in
from minigrad.check.lines.trials import Trials
from minigrad.check.lines.watching import Stopped, until
from minigrad.check.problem import Problem
from minigrad.check.running import traced
from minigrad.check.survey import Survey

_FOR_THE_LOSS = 0.3  # seconds, once the gradient's side has a fix
_ON_TAPE = 0.6  # what it is worth to an edit that it makes its line a true gradient
_GUESS = 2.5  # the cost of a line with no fix: above a fix to the loss, unless that cuts it down
_GRADIENT = re.compile(r"(^|[.\['\"])(d|g|err|res)|grad|delta|^$", re.IGNORECASE)
_FORWARD = re.compile(r"_?(sigmoid|softmax|relu|tanh)", re.IGNORECASE)


@dataclass(frozen=True)
class FaultyLine:
    """A line, with its `fix` if one was found. `right` names the intermediates that are right."""

    file: str
    line: int
    code: str
    fix: str | None = None
    kind: str = "unknown"
    says: str = ""
    is_in_loss: bool = False
    right: tuple[str, ...] = ()


class Lead(NamedTuple):
    """A line, and the edit that mends it, if any. The lower its `cost`, the likelier it is."""

    cost: float
    suspect: Suspect
    edit: Edit | None = None


def locate(
    survey: Survey,
    passes: Callable[[Problem], bool],
    seconds: float,
    search: Callable[[Trials, list[Suspect]], Search] | None = None,
) -> list[FaultyLine]:
    """The likeliest faulty line, and then one on the other side if that may be to blame."""
    with warnings.catch_warnings(action="ignore"), suppress(Stopped, SystemExit):
        trials = Trials(survey, passes, time.perf_counter() + seconds)
        statements, watcher = trials.watched()
        trees = {statement.source.tree for statement in statements}
        has_while = any(isinstance(x, ast.While) for tree in trees for x in ast.walk(tree))
        with traced(until(trials.deadline) if has_while else None):
            suspects = suspects_in(statements, watcher)
            return (search or Search)(trials, suspects).faults() if statements else []
    return []


class Search:
    """Weighs each suspect against the tape, and tries edits from the likeliest down.

    `right` has any other values that are known to be right.
    """

    def __init__(self, trials: Trials, suspects: list[Suspect], right: Sequence[Any] = ()) -> None:
        self.trials, self.suspects, self.wrong = trials, suspects, trials.wrong(trials.claims)
        factors = 1, batch_size(trials.survey) or 1  # many leave the mean's 1/m until the end
        self.gradients = Known((x for _, x in trials.truths), factors)
        self.flows = self.values = Known([])
        if trials.survey.exact:
            tape = trials.survey.tapes[trials.row].read_as("written")
            self.gradients = Known([*tape.gradients.values(), *right], factors)
            self.flows = Known((total([x]) for x in tape.contributions.values()), factors)
            self.values = Known(node.value for node in tape.gradients)
        has_backward = not all(suspect.is_forward for suspect in suspects)
        for suspect in suspects:
            trials.probe(suspect)
        loss_ends = max((i for i, x in enumerate(suspects) if x.moves_loss), default=0)
        for place, suspect in enumerate(suspects):
            suspect.doubt = 0.5 * (suspect.moved is None and place < loss_ends and not has_backward)
            is_right = suspect.computes and self.gradients.has(suspect.results)
            is_textbook = _FORWARD.fullmatch(suspect.statement.source.code.co_name)
            reaches_more = (suspect.moved or self.wrong) - self.wrong
            suspect.doubt += 0.45 * is_right + 0.3 * (not suspect.computes) + place / 1000
            is_part = not (is_right or suspect.moves_loss) and self._is_known(suspect.results[:1])
            suspect.doubt += 0.2 * (suspect.computes and is_part)
            suspect.doubt += suspect.is_forward and has_backward and not suspect.moves_loss
            suspect.doubt += 0.2 * bool(reaches_more) + 0.9 * bool(is_textbook)
            # A result that nothing reads may have been meant for another variable.
            suspect.doubt += bool(suspect.moved and self.wrong - suspect.moved)

    def faults(self) -> list[FaultyLine]:
        """Search the gradient's lines, and then the loss's."""
        own = [x for x in self.suspects if not x.moves_loss]
        if not (own and self.wrong) or all(x.is_forward and not x.moved for x in self.suspects):
            return []
        of_loss = [x for x in self.suspects if x.moves_loss and not x.moved]
        shared = [x for x in self.suspects if x.moves_loss and x.moved]
        found = self._best(own, {_simple: 0, Editor.additions: 1.5}, 0.8)
        if found:
            self.trials.deadline = min(self.trials.deadline, time.perf_counter() + _FOR_THE_LOSS)
        other = self._best(of_loss, {_of_the_loss: 0}, 1 if found else 0.3)
        if not found and not other and (other := self._best(shared, {_of_the_loss: 0}, 1)):
            other = other._replace(cost=other.cost + 1)
        found = found or self._first_unknown(own)
        if found and not other and found.edit and found.edit.kind == "extra":
            other = next((Lead(9, x) for x in of_loss[::-1] if x.computes), None)
        leads = sorted(filter(None, (found, other)), key=lambda lead: lead.cost)
        return [self._fault(lead) for lead in leads]

    def _is_known(self, results: list[Any]) -> bool:
        return any(known.has(results) for known in (self.gradients, self.flows, self.values))

    def _best(
        self, suspects: list[Suspect], proposers: dict[Any, float], share: float
    ) -> Lead | None:
        """The likeliest proposed edit that holds, within a `share` of the time that is left.

        `proposers` has each way to propose edits, with the cost at which it is first asked.
        """
        now = time.perf_counter()
        deadline, ties = now + share * (self.trials.deadline - now), count()
        # Each suspect is opened into its edits, each edit is weighed, and then it is tried.
        waiting: list[Any] = [
            (x.doubt + floor, next(ties), x, propose, False)
            for propose, floor in proposers.items()
            for x in suspects
        ]
        heapq.heapify(waiting)
        while waiting and time.perf_counter() < deadline:
            cost, _, suspect, edit, is_weighed = heapq.heappop(waiting)
            if callable(edit):
                for each in edit(suspect.editor):
                    least = each.cost + suspect.doubt - _ON_TAPE
                    heapq.heappush(waiting, (max(least, cost), next(ties), suspect, each, False))
            elif not is_weighed:
                if (more := self._against(suspect, edit)) is not None:
                    heapq.heappush(waiting, (cost + more, next(ties), suspect, edit, True))
            elif self.trials.holds(suspect, edit):
                return Lead(cost, suspect, edit)
        return None

    def _against(self, suspect: Suspect, edit: Edit) -> float | None:
        """What the edited line's own value says against a trial. None if it cannot help."""
        value, is_large = suspect.statement.value, edit.cost >= 2
        if not suspect.results or (edit.line, edit.start) < (value.lineno, value.col_offset):
            return _ON_TAPE / 2
        if not (results := suspect.results_after(edit)):
            return None
        mark = hash(tuple((np.shape(x), np.asarray(x).tobytes()) for x in results))
        is_old = mark in suspect.tried or all(map(is_same, results, suspect.results))
        # A few runs of a loop cannot tell all whole numbers apart.
        if is_old and not (
            isinstance(results[0], int | np.integer | np.bool_)
            and len(results) > 1
            and not is_large
        ):
            return None
        suspect.tried.add(mark)
        # In a loop, later runs inherit the fault, so judge by the first that the edit changes.
        changed = [
            new for new, old in zip(results, suspect.results, strict=True) if not is_same(new, old)
        ][:1]
        if (self.gradients.has(changed) or self.flows.has(changed)) and (
            suspect.computes or is_large
        ):
            return 0
        is_reshaped = np.shape(results[0]) != np.shape(suspect.results[0])
        return _ON_TAPE + 0.4 * is_large + 0.6 * bool(is_reshaped)

    def _first_unknown(self, own: list[Suspect]) -> Lead | None:
        """With no fix: the first line that reaches each wrong gradient and is not on the tape."""
        cleared: set[str] = set()
        unknown = []
        for x in own[::-1]:
            is_known = self._is_known(x.results)
            if (is_known and x.computes) or x.name in cleared:  # so are the lines that made it
                cleared |= x.reads - {x.name}
            elif (
                x.results
                and not (is_known or x.doubt > 1)
                and (x.moved is None or x.moved >= self.wrong)
            ):
                unknown.append(x)

        def doubts(x: Suspect) -> tuple[bool, ...]:
            return not x.computes, x.moved != self.wrong, not _GRADIENT.search(x.name)

        return Lead(_GUESS, min(unknown[::-1], key=doubts)) if unknown else None

    def _fault(self, lead: Lead) -> FaultyLine:
        _, suspect, edit = lead
        source, names = suspect.statement.source, [x.name for x in self.suspects]
        line = edit.line if edit else suspect.statement.value.lineno
        right = tuple(
            x.name
            for x in self.suspects[: self.suspects.index(suspect)]
            if names.count(x.name) == 1 and re.fullmatch(r"[\w.]+", x.name) and not x.moves_loss
            if len(x.scenes) == 1 and isinstance(x.statement.node, ast.Assign) and x.computes
            if self.gradients.has(x.results) and not suspect.moves_loss
        )
        fault = FaultyLine(
            source.file, line, source.line(line), is_in_loss=suspect.moves_loss, right=right
        )
        if edit is None:
            return fault
        return replace(fault, fix=source.line(line, edit), kind=edit.kind, says=edit.says)


def _simple(editor: Editor) -> Iterator[Edit]:
    return chain(editor.of_statement(), editor.changes(), editor.scalings(), editor.wrappings())


def _of_the_loss(editor: Editor) -> Iterator[Edit]:
    """Any loss can be scaled or cut down to fit a gradient, so such edits count for less."""
    for edit in chain(editor.changes(), editor.wrappings()):
        if "[1:]" in edit.text:  # the bias is left out of a penalty by custom
            yield edit._replace(cost=0.5)
        elif edit.cost < 1.5 and edit.text not in ("sign", "abs"):
            is_cut = (
                edit.kind in ("scale", "extra", "shape")
                or len(edit.text) < edit.stop - edit.start - 3
            )
            is_cut |= edit.kind == "rule" and len(edit.text) == 1
            yield edit._replace(cost=edit.cost + (0.15 if edit.kind == "sign" else 0.7) + is_cut)
