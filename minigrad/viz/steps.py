"""The backward pass as a list of steps, which `explain` prints and the page plays."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from minigrad.core import Value
from minigrad.core.backward import DEFERRED, add_shares
from minigrad.viz import formulas
from minigrad.viz.graph import Edge, Node
from minigrad.viz.view import Item, View

_Rule = tuple[str, list[tuple[str, Value]], bool]


class Step(NamedTuple):
    """One use of the chain rule: `item` hands `share` back along `arrow` to `target`."""

    item: Item
    arrow: str
    target: Node
    formula: str
    factors: list[tuple[str, Value]]  # what the rule combines with the upstream gradient
    multiplies: bool  # whether that is one local derivative
    share: Value
    earlier: Value  # the sum of the target's earlier shares, or None
    total: Value
    is_last: bool
    note: str


def backward_steps(view: View) -> list[Step]:
    """The steps in the engine's order. A folded item takes one step to each of its inputs."""
    moves = list(_moves(view))
    waiting = Counter(uses[0][1].source for _, _, uses in moves)
    totals: dict[Node, Value] = {}
    steps = []
    with np.errstate(all="ignore"):
        for item, arrow, uses in moves:
            node, edge = uses[0]
            target = edge.source
            share = _dense([edge.share for _, edge in uses])
            earlier = totals.get(target)
            total = totals[target] = share if earlier is None else earlier + share
            waiting[target] -= 1
            # A hidden node may have further shares, from inside its fold.
            is_last = not waiting[target] and view.item_of[target].node is target
            note = _note(view, target, total) if is_last else ""
            if item.is_folded:
                rule: _Rule = f"back through {item.formula().removeprefix('… ')}", [], False
            else:
                rule = _chain_rule(view, node, edge)
            total = target.grad if is_last else total
            steps.append(Step(item, arrow, target, *rule, share, earlier, total, is_last, note))
    return steps


def _moves(view: View) -> Iterator[tuple[Item, str, list[tuple[Node, Edge]]]]:
    for item in reversed(view.items):
        for arrow, uses in view.arrows(item).items():
            carrying = [(node, edge) for node, edge in uses if edge.share is not None]
            if item.is_folded:  # what passes between two hidden nodes is not shown
                carrying = [u for u in carrying if view.item_of[u[1].source].node is u[1].source]
            if carrying:
                yield item, arrow, carrying


def _dense(shares: list[Value]) -> Value:
    # Adding to a deferred share changes it, so add copies.
    total = reduce(add_shares, (s.copy() if type(s) in DEFERRED else s for s in shares))
    return total.total() if type(total) in DEFERRED else total


def _chain_rule(view: View, node: Node, edge: Edge) -> _Rule:
    g = view.gradient_of(node)
    rule = formulas.rule(node, edge, g)
    if rule.is_whole:
        formula, factors = rule.text, rule.reads
    else:
        formula = f"{g} · {formulas.as_factor(rule.text)}"
        factors = [(rule.text, _local_derivative(node, edge))]
    if axes := formulas.summed_axes(node, edge):
        formula += f", summed over {axes}"
    return formula, factors, not rule.is_whole


def _local_derivative(node: Node, edge: Edge) -> Value:
    """What the engine's own rule gives for an upstream gradient of 1."""
    assert node.op is not None
    rule, step = node.op.rules[edge.position], node.step
    assert rule is not None
    return np.asarray(rule(np.ones_like(node.value), step._value, *step.saved, **step.options))


def _note(view: View, target: Node, total: Value) -> str:
    """What to say once the gradient of `target` is complete."""
    tolerance = np.sqrt(np.finfo(target.grad.dtype).eps)
    scale = np.abs(target.grad[np.isfinite(target.grad)]).max(initial=1e-30)
    if not np.allclose(total, target.grad, tolerance, tolerance * scale, equal_nan=True):
        return "Rounding spoils this step as written, so backward() takes an exact shortcut."
    found = view.cancellation
    if found is not None and target in (found.p, found.z):
        verb = "The gradient comes to" if target is found.p else "It cancels to"
        return f"{verb} {found.in_a_line(target)}."
    return ""
