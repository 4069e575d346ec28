"""Copies of the user's code, with all that it reaches: closures, globals, classes and objects.

The checker runs them on tensors, and with edits, while the originals stay as they are.
"""

from __future__ import annotations

import builtins
import copy
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from minigrad.engine import Op, Tensor
from minigrad.nn import Module
from minigrad.nn.contents import attributes, is_users

_PLAIN = (int, float, complex, str, bytes, type(None), range, slice, np.generic, np.dtype, Op)
_STATEFUL = (Tensor, np.random.Generator, np.random.RandomState, random.Random, set)


def is_users_function(thing: Any) -> bool:
    """Whether it is a function from the user's own script, module or notebook."""
    return isinstance(thing, FunctionType) and is_users(str(thing.__globals__.get("__name__")))


class Copier:
    """Call it on anything to get the copy. `memo` has what stands for an object, by its id."""

    def __init__(self, memo: Mapping[int, Any] | None = None) -> None:
        self.memo = dict(memo or {})
        self.originals: list[Any] = []  # an id is only as lasting as its object

    def array(self, array: Any) -> Any:
        """What stands for an array."""
        return array.copy("K")

    def code(self, code: CodeType) -> CodeType:
        """What stands for a function's code."""
        return code

    def foreign(self, thing: Any) -> Any:
        """What stands for a module, a built-in, or another library's function or object."""
        return thing

    def __call__(self, thing: Any) -> Any:
        if isinstance(thing, _PLAIN):
            return thing
        if id(thing) not in self.memo:
            self._keep(thing, self._copied(thing))
        return self.memo[id(thing)]

    def _keep(self, thing: Any, twin: Any) -> Any:
        self.memo[id(thing)] = twin
        self.originals.append(thing)
        return twin

    def _copied(self, thing: Any) -> Any:
        kind = type(thing)
        if isinstance(thing, np.ndarray):
            return self.array(thing)
        if isinstance(thing, _STATEFUL) or hasattr(kind, "iloc"):
            return copy.deepcopy(thing)
        if isinstance(thing, tuple):
            return getattr(thing, "_make", kind)([*map(self, thing)])
        if isinstance(thing, list | dict):
            twin = self._keep(thing, copy.copy(thing))
            for key, item in thing.items() if isinstance(thing, dict) else enumerate(thing):
                twin[key] = self(item)
            return twin
        if kind is partial:
            return partial(self(thing.func), *self(thing.args), **self(thing.keywords))
        if kind is MethodType and (
            is_users_function(thing.__func__) or self._opens(thing.__self__)
        ):
            return MethodType(self(thing.__func__), self(thing.__self__))
        if kind in (staticmethod, classmethod):
            return kind(self(thing.__func__))
        if kind is property:
            return property(self(thing.fget), self(thing.fset))
        if is_users_function(thing):
            return self._function(thing)
        if isinstance(thing, type) and is_users(thing.__module__):
            return self._class(thing)
        if self._opens(thing):
            twin = self._keep(
                thing, object.__new__(self(kind)) if kind is not SimpleNamespace else kind()
            )
            for name, item in attributes(thing, of_class=False).items():
                object.__setattr__(twin, name, self(item))
            return twin
        return self.foreign(thing)

    def _opens(self, thing: Any) -> bool:
        is_own = is_users(type(thing).__module__) and not isinstance(thing, type)
        return is_own or isinstance(thing, Module | SimpleNamespace)

    def _function(self, f: FunctionType) -> FunctionType:
        names = self.memo.get(-id(f.__globals__))
        if names is None:
            names = self.memo[-id(f.__globals__)] = _Globals(f.__globals__, self)
        code, cells = (
            self.code(f.__code__),
            dict(zip(f.__code__.co_freevars, f.__closure__ or (), strict=True)),
        )
        # A cell may lead back to this function, so fill the new ones once that exists.
        fresh = [cell for cell in cells.values() if id(cell) not in self.memo]
        for cell in fresh:
            self._keep(cell, CellType())
        closure = tuple(self.memo[id(cells[name])] for name in code.co_freevars)
        twin: FunctionType = self._keep(f, FunctionType(code, names, f.__name__, None, closure))
        for cell in fresh:
            with suppress(ValueError):  # the variable has not been set yet
                self.memo[id(cell)].cell_contents = self(cell.cell_contents)
        twin.__defaults__, twin.__kwdefaults__ = self(f.__defaults__), self(f.__kwdefaults__)
        return twin

    def _class(self, kind: type) -> type:
        """A subclass would not do: `super()` in a copied method must lead to copied methods."""
        if type(kind).__name__ not in ("type", "ABCMeta") or issubclass(kind, tuple | Exception):
            return kind
        maker: Any = type(kind)
        bases = tuple(self(base) if is_users(base.__module__) else base for base in kind.__bases__)
        twin: type = self._keep(kind, maker(kind.__name__, bases, {"__module__": kind.__module__}))
        for name, member in vars(kind).items():
            is_method = isinstance(member, FunctionType | staticmethod | classmethod | property)
            if is_method or not (name.startswith(("__", "_abc")) or hasattr(member, "__get__")):
                setattr(twin, name, self(member))
        return twin


class _Globals(dict[str, Any]):
    """A module's variables, each copied when it is first read."""

    def __init__(self, originals: dict[str, Any], copier: Callable[[Any], Any]) -> None:
        super().__init__(__builtins__=builtins, __name__=originals.get("__name__"))
        self.originals, self.copier = originals, copier

    def __missing__(self, name: str) -> Any:
        found = self.originals[name] if name in self.originals else vars(builtins)[name]
        if isinstance(found, ModuleType) and is_users(found.__name__):
            found = _Module(_Globals(vars(found), self.copier))
        self[name] = twin = found if isinstance(found, _Module) else self.copier(found)
        return twin


class _Module:
    """One of the user's modules."""

    def __init__(self, names: _Globals) -> None:
        self.__names = names

    def __getattr__(self, name: str) -> Any:
        return self.__names[name]


@contextmanager
def same_noise() -> Iterator[None]:
    """Leave NumPy's global generator as it is, so that each run draws the same dropout mask."""
    state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


@contextmanager
def traced(tracer: Callable[..., Any] | None) -> Iterator[None]:
    """Run with `tracer`, if there is one, as Python's trace function, and with the same noise."""
    before = sys.gettrace()
    with same_noise():
        sys.settrace(tracer or before)
        try:
            yield
        finally:
            sys.settrace(before)
