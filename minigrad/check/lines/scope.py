"""What a statement could have been written with, and how new text is put into it."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import combinations, pairwise
from types import FunctionType
from typing import Any

import numpy as np

from minigrad.check.arguments import is_number
from minigrad.check.lines.source import Edit, Statement, instead
from minigrad.check.lines.watching import FAILURES
from minigrad.nn.contents import contents


class Scope:
    """A statement's `parts`, and what its variables were in one run: `scene`."""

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

    def put(self, node: Any, text: str, cost: float, kind: str = "rule", says: str = "") -> Edit:
        """`text` for `node`, in brackets if it binds more loosely than its place needs."""
        says = says or instead(self.text(node), text)
        parent, line = self.parents.get(node), self.statement.source.lines[node.lineno - 1]
        is_bracketed = (
            line[node.col_offset - 1 : node.col_offset]
            + line[node.end_col_offset : node.end_col_offset + 1]
            == b"()"
        )
        if isinstance(parent, ast.BinOp):
            needed = binding(parent) + (parent.right is node or isinstance(parent.op, ast.Pow))
        elif isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node:
            needed = 5
        else:
            needed = 2 * isinstance(parent, ast.UnaryOp)
        if needed and not is_bracketed and _binding_of(text) < needed:
            text = f"({text})"
        return Edit.over(node, text, cost, kind, says)

    def operand(self, node: Any, needed: int = 5) -> str:
        return self.text(node) if binding(node) >= needed else f"({self.text(node)})"

    def at_each(self, spots: list[Any], new: str, cost: float) -> Edit:
        """For one slip that was made in several places."""
        first, *_, last = spots = sorted(spots, key=lambda x: x.col_offset)
        line = self.statement.source.lines[first.lineno - 1]
        text = new.join(line[a.end_col_offset : b.col_offset].decode() for a, b in pairwise(spots))
        edit = Edit.over(first, new + text + new, cost, "rule", instead(self.text(first), new))
        return edit._replace(stop=last.end_col_offset)

    def has_axes(self, part: Any) -> bool:
        """Whether a part is an array."""
        return bool(np.ndim(self.values.get(part, 0)))


@lru_cache(4096)
def _binding_of(text: str) -> int:
    if text.isidentifier() or re.fullmatch(r"\([^()]*\)", text):
        return 5
    try:
        return binding(ast.parse(text, mode="eval").body)
    except SyntaxError:  # its trial will fail
        return 5


def binding(node: Any) -> int:
    """How tightly an expression holds together."""
    if isinstance(node, ast.BinOp):
        return {ast.Add: 1, ast.Sub: 1, ast.Pow: 4, ast.BitAnd: 0, ast.BitOr: 0}.get(
            type(node.op), 2
        )
    if isinstance(node, ast.UnaryOp):
        return 3
    return 0 if isinstance(node, ast.Compare | ast.BoolOp | ast.IfExp | ast.Lambda) else 5
