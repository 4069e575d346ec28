"""Writing the Python that stands between a caller and a program.

On each call it checks that all which the trace read is as it was, copies the arrays in, runs the
program, and stores what that changed. Only our own names get into its text.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from types import CellType
from typing import Any

MISS = object()  # the result of a call that the trace does not hold for
_compiled = lru_cache(64)(compile)
Run = Callable[[int], bool]


class Script:
    """The three parts of `call(args, options, run)`: its checks, its stores and its result."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {"MISS": MISS}
        self._constants: dict[int, str] = {}
        self.checks: list[str] = []
        self.before: list[str] = []  # just before the run
        self.undo: list[str] = []  # if one of the program's guards fails
        self.stores: list[str] = []
        self.result = "None"
        self.variables: dict[int, str] = {}  # containers, which are known by where they are

    def constant(self, thing: Any) -> str:
        """A name for `thing`."""
        name = self._constants.setdefault(id(thing), f"c{len(self._constants)}")
        self.names[name] = thing
        return name

    def variable(self, expression: str) -> str:
        """A name for what `expression` gives on each call."""
        self.checks.append(f"{(name := f'v{len(self.checks)}')} = {expression}")
        return name

    def stored(self, expression: str) -> str:
        """A name for what `expression` gives after each run."""
        self.stores.append(f"{(name := f's{len(self.stores)}')} = {expression}")
        return name

    def require(self, condition: str) -> None:
        """The trace holds only if `condition` does."""
        self.checks.append(f"if not ({condition}): return MISS")

    def place(self, holder: Any, key: Any) -> str:
        """An expression for a member, which may also be assigned to."""
        if isinstance(holder, CellType):
            return f"{self.constant(holder)}.cell_contents"
        if isinstance(holder, list | tuple | dict):
            return (
                f"{self.variables.get(id(holder)) or self.constant(holder)}[{self.constant(key)}]"
            )
        if hasattr(holder, "__dict__") and (key in vars(holder) or not hasattr(holder, key)):
            return f"{self.constant(vars(holder))}[{self.constant(key)}]"
        return f"getattr({self.constant(holder)}, {self.constant(key)})"

    def require_absent(self, holder: Any, key: Any) -> None:
        """The trace holds only while `holder` lacks `key`."""
        names = holder if isinstance(holder, dict) else getattr(holder, "__dict__", ())
        self.require(f"{self.constant(key)} not in {self.constant(names)}")

    def require_same(self, v: str, thing: Any) -> None:
        """The trace holds only while `v` is `thing`, or an equal one of its type."""
        c, kind = self.constant(thing), self.constant(type(thing))
        self.require(f"{v} is {c} or (type({v}) is {kind} and {v} == {c})")

    def function(self) -> Callable[[Any, Any, Run], Any]:
        """The finished function."""
        lines = [
            "def call(args, options, run):",
            "    try:",
            *(f"        {line}" for line in self.checks),
            "    except (LookupError, AttributeError, TypeError, ValueError):",
            "        return MISS",
            *(f"    {line}" for line in self.before),
            "    if not run(0):",
            *(f"        {line}" for line in [*self.undo, "return MISS"]),
            *(f"    {line}" for line in [*self.stores, f"return {self.result}"]),
        ]
        exec(_compiled("\n".join(lines), "<guards>", "exec"), self.names)
        return self.names.pop("call")  # type: ignore[no-any-return]
