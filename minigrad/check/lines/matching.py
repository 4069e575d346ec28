"""Recognising the user's variables among the values and the gradients on the tape."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from minigrad.autodiff.tape import Tape
from minigrad.engine import Array


class Known:
    """Arrays that are recognised however they are transposed or reshaped."""

    def __init__(self, arrays: Iterable[Any]) -> None:
        self.arrays: dict[int, list[Array]] = {}
        for array in arrays:
            if np.size(array) and np.isfinite(array).all() and np.any(array):
                self.arrays.setdefault(np.size(array), []).append(np.sort(array, None))
        self.stacks = {size: np.array(alike, float) for size, alike in self.arrays.items()}

    def has(self, x: Any, factors: Iterable[float] = (1,)) -> bool:
        """Whether `x` is one of them, times one of `factors`."""
        is_real = isinstance(x, float) or (isinstance(x, np.ndarray) and x.dtype.kind == "f")
        if not is_real or (stack := self.stacks.get(np.size(x))) is None:
            return False
        x = np.sort(x, None)
        tolerance = 1e-6 * max(-x[0], x[-1])
        for factor in factors:
            near = stack[abs(stack[:, -1] * factor - x[-1]) < tolerance]
            if len(near) and (abs(near * factor - x).max(axis=1) < tolerance).any():
                return True
        return False


def on_tape(tape: Tape) -> tuple[Known, Known]:
    """The values and the gradients. A gradient's parts count too, as do a few of its rows."""
    gradients = list(tape.gradients.values())
    rows = [row for g in gradients if np.ndim(g) > 1 and len(g) <= 32 for row in g]
    return Known(node.value for node in tape.gradients), Known(gradients + rows)
