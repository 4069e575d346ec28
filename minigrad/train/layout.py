"""The memory that a model's kernels share: weights, gradients and optimizer state, each flat."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from minigrad import optim
from minigrad.compile.backends.storage import CACHE_LINE, aligned, allocate
from minigrad.engine import Array, Tensor
from minigrad.optim.optimizer import Bundle


class Group(NamedTuple):
    """The shared arrays of one of the optimizer's bundles."""

    bundle: Bundle
    weights: Array
    gradients: Array
    step: Array
    state: dict[str, Array]


class Slot(NamedTuple):
    """One parameter's name, and the offsets of its weights and gradients."""

    name: str
    weights: int
    gradients: int


class Layout:
    """Mirrors an optimizer that has taken a step, and so has grouped the parameters that move."""

    def __init__(self, optimizer: optim.Optimizer) -> None:
        bundles = optimizer.bundles
        sizes = [aligned(bundle.weights.nbytes) + 5 * CACHE_LINE for bundle in bundles]
        needed = sum(
            n * (2 + len(b.state)) + CACHE_LINE for n, b in zip(sizes, bundles, strict=True)
        )
        self.memory, self._used = allocate(CACHE_LINE + needed), 0
        numbers = self._take(CACHE_LINE, np.zeros(5))
        self.totals = numbers[:4].reshape(2, 2)  # loss and hits, of each set of rows
        self.rate = numbers[4, ...]  # the learning rate, for a run in which it varies
        pairs = [
            (self._take(n, bundle.weights), self._take(n, bundle.weights))
            for n, bundle in zip(sizes, bundles, strict=True)
        ]
        # The state comes last, so that a model's other kernels serve every optimizer.
        self.groups = [
            Group(
                bundle,
                *pair,
                self._take(CACHE_LINE, np.zeros(())),
                {key: self._take(n, bundle.weights) for key in bundle.state},
            )
            for n, bundle, pair in zip(sizes, bundles, pairs, strict=True)
        ]
        self.slots: dict[Tensor, Slot] = {
            p: Slot(
                _name(p), self.offset(group.weights[place]), self.offset(group.gradients[place])
            )
            for group in self.groups
            for p, place, _ in group.bundle.places
        }
        self.load()

    def _take(self, size: int, like: Array) -> Array:
        start, self._used = self._used, self._used + size
        return self.memory[start : start + like.nbytes].view(like.dtype).reshape(like.shape)

    def offset(self, array: Array) -> int:
        """How many bytes into the memory `array` starts."""
        return int(array.ctypes.data - self.memory.ctypes.data)

    def load(self) -> None:
        """Copy the weights and the state in."""
        self.totals[...] = 0
        for bundle, weights, _, step, state in self.groups:
            weights[...], step[...] = bundle.weights, bundle.step
            for key, array in state.items():
                array[...] = bundle.state[key]

    def store(self) -> None:
        """Copy the weights, the gradients and the state back out."""
        for bundle, weights, gradients, step, state in self.groups:
            bundle.step, bundle.state = (
                int(step),
                {key: array.copy() for key, array in state.items()},
            )
            bundle.bind(weights.copy())
            for p, place, shape in bundle.places:
                p.grad = gradients[place].reshape(shape).copy()


def _name(parameter: Any) -> str:
    return parameter.name or parameter.node.tagged().path or "parameter"
