"""Looking back along a graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minigrad.core.tensor import Tensor

# The orders of the arguments that running calls of `mg.grad` and its relatives differentiate.
DIFFERENTIATING: set[int] = set()


def ancestors(root: Tensor, oldest: int = 0) -> Iterator[Tensor]:
    """`root` and each tracked tensor that it was computed from, down to the order `oldest`."""
    seen, waiting = {root}, [root]
    while waiting:
        node = waiting.pop()
        yield node
        for parent in node.inputs if node.op is not None else ():
            if getattr(parent, "_tracked", False) and parent.order >= oldest and parent not in seen:
                seen.add(parent)
                waiting.append(parent)


def is_differentiated(tensor: Tensor) -> bool:
    """Whether `tensor` depends on an argument that `mg.grad` is differentiating right now."""
    arguments = DIFFERENTIATING.copy()  # other threads add and remove theirs
    return bool(arguments) and any(t.order in arguments for t in ancestors(tensor, min(arguments)))
