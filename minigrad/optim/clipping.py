"""Gradient clipping, which bounds the size of a step and keeps its direction."""

import math
from collections.abc import Iterable

import numpy as np

from minigrad.engine import Tensor, Value
from minigrad.ops.declare import is_plain


def clip_grad_norm(params: Iterable[Tensor] | Tensor, max_norm: float) -> float:
    """Shrink the gradients, as one vector, to a length of `max_norm` at most. Gives the old length.

    If one is not finite they are left as they are, so that `step` can name it.
    """
    if not max_norm > 0:
        raise ValueError(f"max_norm must be a number above 0, not {max_norm}")
    given = [params] if isinstance(params, Tensor) else dict.fromkeys(params)
    tags = [p.node.tagged() for p in given if p.requires_grad and p.grad is not None]
    gradients = [tag.grad.ravel("K" if is_plain(tag.grad) else "C") for tag in tags]
    with np.errstate(over="ignore"):
        norm: Value = sum(g.dot(g).item() for g in gradients) ** 0.5
    if not norm < math.inf:  # the squares of an exploding gradient may overflow though it does not
        norm = math.hypot(*(np.hypot.reduce(g, dtype=float) for g in gradients))
        if not norm < math.inf:
            return norm  # type: ignore[no-any-return]
    factor = np.minimum(max_norm / (norm + 1e-6), 1.0).item()  # the 1e-6 is PyTorch's
    if type(factor) is not float or factor < 1:  # a trace must not branch on it
        for tag in tags:
            tag.grad = (tag.grad * factor)[...]
    return norm  # type: ignore[no-any-return]
