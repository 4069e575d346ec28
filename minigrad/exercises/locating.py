"""Naming the faulty line of a wrong answer, without giving away what mends it.

It runs beside the student's code, whose source `gradcheck`'s search reads and edits.
"""

import ast
import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from minigrad.check.arguments import is_number
from minigrad.check.lines import FaultyLine, locate
from minigrad.check.lines.search import Search
from minigrad.check.lines.source import Edit
from minigrad.check.lines.suspects import Known, Suspect, suspects_in
from minigrad.check.lines.trials import Trials
from minigrad.check.lines.watching import FAILURES
from minigrad.check.problem import Problem
from minigrad.check.survey import Survey
from minigrad.exercises.checks import Function, Gradient, Values
from minigrad.exercises.compare import Part

_LINES_SHOWN = 5

# The search's words on an edit hold the new text, so each kind is said again without it.
_NUDGES = {
    r"It has `([^`]+)` where.*": r"The slip is at `\1`.",
    r"It writes to `(.*?)`.*": r"The slip is at `\1`.",
    r"It needs `(axis|keepdims).*": "Look at the axis that it runs over, and the shape it leaves.",
    r"It needs the transpose.*": "An array in it is the wrong way round.",
    r"It lacks the (factor|term|stride).*": r"It lacks a \1.",
    r"It lacks a division.*": "It lacks a division.",
    r"It should not.*": "It has something that does not belong.",
    r".* has the wrong sign\.": "A sign is wrong.",
    r"(An index that comes twice counts once|A slice that ends at -0 is empty).*": r"\1.",
}


def faulty_line(
    check: Values,
    names: Mapping[str, Any],
    file: str | None,
    seconds: float,
    passed: Collection[str],
    given: Collection[str],
) -> tuple[str, str]:
    """Where the answer in `names` goes wrong, and what kind of slip it is. Either may be "".

    The functions that have `passed` are suspected last, and lines that were `given` never.
    """
    # Functions of minigrad's own are never edited, so the search keeps to the student's.
    answer = partial(Values.call, check, check.subject_in(names))
    faults: list[FaultyLine] = []
    with suppress(Exception), np.errstate(all="ignore"):  # the verdict stands without a line
        if (number := _first_wrong(check, answer)) is not None:
            search = partial(_Search, check, number, passed, given)
            faults = locate(
                _survey(check, number, answer), partial(_passes, check), seconds, search
            )
    lines = [*dict.fromkeys(f"line {fault.line}: {fault.code:.200}" for fault in faults)]
    lines[_LINES_SHOWN:] = ["a line after those"] * (len(lines) > _LINES_SHOWN)
    says = faults[0].says if faults else ""
    nudges = (m.expand(new) for old, new in _NUDGES.items() if (m := re.fullmatch(old, says)))
    return "look at " * bool(lines) + "\nor at ".join(lines), next(nudges, "")


class _Search(Search):
    """The one line that an edit mends, or else each line that could be at fault."""

    def __init__(
        self,
        check: Values,
        number: int,
        passed: Collection[str],
        given: Collection[str],
        trials: Trials,
        suspects: list[Suspect],
    ) -> None:
        survey = _survey(check, number, partial(Values.call, check, check.subject))
        solution = suspects_in(*Trials(survey, bool, math.inf).watched())
        values = [x for s in solution for x in (*s.results, *s.editor.values.values())]
        suspects = [x for x in suspects if _line(x).code not in given]
        super().__init__(trials, suspects, [*filter(is_number, values), *_tape(check, number)])
        same, self.open = set(map(_printed, solution)), []
        for x in suspects:
            # A line that passes a right value on, or stores it, may still be the wrong step.
            is_new = not Known(filter(is_number, x.scenes[0][1].values())).has(x.results[:1])
            is_name = isinstance(x.statement.value, ast.Name)
            is_right = not isinstance(x.statement.target, ast.Subscript) and (
                (is_new and self.gradients.has(x.results)) or (_printed(x) in same and not is_name)
            )
            is_several = isinstance(x.statement.value, ast.Tuple)
            works = x.computes or (x.name and (x.results or is_several))  # unlike a plain return
            if x.statement.source.code.co_name in passed:
                x.doubt += 1.5
            elif works and not is_right and (x.moved or set()) <= self.wrong:
                self.open.append(_line(x))
                x.doubt -= 0.4 * (not is_new)

    def _against(self, suspect: Suspect, edit: Edit) -> float | None:
        if suspect.results and isinstance(suspect.results[0], int):
            suspect.tried.clear()  # two sizes that are equal in this case may differ in the next
        return super()._against(suspect, edit)

    def faults(self) -> list[FaultyLine]:
        return [fault for fault in super().faults() if fault.fix] or self.open


def _line(x: Suspect) -> FaultyLine:
    source, line = x.statement.source, x.statement.value.lineno
    return FaultyLine(source.file, line, source.line(line))


def _first_wrong(check: Values, answer: Function) -> int | None:
    for number in range(len(check.cases)):
        if not all(part.agrees(check.tolerance) for part in _parts(check, number, answer)):
            return number
    return None


def _parts(check: Values, number: int, answer: Function) -> list[Part]:
    """The results on one case. Shapes that do not fit give NaN, as the cause may lie above."""
    expected = check.expected[number]
    try:
        return check.parts(answer(*deepcopy(check.cases[number])), expected)
    except (ValueError, IndexError):
        return [replace(x, got=x.got * np.nan) for x in check.parts(expected, expected)]


def _passes(check: Values, edited: Any) -> bool:
    return _first_wrong(check, edited.grad.args[-1]) is None


def _printed(x: Suspect) -> str:
    """A statement's values as text, by which sizes, slices and tuples can be compared too."""
    with suppress(*FAILURES):
        if values := x.evaluated():
            return re.sub(r" at 0x\w+", "", repr(values))
    return str(id(x))


def _tape(check: Values, number: int) -> list[Any]:
    """The gradient at each step of the loss, since a derivation may go by any of them."""
    if isinstance(check, Gradient):
        with suppress(Exception):  # the loss need not run on tensors
            problem = Problem(check.of, check.cases[number], check.positions, check.subject)
            return list(problem.trace(problem.start).read_as("written").gradients.values())
    return []


def _survey(check: Values, number: int, answer: Function) -> Survey:
    """The answer on one case, as a claimed gradient. Any result r is one: that of Σ t·r, for t."""
    right = [part.expected for part in check.parts(*[check.expected[number]] * 2)]
    ones, results = [np.ones(x.shape) for x in right], partial(_arrays, check, number, answer)
    problem = Problem(partial(_linear, right), ones, range(len(ones)), results)
    return Survey(problem, [problem.start])


def _linear(right: list[Any], *weights: Any) -> Any:
    return sum(np.sum(t * r) for t, r in zip(weights, right, strict=True))


def _arrays(check: Values, number: int, answer: Function, *weights: Any) -> tuple[Any, ...]:
    return tuple(part.got for part in _parts(check, number, answer))
