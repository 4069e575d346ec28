"""The source of the user's functions, as statements that can be edited and compiled again."""

from __future__ import annotations

import ast
import linecache
import warnings
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple


class Edit(NamedTuple):
    """`text` in place of the bytes from `start` to `stop` of one `line`. `says` what it mends."""

    line: int
    start: int
    stop: int
    text: str
    cost: float = 1  # how unlikely a slip it undoes
    kind: str = "rule"
    says: str = ""

    @classmethod
    def over(cls, node: Any, text: str, *details: Any) -> Edit:
        """In place of the whole of `node`, which is on one line."""
        return cls(node.lineno, node.col_offset, node.end_col_offset, text, *details)

    def applied(self, line: bytes) -> bytes:
        """`line` after this edit."""
        return line[: self.start] + self.text.encode() + line[self.stop :]


def instead(old: str, new: str) -> str:
    """What most edits say."""
    return f"It has `{old}` where it needs `{new}`."


class Source:
    """A function's definition in its file. `tree` is None if that cannot be found."""

    def __init__(self, code: CodeType) -> None:
        self.code, self.file = code, code.co_filename
        self.lines = [line.encode() for line in linecache.getlines(self.file)]
        spots = [(line, column) for line, _, column, end in code.co_positions() if line and end]
        self.tree: Any = None
        for node in _definitions(b"".join(self.lines)).get(code.co_firstlineno, ()):
            start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
            is_named = getattr(node, "name", "<lambda>") == code.co_name
            if is_named and spots and start <= max(spots) <= end:
                self.tree = node

    def text(self, node: Any, *edits: Edit) -> str:
        """The text of `node`, after `edits`, which lie inside it from right to left."""
        lines = self.lines[node.lineno - 1 : node.end_lineno]
        lines[-1] = lines[-1][: node.end_col_offset]
        for edit in edits:
            lines[edit.line - node.lineno] = edit.applied(lines[edit.line - node.lineno])
        return b"".join(lines)[node.col_offset :].decode()

    def line(self, number: int, *edits: Edit) -> str:
        """One line, after `edits`, without its indentation."""
        line = self.lines[number - 1]
        for edit in edits:
            line = edit.applied(line)
        return line.decode().strip()

    def compiled(self, *edits: Edit) -> CodeType:
        """The function's code after `edits`. A wrapper gives it the variables of its closure."""
        text, margin = self.text(self.tree, *edits), " " * self.tree.col_offset
        if isinstance(self.tree, ast.Lambda):
            text, margin = f"({text})", " "
        wrapper = f"def _({', '.join(self.code.co_freevars)}):\n{margin}" if margin else ""
        code = compile(wrapper + text, self.file, "exec")
        for _ in range(1 + bool(wrapper)):
            code = [x for x in code.co_consts if isinstance(x, CodeType)][-1]
        return code

    def statements(self) -> list[Statement]:
        """All that it holds, those of inner functions too."""
        if isinstance(self.tree, ast.Lambda):
            return [Statement(self, self.tree.body, self.tree.body)]
        found = []
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr):
                if node.value is not None and not isinstance(getattr(node.value, "value", 0), str):
                    found.append(Statement(self, node, node.value))
            elif isinstance(node, ast.For | ast.If):
                found.append(
                    Statement(self, node, node.iter if isinstance(node, ast.For) else node.test)
                )
        return found


@dataclass(eq=False)
class Statement:
    """A statement, and the expression that it computes."""

    source: Source
    node: Any
    value: Any

    @property
    def target(self) -> Any:
        """What it assigns to, or None."""
        if isinstance(self.node, ast.Assign):
            return self.node.targets[0]
        return self.node.target if isinstance(self.node, ast.AugAssign | ast.AnnAssign) else None


@lru_cache(8)
def _definitions(text: bytes) -> dict[int, list[Any]]:
    """The functions in a file, by their first lines, outer ones first."""
    found: dict[int, list[Any]] = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.decode())
    except (SyntaxError, ValueError):
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = [*getattr(node, "decorator_list", ()), node][0]
            found.setdefault(first.lineno, []).append(node)
    return found
