"""What a teacher would point at: dead ReLUs and the first NaN."""

import math
from collections.abc import Iterable

import numpy as np

from minigrad.engine import Value, basic
from minigrad.ops import elementwise
from minigrad.viz.graph.cancelling import cancellation as cancellation
from minigrad.viz.graph.vertices import Vertex


def inactive_fraction(node: Vertex) -> str:
    """For a ReLU, how many of its units pass no gradient; otherwise ""."""
    is_relu = node.op is basic.relu or (
        node.op is elementwise.maximum
        and any(np.ndim(x) == 0 and x == 0 for x in node.origin.saved)
    )
    return f"{np.mean(node.value == 0):.0%} inactive" if is_relu and node.value.size else ""


def first_faults(nodes: list[Vertex]) -> dict[Vertex, str]:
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


def _first(nodes: Iterable[Vertex], part: str) -> dict[Vertex, str]:
    for node in nodes:
        is_nan = np.isnan(getattr(node, part)).any()
        if part == "grad":
            return {node: "first NaN gradient" if is_nan else "first infinite gradient"}
        return {node: "first NaN" if is_nan else "first infinity"}
    return {}


def _is_finite(array: Value) -> bool:
    return bool(np.isfinite(array).all()) if array.ndim else math.isfinite(array)
