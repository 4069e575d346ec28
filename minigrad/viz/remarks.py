"""What a teacher would point at: dead ReLUs, the first NaN, and the sigmoid that cancels."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from minigrad.core import Value
from minigrad.ops import basic, elementwise
from minigrad.viz.graph import Node
from minigrad.viz.names import LOG_LOSSES

_MOST_COMPARED = 32


class Cancellation(NamedTuple):
    """The cross-entropy's gradient at `p` and at its logits `z`, and the line that joins them."""

    p: Node
    at_p: str
    z: Node
    at_z: str
    derivation: str


def inactive_share(node: Node) -> str:
    """For a ReLU, how many of its units pass no gradient; otherwise ""."""
    if not node.value.size or node.op not in (basic.relu, elementwise.maximum):
        return ""
    if node.op is elementwise.maximum and not any(
        np.ndim(x) == 0 and x == 0 for x in node.step.saved
    ):
        return ""
    return f"{np.mean(node.value == 0):.0%} inactive"


def first_faults(nodes: list[Node]) -> dict[Node, str]:
    """Where a NaN or an infinity first appears going forward and, if not from there, going back."""
    faulty = [node for node in nodes if not _is_finite(node.value)]
    # One that was left unused, as by np.where, matters less than one that reaches the result.
    reaching = set(faulty[-1:]) & {nodes[-1]}
    for node in reversed(faulty):
        if node in reaching:
            reaching.update(edge.source for edge in node.edges)
    faults = _first((node for node in faulty if node in reaching or not reaching), "value")
    if reaching:
        return faults
    spoiled = (n for n in reversed(nodes) if n.grad is not None and not _is_finite(n.grad))
    return _first(spoiled, "grad") | faults


def _first(nodes: Iterable[Node], part: str) -> dict[Node, str]:
    for node in nodes:
        what = "NaN" if np.isnan(getattr(node, part)).any() else "infinity"
        return {node: f"first {what}" + (" in a gradient" if part == "grad" else "")}
    return {}


def _is_finite(array: Value) -> bool:
    return bool(np.isfinite(array).all()) if array.ndim else math.isfinite(array)


def cancellation(nodes: list[Node]) -> Cancellation | None:
    """The lessons' (ŷ − y) / m, where the engine's gradient at a sigmoid's logits is just that."""
    logged = {edge.source for node in nodes if node.op in LOG_LOSSES for edge in node.edges}
    outputs = [node for node in nodes if node in logged and node.grad is not None]
    inputs = [node for node in nodes if node.op is None and not node.is_parameter]
    for p in outputs[-_MOST_COMPARED:]:
        z = _logits(p)
        for y in inputs[-_MOST_COMPARED:]:
            for m in _divisors(p, z, y) if z else ():
                assert z is not None
                loss, error, slope = (
                    nodes[-1].name,
                    f"({p.name} − {y.name})",
                    f"{p.name}·(1 − {p.name})",
                )
                at_z = f"{error} / {m}" if m > 1 else error[1:-1]
                at_p = f"{error} / ({m}·{slope})" if m > 1 else f"{error} / ({slope})"
                chain = f"∂{loss}/∂{z.name} = ∂{loss}/∂{p.name} · σ′({z.name})"
                return Cancellation(p, at_p, z, at_z, f"{chain} = {at_p} · {slope} = {at_z}")
    return None


def _logits(p: Node) -> Node | None:
    return p.edges[0].source if p.op is basic.sigmoid else None


def _divisors(p: Node, z: Node, y: Node) -> Iterator[int]:
    """Each m, of a mean or of a sum, for which the gradient of `z` is (p − y) / m."""
    if y.value.shape == p.value.shape and p.value.size:
        error, tolerance = p.value - y.value, 100 * np.finfo(p.value.dtype).eps
        for m in (error.size, 1):
            if error.any() and np.allclose(z.grad * m, error, rtol=0, atol=tolerance):
                yield m
