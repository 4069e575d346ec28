"""The checks that an exercise makes. Each reaches its verdict in the checker's own process."""

import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

import minigrad as mg
from minigrad.exercises.compare import Part, describe, parts
from minigrad.exercises.results import Rejected
from minigrad.exercises.source import SHORTCUTS

Function: TypeAlias = Callable[..., Any]
Arguments: TypeAlias = tuple[Any, ...]
Case: TypeAlias = Arguments | Callable[[np.random.Generator], Arguments]

_DRAWS = 3


class Values:
    """The student's `subject` must return what the solution's does, on every case.

    A case is a tuple of arguments, or a function of a random generator that gives one and is
    drawn three times. `returns` names the items of the result. `through(subject, *arguments)`
    replaces the plain call, beside the student's code, where arguments or results are not plain
    numbers. `allow` lifts the ban on "libraries" or "finite differences".
    """

    def __init__(
        self,
        subject: Function,
        *cases: Case,
        returns: str = "",
        through: Function | None = None,
        tolerance: float = 1e-9,
        allow: Collection[str] = (),
        name: str | None = None,
    ) -> None:
        self.subject, self.through, self.tolerance = subject, through, tolerance
        self.name = name or subject.__name__
        self.labels = returns.replace(",", " ").split()
        self.allow = {allow} if isinstance(allow, str) else set(allow)
        self.cases = list(_drawn(cases))
        if not self.cases or not all(isinstance(case, tuple) for case in self.cases):
            raise ValueError(f"give {self.name} at least one case, each a tuple of arguments")
        if not self.allow <= set(SHORTCUTS):
            raise ValueError(f"allow= takes {' and '.join(map(repr, SHORTCUTS))}, not {allow!r}")
        names = list(inspect.signature(through or subject).parameters)
        self.parameters = names[1:] if through else names

    def call(self, subject: Function, *arguments: Any) -> Any:
        """Run one version of the subject."""
        return self.through(subject, *arguments) if self.through else subject(*arguments)

    def results_of(self, subject: Function) -> list[Any]:
        """What one of the author's own versions of the subject returns on each case."""
        with np.errstate(all="ignore"):
            return [self.call(subject, *deepcopy(case)) for case in self.cases]

    @cached_property
    def expected(self) -> list[Any]:
        """The solution's results."""
        return self.results_of(self.subject)

    def parts(self, got: Any, expected: Any) -> list[Part]:
        """Two results, paired array by array."""
        return list(parts(got, expected, "the result", self.labels))

    def judge(self, results: list[Any], answer: Function) -> None:
        """Raise `Rejected` unless `results` are right. `answer` calls the student's code again."""
        for case, got, expected in zip(self.cases, results, self.expected, strict=True):
            for part in self.parts(got, expected):
                if not part.agrees(self.tolerance):
                    kind, why = self.explain(part, answer, case)
                    raise Rejected(kind, why, evidence=f"{self.inputs(case)}\n{part.worst()}")

    def explain(self, part: Part, answer: Function, case: Arguments) -> tuple[str, str]:
        """The kind of mistake that made `part` wrong, and a sentence on it."""
        return part.difference()

    def inputs(self, case: Arguments) -> str:
        """The arguments of a call, in a line."""
        return "called with " + ", ".join(map(describe, self.parameters, case))


class Gradient(Values):
    """`subject` must return the gradient of the scalar function `of` in the arguments `wrt`.

    Both take the same arguments. A wrong answer is diagnosed by `gradcheck`. The tolerance is
    too tight for ordinary finite differences.
    """

    def __init__(
        self, subject: Function, *cases: Case, of: Function, wrt: str, **options: Any
    ) -> None:
        super().__init__(subject, *cases, **{"tolerance": 1e-12, **options})
        self.of, self.wrt = of, wrt.replace(",", " ").split()
        if not self.wrt or not set(self.wrt) <= set(self.parameters):
            raise ValueError(f"wrt={wrt!r} should name some of {', '.join(self.parameters)}")
        self.labels = [f"the gradient for {name}" for name in self.wrt]
        self.positions = tuple(map(self.parameters.index, self.wrt))

    def gradcheck(self, answer: Function, case: Arguments) -> Any:
        """The report of `mg.gradcheck` on `answer`."""
        argnums = self.positions if len(self.positions) > 1 else self.positions[0]
        return mg.gradcheck(self.of, *case, grad=answer, argnums=argnums)

    def explain(self, part: Part, answer: Function, case: Arguments) -> tuple[str, str]:
        """The diagnosis of `gradcheck`, where it has one."""
        kind, why = part.difference()
        if kind not in ("inexact", "not finite"):
            for mistake in self.gradcheck(answer, case).mistakes:
                if mistake.kind != "unknown":
                    return mistake.kind, mistake.explanation
        return kind, why

    def graph(self, case: Arguments | None = None) -> mg.Tensor:
        """`of` on a case, by default the first, recorded, with the arguments named."""
        leaves = [
            mg.Tensor(value, requires_grad=name in self.wrt, name=name)
            if name in self.wrt or (isinstance(value, np.ndarray) and value.dtype.kind == "f")
            else value
            for name, value in zip(self.parameters, case or self.cases[0], strict=False)
        ]
        return self.of(*leaves).named("L")  # type: ignore[no-any-return]


class Holds(Values):
    """For a question with many right answers: `test(result, *arguments)` judges the result.

    It returns a sentence on what is wrong, or None. The result has the solution's shapes by then,
    and comes as arrays of floats.
    """

    def __init__(self, subject: Function, *cases: Case, test: Function, **options: Any) -> None:
        super().__init__(subject, *cases, **options)
        self.test = test

    def judge(self, results: list[Any], answer: Function) -> None:
        """Raise `Rejected` with the test's complaint, if it has one."""
        for case, got, expected in zip(self.cases, results, self.expected, strict=True):
            paired = self.parts(got, expected)
            for part in paired:
                if part.got.shape != part.expected.shape or not np.isfinite(part.got).all():
                    raise Rejected(*part.difference(), evidence=self.inputs(case))
            arrays = [part.got for part in paired]
            with np.errstate(all="ignore"):
                complaint = self.test(arrays if len(arrays) > 1 else arrays[0], *deepcopy(case))
            if complaint:
                raise Rejected("property", complaint, evidence=self.inputs(case))


def _drawn(cases: Sequence[Case]) -> Iterator[Arguments]:
    rng = np.random.default_rng(0)
    for case in cases:
        yield from [case(rng) for _ in range(_DRAWS)] if callable(case) else [case]
