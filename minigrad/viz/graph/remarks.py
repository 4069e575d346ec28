"""What a teacher would point at: dead ReLUs, and the sigmoid that cancels."""

from itertools import product
from typing import NamedTuple

import numpy as np

from minigrad.engine import basic
from minigrad.ops import elementwise
from minigrad.viz.graph.names import LOG_LOSSES, is_sigmoid
from minigrad.viz.graph.vertices import Vertex

_MOST_COMPARED = 8


class Cancellation(NamedTuple):
    """The cross-entropy's gradient is `error` / (m·`slope`) at `p`, and `error` / m at `z`."""

    p: Vertex
    z: Vertex
    error: str
    slope: str
    m: int

    def denominator(self, node: Vertex) -> list[str]:
        """The factors under `error` in the gradient of `p` or of `z`."""
        return [str(self.m)] * (self.m > 1) + [self.slope] * (node is self.p)

    def in_a_line(self, node: Vertex) -> str:
        """The gradient of `p` or of `z`."""
        below = "·".join(self.denominator(node))
        if node is self.p:
            return f"({self.error}) / ({below})"
        return f"({self.error}) / {below}" if below else self.error


def inactive_fraction(node: Vertex) -> str:
    """For a ReLU, how many of its units pass no gradient; otherwise ""."""
    is_relu = node.op is basic.relu or (
        node.op is elementwise.maximum
        and any(np.ndim(x) == 0 and x == 0 for x in node.origin.saved)
    )
    return f"{np.mean(node.value == 0):.0%} inactive" if is_relu and node.value.size else ""


def cancellation(nodes: list[Vertex]) -> Cancellation | None:
    """The lessons' (ŷ − y) / m, where the engine's gradient at a sigmoid's logits is just that."""
    if not any(node.op in LOG_LOSSES for node in nodes):
        return None
    sigmoids = [node for node in nodes if node.grad is not None and is_sigmoid(node)]
    inputs = [node for node in nodes if node.op is None and not node.is_parameter]
    for p, y in product(sigmoids[-_MOST_COMPARED:], inputs[-_MOST_COMPARED:]):
        z = _logits(p)
        if y.value.size != p.value.size or z.grad is None or z.grad.shape != p.value.shape:
            continue
        error = p.value - y.value.reshape(p.value.shape)
        tolerance = 100 * np.finfo(p.value.dtype).eps
        for m in (error.size, 1):  # a mean, or a sum
            if error.any() and np.allclose(z.grad * m, error, rtol=0, atol=tolerance):
                return Cancellation(p, z, f"{p.name} − {y.name}", f"{p.name}·(1 − {p.name})", m)
    return None


def _logits(p: Vertex) -> Vertex:
    """One step before a sigmoid, or four before 1 / (1 + exp(−z))."""
    z = p
    for _ in range(1 if p.op is basic.sigmoid else 4):
        z = z.edges[-1].source if z.edges else z
    return z
