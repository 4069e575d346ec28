"""Running copies of the user's code alike each time."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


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
