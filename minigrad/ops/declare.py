"""Shorthand for declaring the built-in operations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.core import NUMPY, Op, Value
from minigrad.core.op import Rule


def pointwise(name: str, forward: Callable[..., Value], *rules: Rule | None, **traits: Any) -> Op:
    """An elementwise operation. It answers to NumPy's ufunc of that name, if there is one."""
    op = Op(name, forward, *rules, elementwise=True, **traits)
    ufunc = getattr(np, name, None)
    NUMPY[ufunc if isinstance(ufunc, np.ufunc) else name] = op
    return op
