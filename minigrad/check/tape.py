"""One run of f on tensors: its exact gradient, and its backward pass to replay with changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from minigrad.core import Array, Op, Tensor, Value
from minigrad.core.backward import DEFERRED, backprop, conform
from minigrad.core.passes import as_written, gradients


class Edge(NamedTuple):
    """Input number `position` of `step`, which is step `number` of its tape."""

    number: int
    position: int
    step: Tensor

    @property
    def op(self) -> Op:
        """The step's operation."""
        assert self.step.op is not None
        return self.step.op

    @property
    def parent(self) -> Tensor:
        """The input."""
        return self.step.inputs[self.position]  # type: ignore[no-any-return]

    def share(self, g: Value, out: Value = None, saved: Any = None) -> Value:
        """What the rule hands to the input, if need be from another result or other inputs."""
        rule: Any = self.op.rules[self.position]
        out = self.step._value if out is None else out
        share = rule(g, out, *(saved or self.step.saved), **self.step.options)
        if type(share) in DEFERRED:
            return share.total()
        # The branch that np.where did not take may have an infinite derivative.
        return np.where(g == 0, 0, share) if self.op.elementwise and not np.all(g) else share


# Takes an edge and the gradient of its step; gives the share for the edge's input.
Rule: TypeAlias = Callable[[Edge, Value], Value]


# "computed" follows the engine's exact shortcuts, and "written" follows the user's code. "derived"
# is as written, but a sigmoid or a softmax spelled out in exponentials is one step, as on paper.
View: TypeAlias = Literal["computed", "derived", "written"]


@dataclass(eq=False)
class Tape:
    """The graph under `root`, whose elements are added up with the weights `seed`."""

    root: Tensor
    seed: Value
    leaves: list[Tensor]
    named: Mapping[str, Any]  # the arguments of f
    view: View = "derived"

    def seen_as(self, view: View) -> Tape:
        """The same run, split into steps in another way."""
        return self if view == self.view else replace(self, view=view)

    def step_of(self, node: Tensor) -> Tensor:
        """The tensor that holds the operation and the inputs of `node` on this tape."""
        step = as_written(node)
        if self.view == "derived" and step is not node and node.op and step.op:
            is_fused = node.op.name in ("sigmoid", "softmax") and step.op.name != "subtract"
            return node if is_fused else step
        return node if self.view == "computed" else step

    @cached_property
    def gradients(self) -> list[Array]:
        """The engine's gradient of each leaf."""
        return self._of_leaves(gradients(self.root, self.seed))

    def _of_leaves(self, found: Mapping[Tensor, Value]) -> list[Array]:
        return [np.asarray(found.get(leaf, np.zeros(leaf.shape))) for leaf in self.leaves]

    @cached_property
    def edges(self) -> dict[Tensor, list[Edge]]:
        """The edges to each computed node's tracked inputs, from the root down."""
        edges: dict[Tensor, list[Edge]] = {}
        constants: set[Tensor | None] = set()

        def visit(node: Tensor, g: Value) -> list[tuple[Tensor, Value]]:
            step = self.step_of(node)
            constants.add(None if self.view == "computed" else _shift_under(step))
            count = 0 if node in constants else len(step.inputs)
            every = (Edge(len(edges), i, step) for i in range(count))
            edges[node] = [
                edge
                for edge in every
                if getattr(edge.parent, "_tracked", False) and edge.op.rules[edge.position]
            ]
            return [(edge.parent, 0) for edge in edges[node]]

        backprop(self.root, 0, visit)
        return edges

    @cached_property
    def nodes(self) -> list[Tensor]:
        """The computed nodes, by their edges' numbers."""
        return list(self.edges)

    @cached_property
    def outline(self) -> list[tuple[Op | None, tuple[int, ...]]]:
        """Each step's operation and shape. Tapes with one outline number their edges alike."""
        return [(self.step_of(node).op, node.shape) for node in self.nodes]

    @property
    def fuses(self) -> bool:
        """Whether any step stands for several that the user wrote."""
        return any(self.step_of(node) is not as_written(node) for node in self.nodes)

    def replay(self, rule: Rule = Edge.share, within: set[Tensor] | None = None) -> list[Array]:
        """The leaves' gradients if `rule` makes every share, for the tensors `within` alone."""

        def pull(node: Tensor, g: Value) -> list[tuple[Tensor, Value]]:
            return [
                (edge.parent, _shaped(rule(edge, g), edge.parent._value))
                for edge in self.edges[node]
                if within is None or edge.parent in within
            ]

        return self._of_leaves(backprop(self.root, self.seed, pull))

    def downstream(self, leaf: Tensor) -> set[Tensor]:
        """`leaf` and every node that depends on it."""
        reached = {leaf}
        for node in reversed(self.nodes):
            if any(edge.parent in reached for edge in self.edges[node]):
                reached.add(node)
        return reached


def _shift_under(step: Tensor) -> Tensor | None:
    """The max(z) of exp(z − max(z)). It cancels, so on paper it is treated as a constant."""

    def made_by(x: Value, *names: str) -> bool:
        return getattr(getattr(x, "op", None), "name", None) in names

    shifted = step.inputs[0]
    if made_by(shifted, "identity"):
        shifted = shifted.inputs[0]
    if made_by(step, "exp", "softmax") and made_by(shifted, "subtract"):
        z, top = shifted.inputs
        return top if made_by(top, "max") and top.inputs[0] is z else None
    return None


def _shaped(share: Value, value: Value) -> Value:
    return share if share.shape == value.shape else conform(share, value)
