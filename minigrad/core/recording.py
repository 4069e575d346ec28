"""The switch that says whether operations join the graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar, overload

F = TypeVar("F", bound=Callable[..., Any])

RECORDING = ContextVar("recording", default=True)


class Switch(Protocol):
    """A context manager that is a decorator too."""

    def __enter__(self) -> None: ...
    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> bool | None: ...
    def __call__(self, function: F, /) -> F: ...


@contextmanager
def recording(enabled: bool) -> Iterator[None]:
    """Turn recording on or off, in this thread alone."""
    token = RECORDING.set(enabled)
    try:
        yield
    finally:
        RECORDING.reset(token)


@overload
def no_grad() -> Switch: ...
@overload
def no_grad(function: F, /) -> F: ...
def no_grad(function: F | None = None, /) -> Switch | F:
    """Record nothing, in this thread: `with mg.no_grad():`, or `@mg.no_grad()` on a function."""
    return recording(False) if function is None else recording(False)(function)
