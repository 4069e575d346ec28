"""What a teacher would point at: dead ReLUs."""

import numpy as np

from minigrad.engine import basic
from minigrad.ops import elementwise
from minigrad.viz.graph.vertices import Vertex


def inactive_fraction(node: Vertex) -> str:
    """For a ReLU, how many of its units pass no gradient; otherwise ""."""
    is_relu = node.op is basic.relu or (
        node.op is elementwise.maximum
        and any(np.ndim(x) == 0 and x == 0 for x in node.origin.saved)
    )
    return f"{np.mean(node.value == 0):.0%} inactive" if is_relu and node.value.size else ""
