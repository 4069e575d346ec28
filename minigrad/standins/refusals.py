"""Giving up on stand-ins, so that the caller can run the code plainly."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The reasons given so far, while code runs on stand-ins.
REFUSALS: ContextVar[list[str] | None] = ContextVar("refusals", default=None)


class CannotTrace(Exception):
    """The code must run on real arrays. The message says why."""


def refuse(reason: str) -> CannotTrace:
    """An error to raise. It is noted too, in case the user's code catches it."""
    if (noted := REFUSALS.get()) is not None:
        noted.append(reason)
    return CannotTrace(reason)


@contextmanager
def attempt() -> Iterator[None]:
    """Turn any failure into `CannotTrace`. If it is a real fault, the plain run will raise it."""
    noted: list[str] = []
    token = REFUSALS.set(noted)
    try:
        yield
    except Exception as error:
        noted.append(f"tracing it raised {type(error).__name__}: {error}".splitlines()[0])
    finally:
        REFUSALS.reset(token)
    if noted:
        raise CannotTrace(noted[0])
