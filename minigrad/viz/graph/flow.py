"""Gradient flow: the size of the gradient at each layer, or at each step of a loop."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minigrad.viz.graph.numbers import norm, number
from minigrad.viz.graph.outline import Group
from minigrad.viz.graph.vertices import Vertex

_MOST_BARS = 24
_WORTH_NAMING = 1000  # times larger or smaller
_FEWEST_DECADES = 3  # in a chart, so that a healthy gradient looks level


class Flow(NamedTuple):
    """The norm of the gradient at some of the layers or steps, by their numbers from 1."""

    unit: str
    sizes: dict[int, float]

    @property
    def verdict(self) -> str:
        """The name of what goes wrong on the way back, or ""."""
        sizes = [size for size in self.sizes.values() if not math.isnan(size)]
        last = next((size for size in reversed(sizes) if size), 0)  # padding gets no gradient
        if last and sizes[0] > last * _WORTH_NAMING:
            return "exploding gradient"
        return "vanishing gradient" if last and sizes[0] < last / _WORTH_NAMING else ""

    @property
    def heights(self) -> list[float]:
        """The sizes on a logarithmic scale, from 0 to 1."""
        logs = [math.log10(size) for size in self.sizes.values() if 0 < size < math.inf] or [0]
        top, span = max(logs), max(max(logs) - min(logs), _FEWEST_DECADES)
        return [x and min(1.0, 1 - (top - math.log10(x)) / span) for x in self.sizes.values()]

    def at(self, place: int) -> str:
        """One size, in words."""
        return f"{number(self.sizes[place], 2)} at {self.unit} {place:,}"


def through_steps(loop: Group, steps: Sequence[int] = ()) -> Flow | None:
    """The flow at the state that each step hands on, if any. By default, at a sample of steps."""
    first = loop.steps[0].computed
    carried = {k: first[k].value.size for k in loop.state}
    # A running total of losses is carried too, and its gradient says nothing.
    state = [k for k, size in carried.items() if size == max(carried.values())]
    return _flow("step", [loop.computed[k :: len(first)] for k in state], steps)


def through_layers(nodes: list[Vertex]) -> Flow | None:
    """The flow at the result of each operation that has a matrix of weights to itself."""
    weights = (node for node in nodes if node.op is None and len(node.uses) == 1)
    layers = list(dict.fromkeys(weight.uses[0][0] for weight in weights if weight.value.ndim > 1))
    return _flow("layer", [layers], ()) if len(layers) > 2 else None


def _flow(unit: str, series: Sequence[Sequence[Vertex]], places: Sequence[int]) -> Flow | None:
    if not series:
        return None
    sample = np.linspace(1, len(series[0]), _MOST_BARS).round().astype(int).tolist()
    gradients = {k: [nodes[k - 1].grad for nodes in series] for k in places or sample}
    sizes = {k: [norm(g) for g in found if g is not None] for k, found in gradients.items()}
    return Flow(unit, {k: math.hypot(*norms) for k, norms in sizes.items()})
