"""The careful backward pass, in which an unused element contributes exactly zero.

In `where(x > 0, sqrt(x), 0)` the branch not taken gets a gradient of 0, and its own derivative
may be infinite: 0 × ∞ is NaN. Calling every such product 0 would invent gradients, as for
`cbrt(x)**3` at 0. So this pass follows which elements the result was really built from.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.core.arrays import Value
from minigrad.core.backward import DEFERRED, add_shares, conform
from minigrad.core.dispatch import NUMPY
from minigrad.core.tensor import Tensor

if TYPE_CHECKING:
    from minigrad.core.op import Op

# Operations that take each matrix of a stack as a whole, and would choke on made-up values. If
# one has the option `used`, its rule is told there which elements of the result are. Each maps
# to the position of an input whose columns go their own ways, as in `solve`, or to None.
BY_MATRIX: dict[Op, int | None] = {}


class CarefulPull:
    """A `pull` for one run of `backprop`. With `record`, the rules are given tensors."""

    def __init__(self, root: Tensor, seed: Value, record: bool = False) -> None:
        self.record = record
        # For each node, a count that is zero at its unused elements. None: all are used.
        self.uses: dict[Tensor, Value] = {root: None if isinstance(seed, Tensor) else seed != 0}

    def __call__(self, node: Tensor, g: Value) -> list[tuple[Tensor, Value]]:
        return [(parent, share) for _, parent, share in self.by_position(node, g, node)]

    def by_position(self, node: Tensor, g: Value, step: Tensor) -> list[tuple[int, Tensor, Value]]:
        """Each tracked input's position and share, by the operation that `step` recorded."""
        op, options = step.op, step.options
        assert op is not None
        used = _used(self.uses.pop(node))
        tracked = [i for i, x in enumerate(step.inputs) if isinstance(x, Tensor) and x._tracked]
        out, inputs = step._value, list(step.saved)
        if self.record:
            out = node
            for i in tracked:
                inputs[i] = as_saved(step.inputs[i], step.saved[i])
        reach_of = _tracer(op, step, used)
        if op in BY_MATRIX:
            options = options | {"used": used} if "used" in options else options
        elif used is not None and not (op.elementwise or op.selects):
            # A rule such as matmul's adds elements up itself, so clean them beforehand.
            for i, x in enumerate(step.saved):
                if op.rules[i] and not np.isfinite(x).all():
                    reach = conform(reach_of(i).astype(float), np.asarray(x, float))
                    inputs[i] = _finite_where_unused(inputs[i], reach != 0)

        shares = []
        for i in tracked:
            if rule := op.rules[i]:
                parent = step.inputs[i]
                share = rule(g, out, *inputs, **options)
                reach = reach_of(i)
                if reach is not None and type(reach) not in DEFERRED:
                    if not reach.all():
                        share = np.where(reach, share, 0)
                    reach = conform(reach.astype(parent.dtype), parent._value)
                if share.shape != parent.shape or share.dtype != parent.dtype:
                    share = conform(share, parent._value)
                self._count(parent, reach)
                shares.append((i, parent, share))
        return shares

    def _count(self, parent: Tensor, reach: Value) -> None:
        if parent in self.uses:
            earlier = self.uses[parent]
            reach = None if earlier is None or reach is None else add_shares(earlier, reach)
        self.uses[parent] = reach


def as_saved(tensor: Value, saved: Value) -> Value:
    """An input with the value that the graph saved: a leaf may have been updated since."""
    if not isinstance(tensor, Tensor):
        return saved
    if tensor._value is not saved:
        tensor = NUMPY["identity"](tensor)
        tensor._value = saved
    return tensor


def _used(count: Value) -> Value:
    """The mask of used elements, or None if all are."""
    if count is None:
        return None
    used = (count.total() if type(count) in DEFERRED else count) != 0
    return None if used.size and used.all() else used


def _tracer(op: Op, step: Tensor, used: Value) -> Callable[[int], Value]:
    """For an input's position, which elements of its share come from used ones. None: all do."""
    rules: Any = op.rules
    out, saved, options = step._value, step.saved, step.options
    if op.selects:
        weights = np.ones_like(out) if used is None else used.astype(out.dtype)

        def picked(position: int) -> Value:
            share = rules[position](weights, out, *saved, **options)
            if type(share) in DEFERRED:
                return share
            if op.elementwise:  # relu(NaN) is NaN: that input was used
                return (share != 0) | (np.isnan(out) & np.isnan(saved[position]) & (weights != 0))
            if (hidden := np.isnan(share)).any():  # the max of a NaN owes it to the whole row
                tied = rules[position](weights, *map(np.zeros_like, (out, *saved)), **options)
                share = np.where(hidden, tied, share)
            return share != 0

        return picked
    if used is None or op.elementwise:
        return lambda position: used
    if op in BY_MATRIX:
        stack = used.shape[: max(x.ndim for x in saved) - 2]
        matrices = used.any(tuple(range(len(stack), used.ndim))).reshape((*stack, 1, 1))
        return lambda position: np.broadcast_to(
            used.any(-2, keepdims=True) if position == BY_MATRIX[op] else matrices,
            stack + saved[position].shape[-2:],
        )

    # Send NaN down from the used elements, past harmless values, and see where it lands.
    dye = np.where(used, np.nan, 0).astype(out.dtype)
    harmless = [_harmless(out), *(_harmless(x) if rules[i] else x for i, x in enumerate(saved))]

    def dyed(position: int) -> Value:
        try:
            share = rules[position](dye, *harmless, **options)
        except np.linalg.LinAlgError:
            return np.ones(np.shape(saved[position]), bool)
        return np.isnan(share.total() if type(share) in DEFERRED else share)

    return dyed


def _harmless(x: Value) -> Value:
    return np.where(np.isfinite(x) & (x != 0), x, 1)


def _finite_where_unused(x: Value, used: Value) -> Value:
    keep = used | np.isfinite(x._value if isinstance(x, Tensor) else x)
    return x if keep.all() else np.where(keep, x, 1)
