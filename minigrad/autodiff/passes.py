"""The ways to run the engine's one backward algorithm: fast, or recorded."""

from __future__ import annotations

from typing import Self
from weakref import WeakSet

import numpy as np

from minigrad.autodiff.masked import MaskedVJP
from minigrad.autodiff.tape import Tape
from minigrad.engine import Node, Tensor, Value
from minigrad.engine.backward import backprop, chain_rule
from minigrad.ops.declare import extends_tensor


@np.errstate(all="ignore")
def gradients(root: Node, seed: Value, floor: int = 0) -> dict[Node, Value]:
    """The leaves' gradients, as arrays. A NaN may come from an unused element, so look again."""
    found = backprop(root, seed, chain_rule, floor)
    for g in found.values():
        flat = g.ravel()
        squares = flat.dot(flat)  # the quickest way to learn that there is a NaN
        if squares != squares:
            return backprop(root, seed, MaskedVJP(root, seed), floor)
    return found


@np.errstate(all="ignore")
def recorded_gradients(root: Node, seed: Value, floor: int = 0) -> dict[Node, Value]:
    """The leaves' gradients, computed with tensors so that they can be differentiated again."""
    return backprop(root, seed, MaskedVJP(root, seed, record=True), floor)


def with_retained(root: Node, seed: Value) -> dict[Node, Value]:
    """What `backward` finds: `gradients`, and those of retained nodes that a rewrite jumps over."""
    found = gradients(root, seed)
    for node in found:
        if node.tag and node.tag.watchers:
            return Tape(root, seed).gradients | {x: g for x, g in found.items() if x.op is None}
    return found


@extends_tensor
class Retaining(Tensor):
    """Gradients of computed tensors."""

    def retain_grad(self) -> Self:
        """Keep this computed tensor's gradient in later `backward` calls, and return it."""
        node = self.node
        if not node.tracked:
            raise RuntimeError("this tensor depends on no tensor with requires_grad=True")
        node.tagged().keeps_grad = True
        # A backward pass may jump over a node with a form, but lands on one of those below it.
        waiting, seen = [node] * (node.form is not None), {node}
        while waiting:
            for parent in set(waiting.pop().inputs) - seen:
                seen.add(parent)
                if parent.tracked:
                    tag = parent.tagged()
                    tag.keeps_grad, tag.watchers = True, tag.watchers or WeakSet()
                    tag.watchers.add(node.tag)
                    waiting += [parent] * (parent.form is not None)
        return self
