"""Shorthand for declaring the built-in operations."""

from collections.abc import Callable
from operator import index
from typing import Any

import numpy as np

from minigrad.core import NUMPY, Op, Tensor, Value
from minigrad.core.dispatch import tensors_in, values_of
from minigrad.core.op import Rule
from minigrad.core.unused import BY_MATRIX


def pointwise(name: str, forward: Callable[..., Value], *rules: Rule | None, **traits: Any) -> Op:
    """An elementwise operation. It answers to NumPy's ufunc of that name, if there is one."""
    op = Op(name, forward, *rules, elementwise=True, **traits)
    ufunc = getattr(np, name, None)
    NUMPY[ufunc if isinstance(ufunc, np.ufunc) else name] = op
    return op


def by_matrix(
    name: str,
    forward: Callable[..., Value],
    *rules: Rule | None,
    columns: int | None = None,
    **traits: Any,
) -> Op:
    """An operation on each matrix of a stack, and on each column of its input number `columns`."""
    op = Op(name, forward, *rules, **traits)
    BY_MATRIX[op] = columns
    return op


def as_tensor(x: Value) -> Tensor:
    """An argument as a tensor. NumPy hands a call over even if only another argument is one."""
    if isinstance(x, Tensor):
        return x
    if type(x) in (list, tuple) and any(True for _ in tensors_in(x)):
        return np.stack([as_tensor(item) for item in x])  # type: ignore[return-value]
    return Tensor(x)


def integers(setting: Any) -> tuple[int, ...]:
    """One integer or several, such as a shape, in a tuple that later writes cannot change."""
    setting = values_of(setting) if isinstance(setting, Tensor) else setting
    return tuple(map(index, setting)) if np.iterable(setting) else (index(setting),)


def along(axis: int, part: Any) -> tuple[Any, ...]:
    """The index that applies `part` to one axis, counted from the front."""
    return (slice(None),) * axis + (part,)


def is_plain(x: Value) -> bool:
    """Whether a rule is running on NumPy's own arrays, where it may take a quicker way."""
    return isinstance(x, np.ndarray | np.generic)
