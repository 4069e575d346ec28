"""The switch that says whether operations join the graph."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

RECORDING = ContextVar("recording", default=True)


@contextmanager
def recording(enabled: bool) -> Iterator[None]:
    """Turn recording on or off, in this thread alone."""
    token = RECORDING.set(enabled)
    try:
        yield
    finally:
        RECORDING.reset(token)


@contextmanager
def no_grad() -> Iterator[None]:
    """Record nothing, in this thread: `with mg.no_grad():`, or `@mg.no_grad()` on a function."""
    with recording(False):
        yield
