"""Watch a function run. A constant keeps no history in the graph, yet a formula needs its 1 − y."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

from minigrad.engine import Node, Op, Tensor
from minigrad.ops import dispatch

_MOST_OPERATIONS = 300
_DECISIONS = {getattr(Tensor, name).__code__ for name in ("__bool__", "__index__", "item")}
_DECISIONS.add(dispatch.call.__code__)
_SPELLED_OUT = ("sigmoid", "softmax", "softplus", "logsumexp")
_PLUMBING = ("minigrad.ops.conversion", "minigrad.ops.dispatch", "minigrad.ops.methods")


class NoDerivation(ValueError):
    """The gradient has no formula that holds beyond these numbers, or none that could be read."""


def require_readable(operations: float) -> None:
    """Refuse a graph that is past the limit."""
    if operations > _MOST_OPERATIONS:
        raise NoDerivation(
            f"this graph has over {_MOST_OPERATIONS} operations, too many to read as a derivation: "
            "derive one layer or one step of the loop, or write the loop with arrays"
        )


class Made(NamedTuple):
    """How a node was computed."""

    op: Op
    inputs: list[Node]
    options: dict[str, Any]


class Recording:
    """What was computed, what the user's variables called it, and what was read out as a number."""

    def __init__(self) -> None:
        self.history: dict[Node, Made] = {}
        self.names: dict[Node, str] = {}
        self.integers: dict[str, int] = {}  # such as m = len(y)
        self.decisions: list[tuple[Node, str]] = []  # each with its place in the user's code, or ""
        self.codes: set[CodeType] = set()  # the user's functions that ran
        self._depths: dict[Node, int] = {}
        self._depth = 0

    @contextmanager
    def watching(self, is_users_code: bool = False) -> Iterator[None]:
        """A context in which operations are recorded, and in the user's code its variables too."""
        before: Any = sys.getprofile()
        sys.setprofile(self._on_users_event if is_users_code else self._on_event)
        try:
            yield
        finally:
            sys.setprofile(before if callable(before) else None)
            getattr(before, "enable", bool)()  # cProfile cannot be set, only enabled

    def _on_event(self, frame: FrameType, event: str, result: Any) -> None:
        if event == "return" and frame.f_code is Op.apply.__code__ and result is not None:
            call = frame.f_locals
            self.history[result.node] = Made(call["self"], call["inputs"], call["options"])

    def _on_users_event(self, frame: FrameType, event: str, result: Any) -> None:
        self._on_event(frame, event, result)
        require_readable(len(self.history) / 3)  # stable rewrites add operations of their own
        if event == "call":
            self._read_variables(frame.f_back)
            self._depth += 1
        elif event == "return":
            self._read_variables(frame)
            self.codes |= {frame.f_code} if _is_users(frame) else set()
            self._depth -= 1
            if frame.f_code in _DECISIONS and isinstance(result, int | float | np.bool_):
                call = frame.f_locals
                is_read = "self" in call or isinstance(result, bool | np.bool_)  # not np.size(t)
                for x in call.get("args", [call.get("self")]) if is_read else ():
                    if isinstance(x, Tensor):
                        self.decisions.append((x.node, _place(frame)))

    def _read_variables(self, frame: FrameType | None) -> None:
        for name, x in frame.f_locals.items() if frame and _is_users(frame) else ():
            if not str(name).isidentifier() or name.startswith("_"):
                continue
            if type(x) is int:
                self.integers.setdefault(name, x)
            # The caller's `p` counts for more than the `out` of a function that it calls.
            elif isinstance(x, Tensor) and self._depth < self._depths.get(x.node, sys.maxsize):
                self.names[x.node], self._depths[x.node] = name, self._depth

    def ancestors(self, root: Node, ends: Any = ()) -> list[Node]:
        """`root` and all that it was computed from, down to `ends`, in order of computation."""
        found, waiting = {root}, [root]
        while waiting:
            if (node := waiting.pop()) not in ends and (made := self.made(node)):
                waiting += [x for x in made.inputs if x not in found]
                found.update(made.inputs)
        return sorted(found, key=lambda node: node.order)

    def made(self, node: Node) -> Made | None:
        """How `node` was computed. A sigmoid or the like that was spelled out is one step."""
        if node.exact and node.exact.op.name in _SPELLED_OUT and node.op.name != "subtract":
            node = node.exact
        return Made(node.op, list(node.inputs), node.options) if node.op else self.history.get(node)


def _is_users(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    is_library = (
        package.startswith("namedtuple_")
        or package in ("minigrad", "numpy", "scipy")
        or package in sys.stdlib_module_names
    )
    return not is_library and frame.f_locals is not frame.f_globals


def _place(frame: Any) -> str:
    while frame.f_globals.get("__name__") in _PLUMBING:
        frame = frame.f_back
    return f"line {frame.f_lineno} of {frame.f_code.co_name}" if _is_users(frame) else ""
