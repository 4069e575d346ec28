"""The small changes to one statement that would undo a slip."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import combinations, pairwise, permutations
from types import FunctionType
from typing import Any

import numpy as np

from minigrad.check.lines.source import Edit, Statement
from minigrad.check.lines.watching import FAILURES
from minigrad.nn.contents import contents

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.MatMult: "@", ast.Pow: "**"}
_OTHER_SIGNS = {"+": "-*", "-": "+", "*": "/@+", "/": "*", "@": "*", "**": "*"}
_COMPARISONS = (">", "<", ">=", "<=", "==", "!=")
_FAMILIES = [
    *(("sum", "mean"), ("ones", "zeros"), ("ones_like", "zeros_like"), ("max", "min", "sum")),
    *(("maximum", "minimum"), ("argmax", "argmin"), ("dot", "outer", "multiply"), ("std", "var")),
    *(("tanh", "exp", "log", "sqrt", "abs", "sign", "square"), ("sin", "cos"), ("tril", "triu")),
    *(("reshape", "transpose"), ("tile", "repeat"), ("hstack", "vstack")),
]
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


class Editor:
    """Proposes edits to `statement`, from what its variables were in one run: `scene`."""

    def __init__(self, statement: Statement, scene: tuple[Any, dict[str, Any]]) -> None:
        self.statement, self.scene, self.text = statement, scene, statement.source.text
        self.parents = {
            child: node for node in ast.walk(statement.node) for child in ast.iter_child_nodes(node)
        }
        roots = [statement.value, *filter(None, [getattr(statement.target, "slice", None)])]
        self.parts: list[Any] = [x for root in roots for x in ast.walk(root) if self._is_part(x)]
        self.values = {part: self.evaluated(self.text(part)) for part in self.parts}

    def _is_part(self, node: Any) -> bool:
        parent = self.parents.get(node)
        is_called = isinstance(parent, ast.Call) and parent.func is node
        is_expression = isinstance(node, ast.expr) and not isinstance(node, ast.Starred)
        return is_expression and not is_called and node.lineno == node.end_lineno

    def evaluated(self, text: str) -> Any:
        """The number or the array that an expression gives in the scene, or None."""
        with suppress(*FAILURES):
            return value if is_number(value := eval(f"({text})", *self.scene)) else None
        return None

    @cached_property
    def names(self) -> dict[str, Any]:
        """What could be written here: variables, their attributes and items, and what is nearby."""
        outer, local = self.scene
        found = {k: x for k, x in outer.originals.items() if is_number(x) and k[0] != "_"} | local
        for name, holder in local.items():
            for key, x in contents(holder) or () if not isinstance(holder, list | tuple) else ():
                if isinstance(key, str):
                    found[f"{name}[{key!r}]" if isinstance(holder, dict) else f"{name}.{key}"] = x
        for node in ast.walk(self.statement.source.tree):
            if (
                isinstance(node, ast.Subscript | ast.Attribute | ast.Name)
                and node.lineno == node.end_lineno
            ):
                text = self.text(node)
                if text.replace('"', "'") not in found:
                    found.setdefault(text, self.evaluated(text))
        here = self.statement.node.lineno
        for loop in ast.walk(self.statement.source.tree):
            if isinstance(loop, ast.For) and not loop.lineno <= here <= (loop.end_lineno or 0):
                for counter in ast.walk(loop.target):  # what a finished loop left behind
                    found.pop(getattr(counter, "id", ""), None)
        usable = {name: x for name, x in found.items() if is_number(x)}
        return dict(
            sorted(
                usable.items(),
                key=lambda item: item[0].partition(".")[0].partition("[")[0] not in local,
            )
        )

    @cached_property
    def arrays(self) -> list[str]:
        """The names of arrays."""
        return [name for name, x in self.names.items() if np.ndim(x)]

    @cached_property
    def numbers(self) -> list[str]:
        """The names of numbers, and the lengths of arrays, one for each value."""
        found = {name: x for name, x in self.names.items() if not np.ndim(x)}
        lengths = {
            n: f"{name}.shape[{axis}]" if axis else f"len({name})"
            for name in self.arrays[::-1]
            for axis, n in enumerate(self.names[name].shape)
        }
        sizes = {self.names[name].size: f"{name}.size" for name in self.arrays[::-1]}
        return ["2", *found, *(text for n, text in (sizes | lengths).items() if n > 1)]

    @cached_property
    def products(self) -> list[str]:
        """Products of two or three sizes, one for each value."""
        sizes = {
            x: name
            for name in self.numbers[:0:-1]
            if type(x := self.evaluated(name)) is int and x > 1
        }
        named = [name for name, x in self.names.items() if type(x) is int and x > 1]
        pool = list(dict.fromkeys([*named, *sizes.values()]))[:9]
        texts = (" * ".join(group) for n in (2, 3) for group in combinations(pool, n))
        return list({self.evaluated(text): text for text in list(texts)[::-1]}.values())[::-1]

    @cached_property
    def literals(self) -> list[str]:
        """The fractions that are written in its file."""
        return sorted(
            set(re.findall(r"\b0\.\d+\b", b"".join(self.statement.source.lines).decode()))
        )[:20]

    @cached_property
    def functions(self) -> list[str]:
        """The user's own functions of one argument."""
        return [
            name
            for name, f in self.scene[0].originals.items()
            if isinstance(f, FunctionType) and f.__code__.co_filename == self.statement.source.file
            if f.__code__.co_argcount - len(f.__defaults__ or ()) == 1
        ]

    def _put(self, node: Any, text: str, cost: float, kind: str = "rule", says: str = "") -> Edit:
        """`text` for `node`, in brackets if it binds more loosely than its place needs."""
        says = says or f"It has `{self.text(node)}` where it needs `{text}`."
        parent, line = self.parents.get(node), self.statement.source.lines[node.lineno - 1]
        is_bracketed = (
            line[node.col_offset - 1 : node.col_offset]
            + line[node.end_col_offset : node.end_col_offset + 1]
            == b"()"
        )
        if isinstance(parent, ast.BinOp):
            needed = _binding(parent) + (parent.right is node or isinstance(parent.op, ast.Pow))
        elif isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node:
            needed = 5
        else:
            needed = 2 * isinstance(parent, ast.UnaryOp)
        if needed and not is_bracketed and _binding_of(text) < needed:
            text = f"({text})"
        return Edit(node.lineno, node.col_offset, node.end_col_offset, text, cost, kind, says)

    def _operand(self, node: Any, binding: int = 5) -> str:
        return self.text(node) if _binding(node) >= binding else f"({self.text(node)})"

    def _between(self, left: Any, right: Any, old: str, new: str, kind: str) -> Iterator[Edit]:
        """Another operator between two operands."""
        gap = self.statement.source.lines[left.end_lineno - 1][
            left.end_col_offset : right.col_offset
        ]
        if left.end_lineno == right.lineno and old.encode() in gap:
            start = left.end_col_offset + gap.index(old.encode())
            says = f"It has `{old}` where it needs `{new}`."
            yield Edit(right.lineno, start, start + len(old), new, 1, kind, says)

    def changes(self) -> Iterator[Edit]:
        """Edits to what is written: another name, operator, number or function, or one less."""
        for part in self.parts:
            value, text = self.values[part], self.text(part)
            if isinstance(part, ast.Name | ast.Attribute | ast.Subscript) and is_number(value):
                cost = 1.7 if self._is_only_use(part) else 1.1
                yield from (
                    self._put(part, name, cost) for name in self._like(value) if name != text
                )
            if isinstance(part, ast.BinOp) and (sign := _SIGNS.get(type(part.op))):
                is_sum = sign in "+-"
                for other in _OTHER_SIGNS[sign]:
                    yield from self._between(
                        part.left, part.right, sign, other, "sign" if is_sum else "rule"
                    )
                left, right = (
                    self._operand(x, _binding(part) + 1) for x in (part.left, part.right)
                )
                yield self._put(part, f"{right} {sign} {left}", 1, "sign" if is_sum else "shape")
                for kept, dropped in permutations((part.left, part.right)):
                    says = f"It has a {'term' if is_sum else 'factor'} `{self.text(dropped)}` too many."
                    yield self._put(
                        part, self.text(kept), 1.2, "extra" if is_sum else "scale", says
                    )
                yield from (self._put(part, x, 1.05) for x in self._regroupings(part, sign))
            elif isinstance(part, ast.UnaryOp):
                kind, says = (
                    ("shape", "") if self._is_index(part) else ("sign", "It has the wrong sign.")
                )
                yield self._put(part, self.text(part.operand), 1, kind, says)
            elif isinstance(part, ast.Compare):
                left, right = self._operand(part.left, 1), self._operand(part.comparators[0], 1)
                yield from (self._put(part, f"{left} {sign} {right}", 1) for sign in _COMPARISONS)
            elif isinstance(part, ast.Call):
                yield from self._of_call(part)
            elif isinstance(part, ast.Attribute | ast.Subscript) and np.ndim(
                self.values.get(part.value)
            ):
                yield self._put(part, self.text(part.value), 1, "shape")
            elif isinstance(part, ast.Tuple | ast.List):
                yield from (self._put(part, x, 1.1, "shape") for x in self._swaps(part, part.elts))
            elif isinstance(part, ast.Slice):
                twins = [
                    x
                    for x in self.parts
                    if isinstance(x, ast.Slice)
                    and self.text(x) == text
                    and self.parents[x] is self.parents[part]
                ]
                for new in self._slices(part):
                    says = f"It has `{text}` where it needs `{new}`."
                    yield Edit(
                        part.lineno,
                        part.col_offset,
                        part.end_col_offset or 0,
                        new,
                        1.2,
                        "shape",
                        says,
                    )
                    if twins[1:] and part is twins[0]:
                        yield self._at_each(twins, new, 1.3)
            elif isinstance(part, ast.Constant) and is_number(value):
                others = (
                    (not value,)
                    if type(value) is bool
                    else (value + 1, value - 1, -value, 2 * value, value / 2, 0, 1, -1)
                )
                yield from (
                    self._put(part, str(x), 1, "scale") for x in dict.fromkeys(others) if x != value
                )
                yield from (self._put(part, name, 1.3, "scale") for name in self.literals)
            if is_number(value) and not np.ndim(value):
                yield from (self._put(part, name, 1.4, "scale") for name in self.numbers)
                if part is self.statement.value or type(value) is int and not self._is_index(part):
                    yield from (self._put(part, x, 1.45, "scale") for x in self.products)
            if isinstance(value, np.ndarray) and value.ndim > 2:
                for axes in permutations(range(value.ndim)) if value.ndim < 5 else ():
                    yield self._put(part, f"{self._operand(part)}.transpose{axes}", 1.6, "shape")
            if isinstance(value, np.ndarray) and value.ndim > 1:
                turned = f"{self._operand(part)}{'.T' if value.ndim == 2 else '.swapaxes(-1, -2)'}"
                yield self._put(part, turned, 1.2, "shape", f"It needs the transpose of `{text}`.")
            if isinstance(value, int | np.integer) and not isinstance(part, ast.Constant):
                yield from (
                    self._put(part, f"{text} {step}", 1.2, "samples") for step in ("+ 1", "- 1")
                )
        value = self.statement.value
        if value in self.values and (
            whole := re.sub(r":\s*(-\w+)(?=\s*[,\]])", r":\1 or None", self.text(value))
        ) != self.text(value):
            yield self._put(value, whole, 0.9, "shape", "A slice that ends at -0 is empty.")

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
        left, right = self._operand(part.left, 2), self._operand(part.right, 2)
        if isinstance(inner := part.right, ast.BinOp):
            a, b = self._operand(inner.left, 2), self._operand(inner.right, 3)
            yield f"({left} {sign} {a}) {_SIGNS.get(type(inner.op), '*')} {b}"
        if isinstance(inner := part.left, ast.BinOp):
            a, b = self._operand(inner.left, 2), self._operand(inner.right, 2)
            yield f"{a} {_SIGNS.get(type(inner.op), '*')} ({b} {sign} {right})"
        for call, form in (
            (part.left, f"{{}} {sign} {right}"),
            (part.right, f"{left} {sign} {{}}"),
        ):
            if isinstance(call, ast.Call) and call.args:
                yield self._with_first(call, form.format(self._operand(call.args[0], 3)))

    def _with_first(self, call: ast.Call, text: str) -> str:
        first: Any = call.args[0]
        return self.text(call, Edit(first.lineno, first.col_offset, first.end_col_offset, text))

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
                spans = (
                    (x.lineno, x.col_offset, x.end_col_offset, self.text(y))
                    for x, y in ((b, a), (a, b))
                )
                yield self.text(node, *(Edit(*span) for span in spans))

    def _of_call(self, call: ast.Call) -> Iterator[Edit]:
        function, text = call.func, self.text(call)
        name = getattr(function, "attr", getattr(function, "id", ""))
        others = [x for family in _FAMILIES if name in family for x in family]
        for other in others + self.functions * isinstance(function, ast.Name):
            end: Any = function.end_col_offset
            says = f"It has `{name}` where it needs `{other}`."
            yield Edit(
                call.lineno,
                end - len(name.encode()),
                end,
                other,
                1,
                "scale" if other in _FAMILIES[0] else "rule",
                says,
            )
        owner = getattr(function, "value", None)
        given = [
            x for x in (owner, *call.args) if np.ndim(self.values.get(x)) or name == "reversed"
        ]
        yield from (self._put(call, self.text(x), 1.3) for x in given if x is not None)
        yield from (
            self._put(call, x, 1, "shape")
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
                yield self._put(
                    call, f"{text[:-1]}{comma}{option})", 1.1, "shape", f"It needs `{option}`."
                )
        if call.args and isinstance(inner := call.args[0], ast.BinOp):  # a bracket closes too late
            outside = f"{_SIGNS.get(type(inner.op), '*')} {self._operand(inner.right, 3)}"
            yield self._put(call, f"{self._with_first(call, self.text(inner.left))} {outside}", 1.3)
        if name == "append" and owner is not None and call.args:
            yield self._put(
                call, f"{self.text(owner)}.insert(0, {self.text(call.args[0])})", 1.3, "shape"
            )
        if name == "range":
            yield self._put(call, f"reversed({text})", 1)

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
                text = f"np.{'subtract' if old == '-=' else 'add'}.at({self.text(target.value)}, {index}, {value})"
                says = "An index that comes twice counts once: it needs `np.add.at`."
                yield Edit(
                    node.lineno, node.col_offset, node.end_col_offset, text, 1.2, "missing", says
                )
            target = target.value
        if isinstance(target, ast.Tuple):
            yield from (self._put(target, x, 1.1) for x in self._swaps(target, target.elts))
        elif old != "=":
            yield Edit(
                node.lineno,
                node.col_offset,
                node.end_col_offset,
                "pass",
                1.6,
                "extra",
                "It should not be there.",
            )
        for other in self.arrays:
            is_alike = np.shape(self.names[other]) == np.shape(
                self.evaluated(self.text(target if stored is not None else node.value))
            )
            if other != self.text(target) and is_alike:
                yield self._put(
                    target,
                    other,
                    1.4,
                    "missing",
                    f"It writes to `{name}` where it needs `{other}`.",
                )

    @cached_property
    def terms(self) -> list[Any]:
        """The whole value, each of several results, and each term of a sum or argument of a call."""
        return [
            part
            for part in self.parts
            if is_number(self.values[part]) and not isinstance(part, ast.Constant)
            if not (
                isinstance(parent := self.parents.get(part), ast.BinOp | ast.UnaryOp)
                and _binding(parent) > 1
            )
            if not isinstance(parent, ast.Attribute | ast.Subscript) or self._is_summed(part)
        ]

    def _is_summed(self, part: Any) -> bool:
        return getattr(self.parents[part], "attr", "") in ("sum", "mean", "dot", "T")

    def scalings(self) -> Iterator[Edit]:
        """A missing sign, or a missing number."""
        for part in self.terms:
            text, deep = self._operand(part, 2), 0.1 * (part is not self.statement.value)
            yield self._put(
                part, f"-{text}", 1.5 + deep, "sign", f"`{self.text(part)}` has the wrong sign."
            )
            for number in self.numbers:
                for new, what in (
                    (f"{text} / {number}", "a division by"),
                    (f"{number} * {text}", "the factor"),
                ):
                    yield self._put(part, new, 1.5 + deep, "scale", f"It lacks {what} `{number}`.")

    def wrappings(self) -> Iterator[Edit]:
        """A missing function, sum or slice."""
        for part in self.parts:
            if is_number(value := self.values[part]) and not isinstance(part, ast.Constant):
                wrappers = _WRAPPERS if np.ndim(value) else ["np.sqrt({})", "{} ** 2", "1 - {}"]
                for wrapper in (*wrappers, *(f"{f}({{}})" for f in self.functions)):
                    inside = self.text(part) if "({})" in wrapper else self._operand(part)
                    yield self._put(part, wrapper.format(inside), 1.7)
        whole, target = self.statement.value, self.statement.target
        if not np.ndim(self.values.get(whole)) and isinstance(target, ast.Subscript):
            for form in (
                "{}",
                "-{}",
                "-{}.sum(axis=0)",
                "-{}.sum(axis=1)",
            ):  # one number for each row
                yield from (self._put(whole, form.format(name), 1.7) for name in self.arrays)
        for index in self.parts:
            if isinstance(index, ast.Tuple) and isinstance(self.parents.get(index), ast.Subscript):
                yield from self._strided(index)
        uses: dict[str, list[Any]] = {}
        for part in ast.walk(whole) if whole in self.values else ():
            if isinstance(part, ast.Name) and np.ndim(self.values.get(part)):
                uses.setdefault(part.id, []).append(part)
        for name, spots in uses.items():
            yield from (
                self._at_each(spots, x, 1.3) for x in (f"{name}[1:]", *self.arrays) if spots[1:]
            )

    def _strided(self, index: ast.Tuple) -> Iterator[Edit]:
        """A stride for each position of an index that is a sum, as in [i + a, j + b]."""
        starts = [getattr(getattr(x, "lower", x), "left", None) for x in index.elts[::-1]]
        spots = [x for x in starts if isinstance(x, ast.Name)]
        for name in self.numbers if spots else ():
            edits = (
                Edit(x.lineno, x.col_offset, x.end_col_offset or 0, f"{x.id} * {name}")
                for x in spots
            )
            yield self._put(
                index, self.text(index, *edits), 1.3, "shape", f"It lacks the stride `{name}`."
            )

    def _at_each(self, spots: list[Any], new: str, cost: float) -> Edit:
        """For one slip that was made in several places."""
        first, *_, last = spots = sorted(spots, key=lambda x: x.col_offset)
        line = self.statement.source.lines[first.lineno - 1]
        text = new.join(line[a.end_col_offset : b.col_offset].decode() for a, b in pairwise(spots))
        says = f"It has `{self.text(first)}` where it needs `{new}`."
        return Edit(
            first.lineno,
            first.col_offset,
            last.end_col_offset,
            new + text + new,
            cost,
            "rule",
            says,
        )

    def additions(self) -> Iterator[Edit]:
        """A factor that is missing or has the wrong formula, or a missing term."""
        factors = [form.format(name) for form in _FACTORS for name in self.arrays]
        factors += [f"{f}({name})" for f in self.functions for name in self.arrays]
        factors += [f"(2 * {x})" for x in self.numbers] + [f"np.sqrt({x})" for x in self.numbers]
        rates = [name for name in self.numbers if isinstance(self.names.get(name), float)]
        scales = ["", *(f"{k}{x} * " for x in rates for k in ("", "2 * "))]
        scales += [f"{x} / {m} * " for x in rates for m in self.numbers if m not in rates]
        factors = {x: np.shape(value) for x in factors if is_number(value := self.evaluated(x))}  # type: ignore[assignment]
        for part in self.parts:
            if not is_number(value := self.values[part]) or type(value) is int:
                continue
            shape, parent = np.shape(value), self.parents.get(part)
            fitting = [x for x, size in factors.items() if _fits(size, shape)]  # type: ignore[attr-defined]
            if isinstance(parent, ast.BinOp) and _binding(parent) == 2 and shape:
                yield from (self._put(part, x, 2) for x in fitting)
            if isinstance(part, ast.Constant):
                continue
            if part in self.terms or isinstance(getattr(parent, "op", None), ast.MatMult):
                text = self._operand(part, 2)
                for x in fitting:
                    yield self._put(part, f"{text} * {x}", 2, "rule", f"It lacks the factor `{x}`.")
                    if x in self.names or x[0] == "(" or "sqrt" in x:
                        yield self._put(
                            part, f"{text} / {x}", 2.1, "rule", f"It lacks a division by `{x}`."
                        )
            alike = [name for name in self.names if _fits(np.shape(self.names[name]), shape)]
            terms = ["1", *alike, *(form.format(self._operand(part)) for form in _CENTRES)]
            if part in self.terms:
                terms += [
                    k + name
                    for k in scales[1:]
                    for name in alike
                    if np.ndim(self.names[name]) == len(shape)
                ]
            terms += [
                form.format(f"({self._operand(part, 2)} * {name})")
                for form in _CENTRES[2:]
                for name in alike
            ]
            if part is self.statement.value:
                terms += [
                    f"{a} * {b}"
                    for a, b in combinations(
                        [x for x in alike if np.shape(self.names[x]) == shape][:25], 2
                    )
                ]
                for y, g in permutations(
                    [x for x in alike if np.shape(self.names[x]) == shape][:10], 2
                ):
                    for axis in (0, -1):  # the rule of a softmax
                        yield self._put(
                            part, f"{y} * ({g} - ({g} * {y}).sum(axis={axis}, keepdims=True))", 2.2
                        )
            terms += [
                f"{y} * ({self._operand(part, 2)} * {y}).sum(axis=-1, keepdims=True)" for y in alike
            ]
            for term in terms:
                for sign in "+-":
                    says = f"It lacks the term `{sign} {term}`."
                    yield self._put(
                        part,
                        f"{self._operand(part, 1)} {sign} {term}",
                        2 + len(term) / 100,
                        "missing",
                        says,
                    )


def is_number(x: Any) -> bool:
    """Whether it is a number, or an array of them."""
    if isinstance(x, np.ndarray | np.generic):
        return x.dtype.kind in "fiub"
    return isinstance(x, int | float)


def _fits(shape: tuple[int, ...], wider: tuple[int, ...]) -> bool:
    pairs = zip(shape[::-1], wider[::-1], strict=False)
    return len(shape) <= len(wider) and all(size in (1, other) for size, other in pairs)


@lru_cache(4096)
def _binding_of(text: str) -> int:
    if text.isidentifier() or re.fullmatch(r"\([^()]*\)", text):
        return 5
    try:
        return _binding(ast.parse(text, mode="eval").body)
    except SyntaxError:  # its trial will fail
        return 5


def _binding(node: Any) -> int:
    """How tightly an expression holds together."""
    if isinstance(node, ast.BinOp):
        return {ast.Add: 1, ast.Sub: 1, ast.Pow: 4, ast.BitAnd: 0, ast.BitOr: 0}.get(
            type(node.op), 2
        )  # type: ignore[call-overload,no-any-return]
    if isinstance(node, ast.UnaryOp):
        return 3
    return 0 if isinstance(node, ast.Compare | ast.BoolOp | ast.IfExp | ast.Lambda) else 5
