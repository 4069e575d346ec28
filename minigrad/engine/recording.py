"""The switch that says whether operations join the graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

RECORDING = ContextVar("recording", default=True)


@contextmanager
def recording(enabled: bool) -> Iterator[None]:
    """Turn recording on or off, in this thread alone."""
    token = RECORDING.set(enabled)
    try:
        yield
    finally:
        RECORDING.reset(token)


def no_grad(function: Callable[..., Any] | None = None, /) -> Any:
    """Record nothing, in this thread: `with mg.no_grad():`, or `@mg.no_grad()` on a function."""
    return recording(False) if function is None else recording(False)(function)
