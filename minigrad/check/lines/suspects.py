"""The statements that ran, and how their values compare with those on the tape."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from minigrad.check.arguments import is_number
from minigrad.check.lines.edits import Editor
from minigrad.check.lines.source import Edit, Statement
from minigrad.check.lines.watching import FAILURES, Watcher

_MOVES = re.compile(
    r"(zeros|ones|empty)(_like)?|copy|ravel|flatten|concatenate|hstack|append|forward|backward"
)


@dataclass(eq=False)
class Suspect:
    """A statement that ran, with what it saw and what it reaches."""

    statement: Statement
    scenes: list[Any]
    is_forward: bool  # whether the loss runs it too
    doubt: float = 0  # what speaks against it being the faulty one
    moves_loss: bool = False
    moved: set[int] | None = None  # the gradients that depend on it; None if that is not known
    tried: set[int] = field(default_factory=set)  # hashes of the values that edits have given it

    @cached_property
    def editor(self) -> Editor:
        """Its edits."""
        return Editor(self.statement, self.scenes[-1])

    @cached_property
    def results(self) -> list[Any]:
        """Its value in each scene, if that is numbers."""
        return self.results_after()

    def results_after(self, *edits: Edit) -> list[Any]:
        """The same after `edits`."""
        results = self.evaluated(*edits)
        return results if all(map(is_number, results)) else []

    def evaluated(self, *edits: Edit) -> list[Any]:
        """Its value in each scene after `edits`; nothing, if they break it."""
        with suppress(*FAILURES):
            text = self.statement.source.text(self.statement.value, *edits)
            code = compile(f"({text})", "", "eval")
            return [eval(code, *scene) for scene in self.scenes]
        return []

    @cached_property
    def name(self) -> str:
        """The variable that it sets, or ""."""
        target = self.statement.target
        return "" if target is None else self.statement.source.text(target)

    @cached_property
    def reads(self) -> set[str]:
        """The variables in its expression."""
        nodes = ast.walk(self.statement.value)
        return {
            self.statement.source.text(x) for x in nodes if isinstance(x, ast.Name | ast.Attribute)
        }

    @cached_property
    def computes(self) -> bool:
        """Whether it does arithmetic, rather than pass values on."""
        for node in ast.walk(self.statement.value):
            name = getattr(getattr(node, "func", None), "attr", None)
            if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.Slice) or (
                name and not _MOVES.fullmatch(name)
            ):
                return True
        return isinstance(self.statement.node, ast.AugAssign)


def suspects_in(statements: list[Statement], watcher: Watcher) -> list[Suspect]:
    """The statements that ran, in the order in which they first did."""
    order, found = {place: i for i, place in enumerate(watcher.scenes)}, {}
    for statement in statements:
        value, file = statement.value, statement.source.file
        for place in {(file, value.lineno), (file, statement.node.lineno)} & order.keys():
            found[id(value)] = (
                order[place],
                Suspect(statement, watcher.scenes[place], place in watcher.counts),
            )
    return [suspect for _, suspect in sorted(found.values(), key=lambda pair: pair[0])]


class Known:
    """Arrays from the tape, and their rows, to recognise the user's variables by."""

    def __init__(self, arrays: Iterable[Any], factors: Iterable[float] = (1,)) -> None:
        alike: dict[int, list[Any]] = {}
        for array in arrays:
            for x in (array, *(array if np.ndim(array) > 1 and len(array) <= 32 else ())):
                alike.setdefault(np.size(x), []).append(np.ravel(x))
        self.stacks = {size: np.array(rows, float) for size, rows in alike.items() if size}
        self.factors = set(factors)

    def has(self, results: list[Any]) -> bool:
        """Whether each of `results`, unless all zeros, is one of them times one of `factors`."""
        telling = [np.ravel(x) for x in results if np.any(x)]
        return bool(telling) and all(map(self._has, telling))

    def _has(self, x: Any) -> bool:
        if x.dtype.kind != "f" or (stack := self.stacks.get(x.size)) is None:
            return False
        tolerance = 1e-6 * abs(x[top := abs(x).argmax()])
        for factor in self.factors:
            near = stack[abs(stack[:, top] * factor - x[top]) < tolerance]
            if len(near) and (abs(near * factor - x).max(axis=1) < tolerance).any():
                return True
        return False


def is_same(a: Any, b: Any) -> bool:
    """Whether two values have the same shape and bits."""
    return np.shape(a) == np.shape(b) and np.asarray(a).tobytes() == np.asarray(b).tobytes()
