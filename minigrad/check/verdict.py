"""`gradcheck`: measure, explain what differs, and give one of three verdicts."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from minigrad.autodiff.transforms import positions_of
from minigrad.check.arguments import Function
from minigrad.check.comparison import PLAIN, SLIGHT, Comparison
from minigrad.check.diagnosis import diagnose
from minigrad.check.diagnosis.evidence import batch_size
from minigrad.check.forms import cached_problem, joint_problem
from minigrad.check.layers import layer_problem
from minigrad.check.lines import FaultyLine, locate
from minigrad.check.modules import module_problem
from minigrad.check.points import is_random, nearby_points
from minigrad.check.problem import Point, Problem
from minigrad.check.report import ArgumentReport, Element, Mistake, Report, Verdict
from minigrad.check.survey import Survey
from minigrad.engine import Op, Tensor
from minigrad.nn import Module

SECONDS = 6.5  # from the start of a check to the end of the search for a faulty line
_FOR_DIAGNOSIS = 2.0  # seconds for explaining gaps that fail with or without an explanation
_FEW_ROWS = 61  # a prime, so that it is unlikely to be the length of another axis
_FORGIVEN = SLIGHT / 10  # the largest unexplained gap at the given point that still passes

Finding: TypeAlias = tuple[Verdict, str]

_RANDOM = (
    "{} is random, or keeps state: the same arguments gave different results. Fix the seed or the "
    "dropout mask inside it, or call model.eval()."
)


@np.errstate(all="ignore")
def gradcheck(
    f: Any,
    *args: Any,
    grad: Function | None = None,
    backward: Function | None = None,
    argnums: int | Sequence[int] | None = None,
    loss: Function | None = None,
    nearby: int = 3,
) -> Report:
    """Check a hand-written gradient of `f(*args)`, and name its mistake and its faulty line.

    The gradient is `grad(*args)`; or `backward(dout, cache)`, where `f` gives `(out, cache)`; or
    the second of `f`'s results. `f` may also be an object with `forward` and `backward`.
    `argnums` says which arguments: the first by default, and for an `Op` all that have a rule.
    For a tuple, `grad` returns a tuple. An argument may nest arrays in dicts, lists and tuples.
    With no hand-written gradient, minigrad's own is checked against finite differences.
    `gradcheck(model, X, y)` checks every parameter, under `loss` or the one that suits the model.
    The gradient is also checked at `nearby` other points.
    """
    if nearby < 0:
        raise ValueError(f"nearby counts the extra points to check, and cannot be {nearby}")
    return check(_pose(f, args, grad, backward, argnums, loss), nearby, SECONDS)


@np.errstate(all="ignore")
def check(problem: Problem, nearby: int, seconds: float) -> Report:
    """The report on `problem`. The search for a faulty line may take so many `seconds`."""
    start = time.perf_counter()
    problem.prepare()
    if not np.isfinite(value := problem.value(problem.start)):
        return Report("inconclusive", f"f is not finite at the given point: it is {value}.")
    points = [problem.start, *nearby_points(problem, nearby)]
    if is_random(problem, points, repeats=2):
        return Report("inconclusive", _RANDOM.format("f"))
    survey = Survey(problem, points)
    if problem.grad and not _repeats(again := problem.claimed(points[-1]), survey.claims[-1]):
        return _unsteady(problem, [survey.claims[-1], again, problem.claimed(points[-1])])
    if problem.other_value is not None:
        values = f"{problem.other_value:.9g} on arrays and {value:.9g} on tensors"
        return Report("inconclusive", f"f gives {values}, so its graph is of another function.")
    is_plain = len(survey.tables) < len(problem.start) or any(
        table.gaps[0].max() > PLAIN for table in survey.tables.values()
    )
    report = None if is_plain else _judge(survey)
    # Two calls can draw the same small mask, so look harder before blaming the gradient.
    if not report and is_random(problem, points[-2:], repeats=16):
        return Report("inconclusive", _RANDOM.format("f"))
    faults = []
    if (report is None or report.verdict == "fail") and problem.grad and seconds:
        faults = _faulty_lines(survey, nearby, start + seconds)
    survey.effort = 0.3 if faults and faults[0].fix else 1
    return _with_faults(_judge(survey) if report is None else report, faults)


def _faulty_lines(survey: Survey, nearby: int, deadline: float) -> list[FaultyLine]:
    """Search a few rows of a large batch first: edits are cheap there, and most faults show."""
    problem, m = survey.problem, batch_size(survey)

    def passes(edited: Problem) -> bool:
        return bool(check(edited.with_data(problem.data), nearby, 0))  # on every row

    if m > 8 * _FEW_ROWS and (rows := problem.rows(m, np.arange(_FEW_ROWS) * m // _FEW_ROWS)):
        with suppress(Exception):  # the code may need all its rows
            few = Survey(problem.with_data(rows), survey.points)
            faults = locate(few, passes, (deadline - time.perf_counter()) / 2)
            if faults and faults[0].fix:
                return faults
    return locate(survey, passes, deadline - time.perf_counter())


def _pose(
    f: Any,
    args: Sequence[Any],
    grad: Function | None,
    backward: Function | None,
    argnums: Any,
    loss: Function | None,
) -> Problem:
    is_layer = hasattr(f, "forward") and hasattr(f, "backward") and not isinstance(f, Module)
    if is_layer or isinstance(f, Module):
        if grad is not None or backward is not None or argnums is not None:
            raise TypeError("grad= and argnums= go with a function: a module is checked whole")
        if isinstance(f, type):
            raise TypeError(f"{f.__name__} is a class: check an instance of it")
    if isinstance(f, Module):
        return module_problem(f, args, loss)
    if loss is not None:
        raise TypeError("loss= goes with a module: a function is its own loss")
    if is_layer:
        return layer_problem(f, args)
    for name, function in (("f", f), ("grad", grad), ("backward", backward)):
        if not callable(function) and (function is not None or name == "f"):
            raise TypeError(f"{name} must be a function, not {type(function).__name__}")
    positions = [] if argnums is None else positions_of(argnums, len(args))
    if len(set(positions)) < len(positions):
        raise ValueError(f"argnums names an argument twice: {argnums}")
    if backward is not None:
        if grad is not None:
            raise TypeError("give grad= or backward=, not both")
        return cached_problem(f, backward, args, argnums)
    is_op = isinstance(f, Op) and grad is None
    default = tuple(i for i, rule in enumerate(f.rules) if rule) if is_op else 0
    problem = Problem(f, args, positions or positions_of(default, len(args)), grad)
    if grad is None and isinstance(result := problem.on_arrays(), tuple) and len(result) > 1:
        return joint_problem(f, problem.args, argnums, result)
    return problem


def _repeats(again: Point, first: Point) -> bool:
    return all(
        a.shape == b.shape
        and np.allclose(
            a, b, rtol=1e-9, atol=1e-12 * np.abs(np.nan_to_num(b)).sum(), equal_nan=True
        )
        for a, b in zip(again, first, strict=True)
    )


def _unsteady(problem: Problem, calls: list[Point]) -> Report:
    """The report on a gradient that differed in three `calls` with the same arguments."""
    for name, (first, second, third) in zip(problem.names, zip(*calls, strict=True), strict=True):
        is_alike = first.shape == second.shape == third.shape and (second != first).any()
        if is_alike and np.allclose(third - second, second - first, 1e-6, 1e-12 * abs(third).max()):
            text = (
                f"Your gradient for {name} grows with each call: it is added to a stored array, "
                "which is never set back to zero."
            )
            mistake = Mistake("extra", name, text, f"the gradient for {name}")
            return Report("fail", f"The gradient for {name} grows with each call.", [], [mistake])
    return Report("inconclusive", _RANDOM.format("grad"))


def _with_faults(report: Report, faults: list[FaultyLine]) -> Report:
    """The report with its mistakes pinned to a line. One that is mended needs no "unknown"."""
    if not faults:
        return report
    fault, mistakes = faults[0], report.mistakes
    if fault.fix:
        mended = replace(mistakes[0], kind=fault.kind, explanation=fault.says)  # type: ignore[arg-type]
        mistakes = [x for x in mistakes if x.kind != "unknown"] or [mended]
    line = {"file": fault.file, "line": fault.line, "code": fault.code, "fix": fault.fix}
    return replace(report, mistakes=[replace(x, **line) for x in mistakes], _faults=faults)  # type: ignore[arg-type]


def _judge(survey: Survey) -> Report:
    deadline = time.thread_time() + _FOR_DIAGNOSIS  # so that a busy machine finds the same
    largest = max((table.sizes.max() for table in survey.tables.values()), default=0.0)
    arguments, reasons, explanations = [], [], []
    for index, name in enumerate(survey.problem.names):
        shape, table = survey.problem.start[index].shape, survey.tables.get(index)
        is_off = table is None or table.gaps.any()
        mistakes = diagnose(survey, index, deadline) if is_off else []
        if table is None:
            given = next(c.shape for c in survey.claims_for(index) if c.shape != shape)
            arguments.append(ArgumentReport(name, shape, "fail", f"the gradient has shape {given}"))
            reasons.append(f"The gradient for {name} has shape {given}, not {shape}.")
        else:
            verdict, reason = _weigh(table, name, {mistake.kind for mistake in mistakes}, largest)
            worst = _worst(survey, index) if verdict == "fail" else ()
            detail = _detail(table, survey.problem.start[index].size, verdict)
            arguments.append(ArgumentReport(name, shape, verdict, detail, worst))
            reasons.append(reason)
        if arguments[-1].verdict == "fail":
            explanations.append(mistakes)

    verdicts = [argument.verdict for argument in arguments]
    verdict = min(verdicts, key=("fail", "inconclusive", "pass").index)
    said = [r for r, v in zip(reasons, verdicts, strict=True) if r and v == verdict]
    if verdict == "pass":
        said.insert(0, _agreement(survey))
    root = Tensor.of(survey.tapes[0].root) if survey.tapes else None
    mistakes, notes = _likeliest_first(explanations), _notes(survey)
    return Report(verdict, " ".join(said[:3]), arguments, mistakes, notes, root, survey.curves)


def _weigh_gaps(table: Comparison, name: str, kinds: set[str], sharp: bool) -> Finding:
    """The verdict on an argument whose gradient differs. `kinds` are those of its explanations."""
    gaps, subject = table.gaps, f"The gradient for {name}"
    gap = gaps.max()
    # Near an optimum, a gap that is nothing beside the gradient elsewhere may be all of it here.
    swamps = ((gaps * table.sizes).max(axis=1) > 1e-3 * np.abs(table.reference).max(axis=1)).any()
    if kinds == {"unknown"}:
        # A wrong formula is wrong at the very close point too. One that ignores a guard is not.
        is_local = sharp and len(gaps) > 2 and gap < np.inf
        is_wrong = (gaps[[0, 2]].max() if is_local else gap) > SLIGHT
    else:
        # An epsilon left out would count as a rule taken at a slightly wrong value.
        is_wrong = gap > SLIGHT or swamps or bool(kinds - {"rule", "samples"})
    if is_wrong:
        what = "not finite" if gap == np.inf else "wrong"
        place = "" if gaps[0].any() else " at nearby points, though not at the given one"
        return "fail", f"{subject} is {what}{place}."
    if gaps[0].max() > _FORGIVEN or gap > SLIGHT or swamps:
        return "inconclusive", (
            f"{subject} is off by {gaps[0].max():.0e} of its size here, and by up to {gap:.0e} "
            "nearby. That is harmless only if it comes from a guard, such as a clip or an epsilon."
        )
    return "pass", f"{subject} is off by {gap:.0e}, too little to tell from a harmless epsilon."


def _weigh(table: Comparison, name: str, kinds: set[str], largest: float) -> Finding:
    """The verdict on one argument, with a sentence if there is anything to say."""
    resolved, remark = table.resolved(largest), ""
    if kinds:
        verdict, remark = _weigh_gaps(table, name, kinds, bool(resolved[:3].all()))
        if verdict != "pass":
            return verdict, remark
    if not np.isfinite(table.error[0]).all():
        return "inconclusive", f"The slope in {name} is not finite here, or cannot be measured."
    at_kink = table.kinked[0] & ~resolved[0]
    if not (resolved[0] | (at_kink & resolved.any(axis=0))).all():
        if at_kink.any():
            return "inconclusive", f"f has a kink in {name} here, so there is no one slope."
        return "inconclusive", (
            f"Rounding hides the slope in {name}: f is on a plateau here, or is computed too "
            "coarsely. Check at a less extreme point."
        )
    if at_kink.any():
        return "pass", f"f has a kink in {name} at the given point, so the others decided."
    return "pass", remark


def _detail(table: Comparison, size: int, verdict: Verdict) -> str:
    elements = len(table.elements)
    if elements < size:
        scope = f"{table.error[:, elements:].size} random directions"
        scope += f", {elements} sampled elements" if elements else ""
    elif verdict == "fail":
        scope = f"{table.gaps.any(axis=0).sum()} of {size} differ"
    else:
        scope = f"{size} of {size} {'agree' if verdict == 'pass' else 'compared'}"
    sharp = table.error < table.sizes
    relative = np.abs(table.claimed - table.reference)[sharp] / (sharp * table.sizes)[sharp]
    return f"{scope}; relative difference {relative.max():.1e}" if relative.size else scope


def _worst(survey: Survey, index: int) -> tuple[Element, ...]:
    """The elements that are furthest off, at the first point where any is."""
    table = survey.tables[index]
    gaps = table.gaps
    row = int(gaps.any(axis=1).argmax())
    off = np.where(gaps[row] > 0, np.abs(table.claimed[row] - table.reference[row]), 0)
    columns = np.argsort(-np.nan_to_num(off, nan=np.inf), kind="stable")[:3]
    values = table.claimed[row], table.reference[row], table.error[row]
    return tuple(
        Element(survey.label(index, k), row, *(float(v[k]) for v in values))
        for k in columns
        if gaps[row, k]
    )


def _likeliest_first(explanations: list[list[Mistake]]) -> list[Mistake]:
    """Each argument's best explanation, then the ties, and last the unexplained."""
    ranked = [(i, mistake) for each in explanations for i, mistake in enumerate(each)]
    # A wrong shape spoils other gradients too, so it is the one to mend first.
    ranked.sort(key=lambda pair: (pair[1].kind == "unknown", pair[0], pair[1].kind != "shape"))
    return [mistake for _, mistake in ranked]


def _agreement(survey: Survey) -> str:
    reference = "the exact one" if survey.exact else "finite differences"
    others = len(survey.points) - 1
    places = f"the given point and {others} nearby" if others else "the given point"
    return f"The gradient agrees with {reference} at {places}."


def _notes(survey: Survey) -> list[str]:
    notes = survey.problem.notes.copy()
    if survey.obstacle:
        notes.append(f"{survey.obstacle}, so finite differences alone were the reference.")
    if any(len(t.elements) < survey.problem.start[i].size for i, t in survey.tables.items()):
        notes.append("To save time, some arguments were checked along random directions.")
    return notes
