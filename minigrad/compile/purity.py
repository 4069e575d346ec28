"""Noticing that a trace has changed something, which its kernel would never change again."""

from __future__ import annotations

import inspect
import operator
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import CellType, SimpleNamespace
from typing import Any

import numpy as np

from minigrad import nn, optim
from minigrad.compile.program import CannotCompile
from minigrad.engine import Op, Tensor
from minigrad.trees import children

# Puts one thing back as it was, and names it if it had changed.
Restore = Callable[[], str | None]

# The objects to look inside. Other libraries' hold caches, locks and the like.
_OPEN = (nn.Module, optim.Optimizer, Op, SimpleNamespace)


@contextmanager
def nothing_changes(roots: dict[str, Any]) -> Iterator[None]:
    """Undo any change to the global random states or to what `roots` reach, and refuse if so."""
    waiting = [("np.random", np.random), ("random", random), *roots.items()]
    seen: dict[int, Any] = {}
    watched: list[Restore] = []
    while waiting:
        name, thing = waiting.pop()
        if id(thing) not in seen:
            seen[id(thing)] = thing
            watched += _remember(name, thing)
            waiting += _reached(name, thing)
    try:
        yield
    finally:
        if changed := [what for restore in watched if (what := restore())]:
            raise CannotCompile(f"each step changes {changed[0]}")


def _is_users_function(thing: Any) -> bool:
    return inspect.isfunction(thing) and not str(thing.__globals__.get("__name__")).startswith(
        ("minigrad.", "numpy.", "contextlib")
    )


def _reached(name: str, thing: Any) -> Iterable[tuple[str, Any]]:
    if (items := children(thing)) is not None:
        return [(f"{name}[{key!r}]", item) for key, item in items]
    if isinstance(thing, CellType):
        return [(name, item) for item in _contents(thing)]
    if inspect.ismethod(thing):
        return [(name, thing.__self__), (name, thing.__func__)]
    if isinstance(thing, partial):
        return [(name, thing.func), (name, thing.args), (name, thing.keywords)]
    if isinstance(thing, _OPEN):
        methods = [(name, f) for kind in type(thing).mro() for f in vars(kind).values()]
        fields = [(f"{name}.{key}", item) for key, item in vars(thing).items()]
        return [*(method for method in methods if inspect.isfunction(method[1])), *fields]
    if _is_users_function(thing):
        code, outside = thing.__code__, thing.__globals__
        cells = zip(code.co_freevars, thing.__closure__ or (), strict=True)
        used = [(key, outside[key]) for key in code.co_names if key in outside]
        return [*used, *cells, (name, thing.__defaults__)]
    return [(name, getattr(thing, "__wrapped__", None))] if inspect.isfunction(thing) else []


def _contents(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:  # the variable has not been set yet
        return []


def _remember(name: str, thing: Any) -> Iterator[Restore]:
    stream = f"the random state of {name}"
    if isinstance(thing, np.random.Generator):
        bits = thing.bit_generator
        yield _restorer(stream, lambda: bits.state, partial(setattr, bits, "state"))
    elif thing is np.random or isinstance(thing, np.random.RandomState):
        yield _restorer(stream, partial(thing.get_state, legacy=False), thing.set_state)
    elif thing is random or type(thing) is random.Random:
        yield _restorer(stream, thing.getstate, thing.setstate)
    elif isinstance(thing, np.ndarray) and thing.flags.writeable:
        yield _restorer(name, thing.copy, partial(np.copyto, thing))
    elif isinstance(thing, Tensor) and thing.op is None:
        yield _restorer(name, lambda: np.array(thing.node.value), thing.rebind)
    elif isinstance(thing, CellType) and _contents(thing):
        write = partial(setattr, thing, "cell_contents")
        yield _restorer(name, lambda: thing.cell_contents, write, operator.is_)
    elif isinstance(thing, list):
        refill = partial(thing.__setitem__, slice(None))
        yield _restorer(name, thing.copy, refill, lambda a, b: [*map(id, a)] == [*map(id, b)])
    elif isinstance(thing, dict):
        yield _fields_restorer(lambda key: f"{name}[{key!r}]", thing)
    elif isinstance(thing, _OPEN):
        yield _fields_restorer(lambda key: f"{name}.{key}", vars(thing))
    elif _is_users_function(thing):
        yield _fields_restorer(str, thing.__globals__, thing.__code__.co_names)


def _same_numbers(a: Any, b: Any) -> bool:
    if isinstance(a, dict):
        return all(_same_numbers(a[key], b[key]) for key in a)
    return bool(a.tobytes() == b.tobytes() if isinstance(a, np.ndarray) else a == b)


def _restorer(
    name: str,
    read: Callable[[], Any],
    write: Callable[[Any], Any],
    same: Callable[[Any, Any], bool] = _same_numbers,
) -> Restore:
    before = read()

    def restore() -> str | None:
        with suppress(CannotCompile):  # it now holds a traced value
            if same(before, read()):
                return None
        write(before)
        return name

    return restore


def _fields_restorer(
    title: Callable[[Any], str], fields: dict[Any, Any], only: Iterable[str] | None = None
) -> Restore:
    before, absent = fields.copy(), object()

    def restore() -> str | None:
        keys = before | fields if only is None else only
        changed = [key for key in keys if before.get(key, absent) is not fields.get(key, absent)]
        for key in changed:
            if key in before:
                fields[key] = before[key]
            else:
                del fields[key]
        return title(changed[0]) if changed else None

    return restore
