"""Finding the faulty line: which lines could be to blame, and which edit makes the check pass."""

from __future__ import annotations

import ast
import re
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, combinations
from typing import Any

import numpy as np

from minigrad.check.comparison import by_differences
from minigrad.check.diagnosis.evidence import batch_size
from minigrad.check.lines.edits import Editor
from minigrad.check.lines.matching import Known, on_tape
from minigrad.check.lines.source import Edit, Source, Statement
from minigrad.check.lines.watching import FAILURES, Sealer, Stopped, Watcher, sealed, traced, until
from minigrad.check.probes import sample
from minigrad.check.problem import Problem
from minigrad.check.survey import Survey
from minigrad.engine import Array

_FOR_THE_LOSS = 0.4  # seconds, once the gradient's side has a fix
_LOOKS_LIKE_GRADIENT = re.compile(r"(^|[.\['\"])(d|g|err)|grad|delta", re.IGNORECASE)


@dataclass(frozen=True)
class Fault:
    """A line, with its `fix` if one was found. `right` names the intermediates that are right."""

    file: str
    line: int
    code: str
    fix: str | None = None
    kind: str = "unknown"
    says: str = ""
    is_in_loss: bool = False
    right: tuple[str, ...] = ()


@dataclass(eq=False)
class Suspect:
    """A statement that ran, with what it computed and what that reaches."""

    statement: Statement
    scenes: list[Any]
    results: list[Any]
    doubt: float = 0  # what speaks against it being the faulty one
    moves_loss: bool = False
    moved: set[int] | None = None  # the gradients that depend on it; None if that is not known
    tried: set[Any] = field(default_factory=set)

    @cached_property
    def editor(self) -> Editor:
        """Its edits."""
        return Editor(self.statement, self.scenes[-1])

    @property
    def name(self) -> str:
        """The variable that it sets, or ""."""
        target = self.statement.target
        return "" if target is None else self.statement.source.text(target)


def locate(survey: Survey, passes: Callable[[Problem], bool], seconds: float) -> list[Fault]:
    """The likeliest faulty line, and then one on the other side if the loss may be to blame."""
    with warnings.catch_warnings(action="ignore"), suppress(Stopped, SystemExit):
        return Search(survey, passes, time.perf_counter() + seconds).faults()
    return []


class Search:
    """Trials at one point narrow the edits down, and `passes`, the whole check, confirms one."""

    def __init__(self, survey: Survey, passes: Callable[[Problem], bool], deadline: float) -> None:
        self.survey, self.problem, self.passes, self.deadline = (
            survey,
            survey.problem,
            passes,
            deadline,
        )
        self.row = min(1, len(survey.points) - 1)  # the given point is often special
        self.point, self.claims = survey.points[self.row], survey.claims[self.row]
        self.loss = self.problem.value(self.point)
        self.factors = [1, batch_size(survey) or 1]  # many leave the mean's 1/m until the end
        self.noise = np.random.get_state()  # noqa: NPY002

    def faults(self) -> list[Fault]:
        """Search the gradient's lines, then the loss's, then those that both use."""
        statements, watcher = self._watched()
        has_while = any(
            isinstance(x, ast.While) for s in statements for x in ast.walk(s.source.tree)
        )
        with traced(until(self.deadline) if has_while else None):
            return self._faults(_suspects(statements, watcher))

    def _faults(self, suspects: list[Suspect]) -> list[Fault]:
        if not suspects or not (wrong := self._wrong(self.claims)):
            return []
        for suspect in suspects:
            self._probe(suspect)
        covering = [x for x in suspects if x.moved is None or x.moved >= wrong]
        # A result that nothing reads may have been meant for another variable.
        own = [x for x in suspects if not x.moves_loss and (x in covering or not x.moved)]
        others = [x for x in suspects if not x.moves_loss and x not in own]
        of_loss = [x for x in suspects if x.moves_loss and x.moved == set()]
        shared = [x for x in covering if x.moves_loss]
        self._weigh(suspects, wrong)
        found = self._fixed(own, _simple) or self._fixed(own, Editor.additions, 0.6)
        if found:
            self.deadline = min(self.deadline, time.perf_counter() + _FOR_THE_LOSS)
        other = self._fixed(of_loss, _of_the_loss if found else _simple, 1 if found else 0.3)
        if not found and not other:
            found = self._fixed(others, _simple, 0.3) or self._fixed(own, _pairs, 0.6)
            found = found or self._fixed(shared, _of_the_loss)
        right = self._right(suspects, found)
        first = self._fault(*found, right) if found else self._likeliest(own, wrong, right)
        second = other and self._fault(*other)
        if second and not found:
            first = self._fault(_arithmetic(own)[-1], ()) if _arithmetic(own) else None
        if first and not second and first.kind == "extra" and (totals := _arithmetic(of_loss)):
            second = self._fault(totals[-1], ())
        faults = [fault for fault in (first, second) if fault]
        # Leaving a bias out of a penalty is the custom, so the side that does so is the right one.
        is_loss_likelier = other and (not found or "[1:]" in other[1][0].says)
        return faults[::-1] if is_loss_likelier else faults

    # Running

    def _problem(self, suspect: Suspect, edits: Iterable[Edit]) -> Problem:
        source = suspect.statement.source
        return sealed(self.problem, Sealer({source.code: source.compiled(*edits)}))

    def _guarded(self, run: Callable[[], Any]) -> Any:
        """The result of `run`, or None if the edit breaks the code."""
        np.random.set_state(self.noise)  # noqa: NPY002 - each run draws the same dropout mask
        with suppress(*FAILURES):
            return run()
        return None

    def _watched(self) -> tuple[list[Statement], Watcher]:
        """The statements of a sealed copy, if that gives the same gradient, and what they saw."""
        copier, watcher = Sealer({}), Watcher(self.deadline)
        with suppress(Exception), traced(watcher):  # it may lean on something that a copy lacks
            problem = sealed(self.problem, copier)
            if all(map(_same, problem.claimed(self.point), self.claims)):
                problem.output(self.point)
                sources = [x for x in map(Source, dict.fromkeys(copier.seen)) if x.tree]
                return [x for source in sources for x in source.statements()], watcher
        return [], watcher

    def _probe(self, suspect: Suspect) -> None:
        """See what a change in its value reaches."""
        value, [result, *_] = suspect.statement.value, suspect.results or [None]
        if time.perf_counter() > self.deadline:
            raise Stopped
        if isinstance(result, float) or getattr(result, "dtype", np.dtype(int)).kind == "f":
            edits = [
                Edit(
                    value.end_lineno,
                    value.end_col_offset,
                    value.end_col_offset,
                    ") * 1.37 + 0.0613)",
                ),
                Edit(value.lineno, value.col_offset, value.col_offset, "(("),
            ]
            problem = self._guarded(lambda: self._problem(suspect, edits))
            if claims := self._guarded(lambda: problem.claimed(self.point)):
                suspect.moved = {i for i, x in enumerate(claims) if not _same(x, self.claims[i])}
                suspect.moves_loss = self._guarded(lambda: problem.value(self.point)) != self.loss

    @cached_property
    def _truths(self) -> list[tuple[Any, Array]]:
        """For each argument, some of its elements and their true gradients."""
        found: list[tuple[Any, Array]] = []
        for i, x in enumerate(self.point):
            table = self.survey.tables.get(i)
            if table is not None and not table.gaps.any():
                found.append((slice(None), self.claims[i].ravel()))
                continue
            if table is None or not len(table.elements):
                zeros = [np.zeros(x.shape)] * len(self.survey.points)
                table = by_differences(
                    self.problem,
                    self.survey.points[: self.row + 1],
                    i,
                    zeros[: self.row + 1],
                    sample(x.size, 8),
                    0,
                )
            found.append((table.elements, table.reference[self.row, : len(table.elements)]))
        return found

    def _gaps(self, claims: list[Array]) -> list[float]:
        scale = max(np.abs(truth).max() for _, truth in self._truths) or 1
        return [
            np.nan_to_num(np.abs(claim.ravel()[elements] - truth).max() / scale, nan=np.inf)
            if claim.shape == x.shape
            else np.inf
            for claim, x, (elements, truth) in zip(claims, self.point, self._truths, strict=True)
        ]

    @cached_property
    def _tolerance(self) -> float:
        return min(1e-5, max(self._gaps(self.claims)) / 20)

    def _wrong(self, claims: list[Array]) -> set[int]:
        return {i for i, gap in enumerate(self._gaps(claims)) if gap > self._tolerance}

    def _holds(self, suspect: Suspect, edits: tuple[Edit, ...]) -> bool:
        """Whether the whole check passes after `edits`. Most are turned down at one point."""
        problem = self._problem(suspect, edits)
        is_apart = suspect.moves_loss and not suspect.moved
        claims = self.claims if is_apart else problem.claimed(self.point)
        if suspect.moves_loss:
            if any(old.any() > new.any() for old, new in zip(self.claims, claims, strict=True)):
                return False  # a loss that is flat agrees with anything
            if any(claim.shape != x.shape for claim, x in zip(claims, self.point, strict=True)):
                return False
            moves = self._direction
            ahead, behind = (
                problem.value([x + h * v for x, v in zip(self.point, moves, strict=True)])
                for h in (1e-6, -1e-6)
            )
            slope = sum(np.vdot(claim, v) for claim, v in zip(claims, moves, strict=True))
            if not abs((ahead - behind) / 2e-6 - slope) < 1e-5 * abs(slope):
                return False
        elif self._wrong(claims) or not np.isclose(problem.value(self.point), self.loss, 1e-12, 0):
            return False
        return self.passes(self._problem(suspect, edits))

    @cached_property
    def _direction(self) -> list[Array]:
        rng = np.random.default_rng(6)
        return [rng.uniform(0.5, 1.5, x.shape) * rng.choice([-1, 1], x.shape) for x in self.point]

    # Ranking

    @cached_property
    def _known(self) -> tuple[Known, Known]:
        if self.survey.exact:
            return on_tape(self.survey.tapes[self.row].read_as("written"))
        return Known([]), Known(truth for _, truth in self._truths)

    def _is_gradient(self, results: list[Any], factors: Iterable[float]) -> bool:
        telling = [x for x in results if not isinstance(x, np.ndarray | float) or np.any(x)]
        return bool(telling) and all(self._known[1].has(x, factors) for x in telling)

    def _weigh(self, suspects: list[Suspect], wrong: set[int]) -> None:
        for i, suspect in enumerate(suspects):
            is_computed = bool(_arithmetic([suspect]))
            if is_computed and self._is_gradient(suspect.results, self.factors):
                suspect.doubt += 0.45
            suspect.doubt += 0.3 * (not is_computed) + 0.2 * bool((suspect.moved or wrong) - wrong)
            suspect.doubt -= i / 1000

    def _fixed(
        self, suspects: list[Suspect], propose: Callable[[Editor], Iterable[Any]], share: float = 1
    ) -> tuple[Suspect, tuple[Edit, ...]] | None:
        """The likeliest proposed edit that holds, within a `share` of the time that is left."""
        now = time.perf_counter()
        deadline = now + share * (self.deadline - now)
        halfway, trials = (now + deadline) / 2, []
        for suspect in sorted(suspects, key=lambda suspect: suspect.doubt):
            with suppress(*FAILURES):
                for edits in propose(suspect.editor):
                    if time.perf_counter() > halfway:
                        break
                    edits = (edits,) if isinstance(edits, Edit) else edits
                    if (promise := self._promise(suspect, edits)) is not None:
                        cost = sum(edit.cost for edit in edits) + suspect.doubt - promise
                        trials.append((cost, len(trials), suspect, edits))
        for _, _, suspect, edits in sorted(trials):
            if time.perf_counter() > deadline:
                break
            if self._guarded(lambda: self._holds(suspect, edits)):  # noqa: B023 - it runs at once
                return suspect, edits
        return None

    def _promise(self, suspect: Suspect, edits: tuple[Edit, ...]) -> float | None:
        """How much the edited value speaks for a trial. None if it cannot help."""
        statement, value = suspect.statement, suspect.statement.value
        is_inside = all(
            (edit.line, edit.start) >= (value.lineno, value.col_offset) for edit in edits
        )
        if (
            not is_inside
            or not suspect.results
            or not isinstance(suspect.results[0], np.ndarray | np.number | float | int)
        ):
            return 0 if len(edits) == 1 else None
        results = _results(statement.source.text(value, *edits), suspect.scenes)
        if len(results) != len(suspect.results) or not isinstance(
            results[0], np.ndarray | np.number | float | int
        ):
            return None
        mark = tuple((np.shape(x), np.asarray(x).tobytes()) for x in results)
        is_copy = ".copy()" in edits[0].text or isinstance(results[0], int)
        if not is_copy and (mark in suspect.tried or all(map(_same, results, suspect.results))):
            return None
        suspect.tried.add(mark)
        if self._is_gradient(results, self.factors) and _arithmetic([suspect]):
            return 0.4 if len(edits) == 1 and edits[0].cost < 2 else 1.5
        if len(edits) > 1:
            return None
        return 0 if np.shape(results[0]) == np.shape(suspect.results[0]) else -0.6

    def _right(self, suspects: list[Suspect], found: Any) -> tuple[str, ...]:
        """The variables that hold true gradients, and are set only once, before the faulty line."""
        names = [suspect.name for suspect in suspects]
        before = suspects[: suspects.index(found[0])] if found else suspects
        return tuple(
            x.name
            for x in _arithmetic(before)
            if names.count(x.name) == 1 and re.fullmatch(r"[\w.]+", x.name) and not x.moves_loss
            if len(x.scenes) == 1 and isinstance(x.statement.node, ast.Assign)
            if self._is_gradient(x.results, self.factors)
        )

    def _likeliest(
        self, own: list[Suspect], wrong: set[int], right: tuple[str, ...]
    ) -> Fault | None:
        """With no fix: the first line that reaches all the wrong gradients and is not on the tape."""
        unknown = [
            x
            for x in _arithmetic(own)
            if x.moved and not self._is_gradient(x.results, self.factors)
            if not all(map(self._known[0].has, x.results))
        ]
        unknown.sort(
            key=lambda x: (x.moved != wrong, not _LOOKS_LIKE_GRADIENT.search(x.name or "d"))
        )
        return self._fault(unknown[0], (), right) if unknown else None

    def _fault(
        self, suspect: Suspect, edits: tuple[Edit, ...], right: tuple[str, ...] = ()
    ) -> Fault:
        source = suspect.statement.source
        line = edits[0].line if edits else suspect.statement.value.lineno
        fix, kind = (source.line(line, *edits), edits[0].kind) if edits else (None, "unknown")
        says = " ".join(edit.says for edit in edits[::-1])
        right = tuple(name for name in right if name != suspect.name)
        return Fault(
            source.file, line, source.line(line), fix, kind, says, suspect.moves_loss, right
        )


def _suspects(statements: list[Statement], watcher: Watcher) -> list[Suspect]:
    """The statements that ran, in the order in which they first did."""
    order, found = {place: i for i, place in enumerate(watcher.scenes)}, {}
    for statement in statements:
        value, file = statement.value, statement.source.file
        for place in {(file, value.lineno), (file, statement.node.lineno)} & order.keys():
            scenes = watcher.scenes[place]
            results = _results(statement.source.text(value), scenes)
            found[id(value)] = order[place], Suspect(statement, scenes, results)
    return [suspect for _, suspect in sorted(found.values(), key=lambda pair: pair[0])]


def _simple(editor: Editor) -> Iterator[Edit]:
    edits = chain(editor.of_statement(), editor.changes(), editor.scalings(), editor.wrappings())
    return iter(sorted(edits, key=lambda edit: edit.cost))


def _of_the_loss(editor: Editor) -> Iterator[Edit]:
    """Any loss can be scaled to fit a gradient, so only changes to what is written count."""
    return chain(editor.changes(), (x for x in editor.wrappings() if "[1:]" in x.text))


def _pairs(editor: Editor) -> Iterator[tuple[Edit, ...]]:
    """Two changes to one line, the one on the right first."""
    edits = sorted(chain(editor.changes(), editor.scalings()), key=lambda edit: edit.cost)[:150]
    for a, b in combinations(edits, 2):
        if a.line == b.line and (a.stop <= b.start or b.stop <= a.start):
            yield (a, b) if a.start > b.start else (b, a)


def _arithmetic(suspects: list[Suspect]) -> list[Suspect]:
    """Those that compute something, rather than pass a value on."""

    def computes(node: Any) -> bool:
        is_maker = re.match(
            "zeros|ones|empty|copy", getattr(getattr(node, "func", None), "attr", "")
        )
        is_call = (
            isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and not is_maker
        )
        return is_call or isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare)

    return [x for x in suspects if any(map(computes, ast.walk(x.statement.value)))]


def _results(text: str, scenes: list[Any]) -> list[Any]:
    """An expression's value in each scene, or nothing if it fails."""
    with suppress(*FAILURES):
        code = compile(f"({text})", "<edit>", "eval")
        return [eval(code, *scene) for scene in scenes]
    return []


def _same(a: Any, b: Any) -> bool:
    return np.shape(a) == np.shape(b) and np.asarray(a).tobytes() == np.asarray(b).tobytes()
