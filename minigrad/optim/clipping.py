"""Gradient clipping, which bounds the size of a step and keeps its direction."""

import math
from collections.abc import Iterable

import numpy as np

from minigrad.engine import Tensor, Value


def clip_factor(norm: Value, max_norm: float) -> Value:
    """What gradients of length `norm` are multiplied by. The 1e-6 is PyTorch's."""
    return np.minimum(max_norm / (norm + 1e-6), 1.0)


def clip_grad_norm(params: Iterable[Tensor] | Tensor, max_norm: float) -> float:
    """Shrink the gradients, as one vector, to a length of `max_norm` at most. Gives the old length.

    If one is not finite they are left as they are, so that `step` can name it.
    """
    if not max_norm > 0:
        raise ValueError(f"max_norm must be a number above 0, not {max_norm}")
    given = [params] if isinstance(params, Tensor) else dict.fromkeys(params)
    tags = [p.node.tagged() for p in given if p.requires_grad and p.grad is not None]
    norm = math.hypot(*(_length(tag.grad.ravel("K")) for tag in tags))
    if math.isfinite(norm) and (factor := float(clip_factor(norm, max_norm))) < 1:
        for tag in tags:
            tag.grad = np.asarray(tag.grad * factor)
    return norm


@np.errstate(over="ignore")
def _length(g: Value) -> float:
    squares = g.dot(g)  # of an exploding gradient, they may overflow though it does not
    return math.sqrt(squares) if squares < math.inf else float(np.hypot.reduce(g, dtype=float))
