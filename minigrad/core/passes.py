"""The ways to run the one backward algorithm: fast, recorded, or step by step."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from minigrad.core.arrays import Value
from minigrad.core.backward import DEFERRED, backprop, pull_back
from minigrad.core.graph import ancestors
from minigrad.core.tensor import Tensor
from minigrad.core.unused import CarefulPull


@np.errstate(all="ignore")
def gradients(root: Tensor, seed: Value, floor: int = 0) -> dict[Tensor, Value]:
    """The leaves' gradients, as arrays. A NaN may come from an unused element, so look again."""
    found = backprop(root, seed, pull_back, floor)
    for g in found.values():
        flat = g.ravel()
        squares = flat.dot(flat)  # the quickest way to learn that there is a NaN
        if squares != squares:
            found = backprop(root, seed, CarefulPull(root, seed), floor)
            return {leaf: g.copy() for leaf, g in found.items()}
    return found


@np.errstate(all="ignore")
def recorded_gradients(root: Tensor, seed: Value, floor: int = 0) -> dict[Tensor, Value]:
    """The leaves' gradients, computed with tensors so that they can be differentiated again."""
    return backprop(root, seed, CarefulPull(root, seed, record=True), floor)


class Step(NamedTuple):
    """One use of the chain rule: `node` hands `share` to its input number `position`."""

    node: Tensor
    position: int
    parent: Tensor
    share: Value


class Walk(NamedTuple):
    """A backward pass in full: its steps in order, and the gradient of every tracked tensor."""

    steps: list[Step]
    gradients: dict[Tensor, Value]


def as_written(node: Tensor) -> Tensor:
    """The node whose `op`, `inputs`, `saved` and `options` are those that the user wrote."""
    return node if node.written is None else node.written


@np.errstate(all="ignore")
def walk_through(root: Tensor, seed: Value) -> Walk:
    """Go backward through the graph as the user wrote it. No `.grad` changes.

    `backward` jumps from log(ŷ) straight to the logits. Here ŷ gets its gradient too, and every
    tensor that is not jumped over keeps the exact one.
    """
    has_jumps = any(node.written is not None for node in ancestors(root))
    exact = _every_gradient(root, seed) if has_jumps else {}
    walk, careful = Walk([], {}), CarefulPull(root, seed)

    def pull_as_written(node: Tensor, g: Value) -> list[tuple[Tensor, Value]]:
        walk.gradients[node] = g = exact.get(node, g) if node.form is None else g
        shares = careful.by_position(node, g, as_written(node))
        walk.steps.extend(Step(node, *share) for share in shares)
        # A deferred share grows as others join it, so the step keeps its own.
        return [(p, s.copy() if type(s) in DEFERRED else s) for _, p, s in shares]

    for leaf, g in backprop(root, seed, pull_as_written).items():
        walk.gradients[leaf] = exact.get(leaf, g)
    return walk


def _every_gradient(root: Tensor, seed: Value) -> dict[Tensor, Value]:
    interior: dict[Tensor, Value] = {}
    careful = CarefulPull(root, seed)

    def pull_and_keep(node: Tensor, g: Value) -> list[tuple[Tensor, Value]]:
        interior[node] = g
        return careful(node, g)

    return backprop(root, seed, pull_and_keep) | interior
