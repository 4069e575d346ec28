"""Edits that change what a statement says: a name, an operator, a number or a function."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import Any

import numpy as np

from minigrad.check.arguments import is_number
from minigrad.check.lines.additions import Additions
from minigrad.check.lines.scope import binding
from minigrad.check.lines.source import Edit, instead

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@", ast.Pow: "**"}
_OTHER_SIGNS = {"+": "-*", "-": "+", "*": "/@+", "/": "*", "@": "*", "**": "*"}
_COMPARISONS = (">", "<", ">=", "<=", "==", "!=")
_FAMILIES = [
    *(("sum", "mean"), ("ones", "zeros"), ("ones_like", "zeros_like"), ("max", "min", "sum")),
    *(("maximum", "minimum"), ("argmax", "argmin"), ("dot", "outer", "multiply"), ("std", "var")),
    *(("tanh", "exp", "log", "sqrt", "abs", "sign", "square"), ("sin", "cos"), ("tril", "triu")),
    *(("reshape", "transpose"), ("tile", "repeat"), ("hstack", "vstack")),
]


class Editor(Additions):
    """Proposes every kind of edit to one statement."""

    def _between(self, left: Any, right: Any, old: str, new: str, kind: str) -> Iterator[Edit]:
        """Another operator between two operands."""
        gap = self.statement.source.lines[left.end_lineno - 1][
            left.end_col_offset : right.col_offset
        ]
        if left.end_lineno == right.lineno and old.encode() in gap:
            start = left.end_col_offset + gap.index(old.encode())
            yield Edit(right.lineno, start, start + len(old), new, 1, kind, instead(old, new))

    def changes(self) -> Iterator[Edit]:
        """Edits to what is written: another name, operator, number or function, or one less."""
        for part in self.parts:
            value, text = self.values[part], self.text(part)
            if isinstance(part, ast.Name | ast.Attribute | ast.Subscript) and is_number(value):
                cost = 1.7 if self._is_only_use(part) else 1.1
                yield from (
                    self.put(part, name, cost) for name in self._like(value) if name != text
                )
            if isinstance(part, ast.BinOp) and (sign := _SIGNS.get(type(part.op))):
                is_sum = sign in "+-"
                for other in _OTHER_SIGNS[sign]:
                    yield from self._between(
                        part.left, part.right, sign, other, "sign" if is_sum else "rule"
                    )
                left, right = (self.operand(x, binding(part) + 1) for x in (part.left, part.right))
                yield self.put(part, f"{right} {sign} {left}", 1, "sign" if is_sum else "shape")
                for kept, dropped in permutations((part.left, part.right)):
                    says = f"It should not have `{self.text(dropped)}`."
                    yield self.put(part, self.text(kept), 1.2, "extra" if is_sum else "scale", says)
                yield from (self.put(part, x, 1.05) for x in self._regroupings(part, sign))
            elif isinstance(part, ast.UnaryOp):
                kind, says = (
                    ("shape", "") if self._is_index(part) else ("sign", "It has the wrong sign.")
                )
                yield self.put(part, self.text(part.operand), 1, kind, says)
            elif isinstance(part, ast.Compare):
                left, right = self.operand(part.left, 1), self.operand(part.comparators[0], 1)
                yield from (self.put(part, f"{left} {sign} {right}", 1) for sign in _COMPARISONS)
            elif isinstance(part, ast.Call):
                yield from self._of_call(part)
            elif isinstance(part, ast.Attribute | ast.Subscript) and self.has_axes(part.value):
                yield self.put(part, self.text(part.value), 1, "shape")
            elif isinstance(part, ast.Tuple | ast.List):
                yield from (self.put(part, x, 1.1, "shape") for x in self._swaps(part, part.elts))
            elif isinstance(part, ast.Slice):
                twins = [
                    x
                    for x in self.parts
                    if isinstance(x, ast.Slice)
                    and self.text(x) == text
                    and self.parents[x] is self.parents[part]
                ]
                for new in self._slices(part):
                    yield Edit.over(part, new, 1.2, "shape", instead(text, new))
                    if twins[1:] and part is twins[0]:
                        yield self.at_each(twins, new, 1.3)
            elif isinstance(part, ast.Constant) and is_number(value):
                others = (
                    (not value,)
                    if type(value) is bool
                    else (value + 1, value - 1, -value, 2 * value, value / 2, 0, 1, -1)
                )
                yield from (
                    self.put(part, str(x), 1, "scale") for x in dict.fromkeys(others) if x != value
                )
                yield from (self.put(part, name, 1.3, "scale") for name in self.literals)
            if is_number(value) and not np.ndim(value):
                yield from (self.put(part, name, 1.4, "scale") for name in self.numbers)
                if part is self.statement.value or (
                    type(value) is int and not self._is_index(part)
                ):
                    yield from (self.put(part, x, 1.45, "scale") for x in self.products)
            if isinstance(value, np.ndarray) and value.ndim > 2:
                for axes in permutations(range(value.ndim)) if value.ndim < 5 else ():
                    yield self.put(part, f"{self.operand(part)}.transpose{axes}", 1.6, "shape")
            if isinstance(value, np.ndarray) and value.ndim > 1:
                turned = f"{self.operand(part)}{'.T' if value.ndim == 2 else '.swapaxes(-1, -2)'}"
                yield self.put(part, turned, 1.2, "shape", f"It needs the transpose of `{text}`.")
            if isinstance(value, int | np.integer) and not isinstance(part, ast.Constant):
                yield from (
                    self.put(part, f"{text} {step}", 1.2, "samples") for step in ("+ 1", "- 1")
                )
        value = self.statement.value
        if value in self.values and (
            whole := re.sub(r":\s*(-\w+)(?=\s*[,\]])", r":\1 or None", self.text(value))
        ) != self.text(value):
            yield self.put(value, whole, 0.9, "shape", "A slice that ends at -0 is empty.")

    def _is_only_use(self, part: Any) -> bool:
        """Whether an earlier line was written for this alone, so that it is surely meant."""
        name, nodes = getattr(part, "id", None), list(ast.walk(self.statement.source.tree))
        uses = [x.ctx for x in nodes if isinstance(x, ast.Name) and x.id == name]
        targets = (x.targets[0] for x in nodes if isinstance(x, ast.Assign))
        return len(uses) == 2 and any(getattr(x, "id", "") == name for x in targets)

    def _is_index(self, part: Any) -> bool:
        return isinstance(
            self.parents.get(part), ast.Subscript | ast.Slice | ast.Tuple | ast.keyword
        )

    def _slices(self, part: ast.Slice) -> Iterator[str]:
        """Other ranges: the whole, reversed, without an end, or shifted along."""
        yield from (":", "::-1", "1:", ":-1")
        low, high = (self.text(x) if x else "" for x in (part.lower, part.upper))
        yield from (f"{high}:", f":{low}")
        for name in self.numbers if high else ():
            yield f"{f'{low} + ' * bool(low)}{name}:{high} + {name}"

    def _regroupings(self, part: ast.BinOp, sign: str) -> Iterator[str]:
        """The same with a bracket in another place, also that of a call."""
        left, right = self.operand(part.left, 2), self.operand(part.right, 2)
        if isinstance(inner := part.right, ast.BinOp):
            a, b = self.operand(inner.left, 2), self.operand(inner.right, 3)
            yield f"({left} {sign} {a}) {_SIGNS.get(type(inner.op), '*')} {b}"
        if isinstance(inner := part.left, ast.BinOp):
            a, b = self.operand(inner.left, 2), self.operand(inner.right, 2)
            yield f"{a} {_SIGNS.get(type(inner.op), '*')} ({b} {sign} {right})"
        for call, form in (
            (part.left, f"{{}} {sign} {right}"),
            (part.right, f"{left} {sign} {{}}"),
        ):
            if isinstance(call, ast.Call) and call.args:
                yield self._with_first(call, form.format(self.operand(call.args[0], 3)))

    def _with_first(self, call: ast.Call, text: str) -> str:
        return self.text(call, Edit.over(call.args[0], text))

    def _like(self, value: Any) -> Iterable[str]:
        return (
            self.arrays
            if np.ndim(value)
            else [
                x
                for x in self.numbers
                if isinstance(self.evaluated(x), float) <= isinstance(value, float)
            ]
        )

    def _swaps(self, node: Any, items: list[Any]) -> Iterator[str]:
        """The text of `node`, with each two of its `items` exchanged."""
        for a, b in permutations(items, 2):
            if a.col_offset < b.col_offset:
                yield self.text(node, Edit.over(b, self.text(a)), Edit.over(a, self.text(b)))

    def _of_call(self, call: ast.Call) -> Iterator[Edit]:
        function, text = call.func, self.text(call)
        name = getattr(function, "attr", getattr(function, "id", ""))
        others = [x for family in _FAMILIES if name in family for x in family]
        for other in others + self.functions * isinstance(function, ast.Name):
            end: Any = function.end_col_offset
            kind = "scale" if other in _FAMILIES[0] else "rule"
            yield Edit(
                call.lineno, end - len(name.encode()), end, other, 1, kind, instead(name, other)
            )
        owner = getattr(function, "value", None)
        given = [x for x in (owner, *call.args) if self.has_axes(x) or name == "reversed"]
        yield from (self.put(call, self.text(x), 1.3) for x in given if x is not None)
        yield from (
            self.put(call, x, 1, "shape")
            for x in self._swaps(call, [x for x in given if x] if name == "dot" else call.args)
        )
        if name in ("sum", "mean", "max", "var", "std"):
            for option in (
                "axis=0",
                "axis=1",
                "axis=-1",
                "keepdims=True",
                "axis=0, keepdims=True",
                "axis=-1, keepdims=True",
            ):
                comma = ", " * bool(call.args or call.keywords)
                yield self.put(
                    call, f"{text[:-1]}{comma}{option})", 1.1, "shape", f"It needs `{option}`."
                )
        if call.args and isinstance(inner := call.args[0], ast.BinOp):  # a bracket closes too late
            outside = f"{_SIGNS.get(type(inner.op), '*')} {self.operand(inner.right, 3)}"
            yield self.put(call, f"{self._with_first(call, self.text(inner.left))} {outside}", 1.3)
        if name == "append" and owner is not None and call.args:
            yield self.put(
                call, f"{self.text(owner)}.insert(0, {self.text(call.args[0])})", 1.3, "shape"
            )
        if name == "range":
            yield self.put(call, f"reversed({text})", 1)

    def of_statement(self) -> Iterator[Edit]:
        """Edits to how and where it stores its value."""
        node, target = self.statement.node, self.statement.target
        if target is None or node.lineno != node.end_lineno:
            return
        old = _SIGNS.get(type(getattr(node, "op", None)), "") + "="  # type: ignore[arg-type]
        stored = self.evaluated(self.text(target))
        for new in sorted({"=", "+=", "-=", "*=", "/="} - {old}) if stored is not None else ():
            yield from self._between(
                target, node.value, old, new, "sign" if "-" in old + new else "missing"
            )
        name, value = self.text(target), self.text(node.value)
        if isinstance(target, ast.Subscript):
            index = self.text(target.slice)
            if ":" not in index:
                index = (
                    f"({index})"
                    if isinstance(target.slice, ast.Tuple) and index[0] != "("
                    else index
                )
                ufunc = "subtract" if old == "-=" else "add"
                text = f"np.{ufunc}.at({self.text(target.value)}, {index}, {value})"
                says = "An index that comes twice counts once: it needs `np.add.at`."
                yield Edit.over(node, text, 1.2, "missing", says)
            target = target.value
        if isinstance(target, ast.Tuple):
            yield from (self.put(target, x, 1.1) for x in self._swaps(target, target.elts))
        elif old != "=":
            yield Edit.over(node, "pass", 1.6, "extra", "It should not be there.")
        shape = np.shape(self.evaluated(self.text(target if stored is not None else node.value)))
        for other in self.arrays:
            if other != self.text(target) and np.shape(self.names[other]) == shape:
                says = f"It writes to `{name}` where it needs `{other}`."
                yield self.put(target, other, 1.4, "missing", says)
