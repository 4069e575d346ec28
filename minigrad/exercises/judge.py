"""Reaching the verdict on one answer."""

import ast
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from minigrad.exercises.calls import BY_HAND, faults_explained
from minigrad.exercises.checks import Function, Values
from minigrad.exercises.child import Limits, child_for
from minigrad.exercises.course import Exercise, Mistake
from minigrad.exercises.results import UNWRITTEN, Problem, Rejected, Result, printable
from minigrad.exercises.source import LIBRARIES, read_source, shortcuts

UNTOUCHED = Problem(UNWRITTEN, "The file is as it was handed out.")
_DEFAULT_LIMITS = Limits()


def check_file(
    exercise: Exercise, path: Path, limits: Limits = _DEFAULT_LIMITS, *, run_stub: bool = False
) -> Result:
    """Check a student's file. One that is still the stub is run only with `run_stub`."""
    if not path.is_file():
        # A second download is "name (1).py", and Notepad saves "name.py.txt".
        files = (p.name for p in sorted(path.parent.glob("*.[pP][yY]*")))
        alike = next((name for name in files if path.stem.lower() in name.lower()), None)
        why = f"There is no file {path.name}." + f" If it is {alike}, rename it." * bool(alike)
        return Result(exercise.name, Problem("missing file", printable(why)))
    try:
        source = read_source(path)
    except (OSError, ValueError) as error:
        return Result(exercise.name, Problem("unreadable", printable(str(error))))
    if not run_stub and exercise.is_untouched(source):
        return Result(exercise.name, UNTOUCHED)
    return check_source(exercise, source, path, limits)


def check_source(
    exercise: Exercise, source: str, path: Path, limits: Limits = _DEFAULT_LIMITS
) -> Result:
    """Check the text of an answer, which runs in a process of its own as the file `path`."""
    checks = exercise.checks
    with child_for(exercise, limits) as child:
        try:
            child.load(source, path)
            result = judge(exercise, checks, child.call, source)
        except Rejected as rejection:
            result = Result(exercise.name, rejection.problem)
        return replace(result, printed=child.printed())


def judge(
    exercise: Exercise, checks: Sequence[Values], call: Callable[..., Any], source: str
) -> Result:
    """Make `checks` until one fails. `call(check, *arguments)` runs the student's code."""
    names = list(dict.fromkeys(check.name for check in checks))
    with faults_explained(None), warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    for check in checks:
        answer = partial(call, check)
        with exercise.errors_located():  # such as a test that meets a result it did not expect
            try:
                _refuse_shortcuts(check, tree, source)
                _judge_knowing_mistakes(exercise, check, answer)
            except Rejected as rejection:
                problem = replace(rejection.problem, where=check.name)
                return Result(exercise.name, problem, tuple(names[: names.index(check.name)]))
    return Result(exercise.name, None, tuple(names))


def _refuse_shortcuts(check: Values, tree: ast.Module, source: str) -> None:
    for shortcut, line in shortcuts(tree, check.name):
        if shortcut not in check.allow:
            what = "a library that does the work" if shortcut == LIBRARIES else shortcut
            shown = source.split("\n")[line - 1].strip()
            raise Rejected("shortcut", f"It uses {what}. {BY_HAND}", f"line {line}: {shown}")


def _judge_knowing_mistakes(exercise: Exercise, check: Values, answer: Function) -> None:
    """Make one check. Where the author foresaw the mistake, their words replace the check's."""
    results = check.results_on_cases(answer)
    try:
        check.judge(results, answer)
    except Rejected as rejection:
        for mistake in exercise.mistakes:
            if mistake.says and _agree(check, results, _results_of(exercise, mistake, check)):
                raise Rejected(mistake.kind, mistake.says, rejection.problem.evidence) from None
        raise


@cache
def _results_of(exercise: Exercise, mistake: Mistake, check: Values) -> list[Any]:
    """What a planted mistake gives in `check`; nothing, if an earlier check shows it."""
    source = exercise.edited(mistake.old, mistake.new)
    names: dict[str, Any] = {"__name__": "mistake"}
    try:
        with faults_explained(None):
            exec(source, names)
            for earlier in exercise.checks[: exercise.checks.index(check)]:
                if not _agree(earlier, earlier.results_of(names[earlier.name]), earlier.expected):
                    return []
            return check.results_of(names[check.name])
    except Rejected:
        return []  # it gives no values to be recognised by, which `verify` reports


def _agree(check: Values, results: list[Any], others: list[Any]) -> bool:
    try:
        paired = [part for pair in map(check.parts, results, others) for part in pair]
    except Rejected:
        return False
    return bool(others) and all(part.agrees(check.tolerance) for part in paired)
