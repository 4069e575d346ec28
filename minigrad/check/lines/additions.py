"""Edits that put in what a statement lacks: a sign, a factor, a function or a term."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, permutations
from typing import Any

import numpy as np

from minigrad.check.arguments import is_number
from minigrad.check.lines.scope import Scope, binding
from minigrad.check.lines.source import Edit

# What an array may be in need of, and the factors and the terms that may be made of one.
_WRAPPERS = [
    *("{}.sum(axis=0)", "{}.sum(axis=1)", "{}.sum(axis=0, keepdims=True)", "{}.sum()", "{}.copy()"),
    *("{}.sum(axis=-1, keepdims=True)", "{}.mean(axis=0)", "{}.ravel()", "{}[:, None]", "{}[::-1]"),
    *("{}[..., ::-1]", "{}[..., ::-1, ::-1]", "{}[1:]", "{}[:, 1:]", "{} ** 2", "1 - {}"),
    *("{} > 0", "np.sign({})", "np.sqrt({})", "np.exp({})", "np.tanh({})", "np.abs({})"),
]
_FACTORS = ["{0}", "({0} > 0)", "(1 - {0} ** 2)", "{0} * (1 - {0})", "(1 - {0})", "{0}[:, None]"]
_FACTORS += ["(1 - np.tanh({0}) ** 2)", "np.sign({0})", "np.exp({0})"]
_CENTRES = ["{}.mean(axis=0)", "{}.mean(axis=-1, keepdims=True)", "{}.sum(axis=-1, keepdims=True)"]


class Additions(Scope):
    """They are many, so the search weighs most of them against the tape first."""

    @cached_property
    def terms(self) -> list[Any]:
        """The whole value, each of several results, each term of a sum, and each argument."""
        return [
            part
            for part in self.parts
            if is_number(self.values[part]) and not isinstance(part, ast.Constant)
            if not (
                isinstance(parent := self.parents.get(part), ast.BinOp | ast.UnaryOp)
                and binding(parent) > 1
            )
            if not isinstance(parent, ast.Attribute | ast.Subscript) or self._is_summed(part)
        ]

    def _is_summed(self, part: Any) -> bool:
        return getattr(self.parents[part], "attr", "") in ("sum", "mean", "dot", "T")

    def scalings(self) -> Iterator[Edit]:
        """A missing sign, or a missing number."""
        for part in self.terms:
            text, deep = self.operand(part, 2), 0.1 * (part is not self.statement.value)
            yield self.put(
                part, f"-{text}", 1.5 + deep, "sign", f"`{self.text(part)}` has the wrong sign."
            )
            for number in self.numbers:
                for new, what in (
                    (f"{text} / {number}", "a division by"),
                    (f"{number} * {text}", "the factor"),
                ):
                    yield self.put(part, new, 1.5 + deep, "scale", f"It lacks {what} `{number}`.")

    def wrappings(self) -> Iterator[Edit]:
        """A missing function, sum or slice."""
        for part in self.parts:
            if is_number(value := self.values[part]) and not isinstance(part, ast.Constant):
                wrappers = _WRAPPERS if np.ndim(value) else ["np.sqrt({})", "{} ** 2", "1 - {}"]
                for wrapper in (*wrappers, *(f"{f}({{}})" for f in self.functions)):
                    inside = self.text(part) if "({})" in wrapper else self.operand(part)
                    yield self.put(part, wrapper.format(inside), 1.7)
        whole, target = self.statement.value, self.statement.target
        if not self.has_axes(whole) and isinstance(target, ast.Subscript):
            for form in (
                "{}",
                "-{}",
                "-{}.sum(axis=0)",
                "-{}.sum(axis=1)",
            ):  # one number for each row
                yield from (self.put(whole, form.format(name), 1.7) for name in self.arrays)
        for index in self.parts:
            if isinstance(index, ast.Tuple) and isinstance(self.parents.get(index), ast.Subscript):
                yield from self._strided(index)
        uses: dict[str, list[Any]] = {}
        for part in ast.walk(whole) if whole in self.values else ():
            if isinstance(part, ast.Name) and self.has_axes(part):
                uses.setdefault(part.id, []).append(part)
        for name, spots in uses.items():
            yield from (
                self.at_each(spots, x, 1.3) for x in (f"{name}[1:]", *self.arrays) if spots[1:]
            )

    def _strided(self, index: ast.Tuple) -> Iterator[Edit]:
        """A stride for each position of an index that is a sum, as in [i + a, j + b]."""
        starts = [getattr(getattr(x, "lower", x), "left", None) for x in index.elts[::-1]]
        spots = [x for x in starts if isinstance(x, ast.Name)]
        for name in self.numbers if spots else ():
            edits = (Edit.over(x, f"{x.id} * {name}") for x in spots)
            yield self.put(
                index, self.text(index, *edits), 1.3, "shape", f"It lacks the stride `{name}`."
            )

    def additions(self) -> Iterator[Edit]:
        """A factor that is missing or has the wrong formula, or a missing term."""
        factors = [form.format(name) for form in _FACTORS for name in self.arrays]
        factors += [f"{f}({name})" for f in self.functions for name in self.arrays]
        factors += [f"(2 * {x})" for x in self.numbers] + [f"np.sqrt({x})" for x in self.numbers]
        rates = [name for name in self.numbers if isinstance(self.names.get(name), float)]
        scales = ["", *(f"{k}{x} * " for x in rates for k in ("", "2 * "))]
        scales += [f"{x} / {m} * " for x in rates for m in self.numbers if m not in rates]
        shapes = {x: np.shape(value) for x in factors if is_number(value := self.evaluated(x))}
        for part in self.parts:
            if not is_number(value := self.values[part]) or type(value) is int:
                continue
            shape, parent = np.shape(value), self.parents.get(part)
            fitting = [x for x, size in shapes.items() if _fits(size, shape)]
            if isinstance(parent, ast.BinOp) and binding(parent) == 2 and shape:
                yield from (self.put(part, x, 2) for x in fitting)
            if isinstance(part, ast.Constant):
                continue
            if part in self.terms or isinstance(getattr(parent, "op", None), ast.MatMult):
                text = self.operand(part, 2)
                for x in fitting:
                    yield self.put(part, f"{text} * {x}", 2, "rule", f"It lacks the factor `{x}`.")
                    if x in self.names or x[0] == "(" or "sqrt" in x:
                        yield self.put(
                            part, f"{text} / {x}", 2.1, "rule", f"It lacks a division by `{x}`."
                        )
            alike = [name for name in self.names if _fits(np.shape(self.names[name]), shape)]
            terms = ["1", *alike, *(form.format(self.operand(part)) for form in _CENTRES)]
            if part in self.terms:
                terms += [
                    k + name
                    for k in scales[1:]
                    for name in alike
                    if np.ndim(self.names[name]) == len(shape)
                ]
            terms += [
                form.format(f"({self.operand(part, 2)} * {name})")
                for form in _CENTRES[2:]
                for name in alike
            ]
            if part is self.statement.value:
                equal = [x for x in alike if np.shape(self.names[x]) == shape]
                terms += [f"{a} * {b}" for a, b in combinations(equal[:25], 2)]
                for y, g in permutations(equal[:10], 2):
                    for axis in (0, -1):  # the rule of a softmax
                        yield self.put(
                            part, f"{y} * ({g} - ({g} * {y}).sum(axis={axis}, keepdims=True))", 2.2
                        )
            terms += [
                f"{y} * ({self.operand(part, 2)} * {y}).sum(axis=-1, keepdims=True)" for y in alike
            ]
            for term in terms:
                for sign in "+-":
                    says = f"It lacks the term `{sign} {term}`."
                    yield self.put(
                        part,
                        f"{self.operand(part, 1)} {sign} {term}",
                        2 + len(term) / 100,
                        "missing",
                        says,
                    )


def _fits(shape: tuple[int, ...], wider: tuple[int, ...]) -> bool:
    pairs = zip(shape[::-1], wider[::-1], strict=False)
    return len(shape) <= len(wider) and all(size in (1, other) for size, other in pairs)
