"""The backward pass as a list of steps, which `explain` prints and the page plays."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from minigrad.engine import Value
from minigrad.viz.graph import formulas
from minigrad.viz.graph.vertices import Vertex, Wire, flow_along
from minigrad.viz.graph.view import Item, View

_Rule = tuple[str, list[tuple[str, Value]], bool]
_SPOILED = "Rounding spoils this step as written, so backward() takes an exact shortcut."


class Step(NamedTuple):
    """One use of the chain rule: `item` hands `contribution` back along `arrow` to `target`."""

    item: Item
    arrow: str
    target: Vertex
    formula: str
    factors: list[tuple[str, Value]]  # what the rule combines with the upstream gradient
    multiplies: bool  # whether that is one local derivative
    contribution: Value
    earlier: Value  # the sum of the target's earlier contributions, or None
    total: Value
    is_last: bool  # whether `total` is the target's whole gradient
    is_corrected: (
        bool  # whether `total` is the engine's exact one, and not the sum of the contributions
    )
    note: str

    @property
    def sign(self) -> str:
        """What assigns the contribution: = for the only one, and += for one of several."""
        return "=" if self.earlier is None and self.is_last else "+="


@np.errstate(all="ignore")
def backward_steps(view: View) -> list[Step]:
    """The steps in the engine's order. A folded item takes one step to each of its inputs."""
    waiting = Counter(
        e.source for node in view.item_of for e in node.edges if e.contribution is not None
    )
    totals: dict[Vertex, Value] = {}
    steps = []
    for item, arrow, uses in _moves(view):
        node, edge = uses[0]
        target = edge.source
        contribution, earlier = flow_along(edge for _, edge in uses), totals.get(target)
        total = totals[target] = contribution if earlier is None else earlier + contribution
        waiting[target] -= len(uses)
        is_last, is_corrected, note = not waiting[target], False, ""
        if is_last:
            is_corrected, total = _differs(total, target.grad), target.grad
            note = _SPOILED if is_corrected else _closed_form(view, target)
        if item.is_folded:
            rule: _Rule = f"back through {item.formula().removeprefix('… ')}", [], False
        else:
            rule = _chain_rule(view, node, edge)
        steps.append(
            Step(
                item,
                arrow,
                target,
                *rule,
                contribution,
                earlier,
                total,
                is_last,
                is_corrected,
                note,
            )
        )
    return steps


def _moves(view: View) -> Iterator[tuple[Item, str, list[tuple[Vertex, Wire]]]]:
    for item in reversed(view.items):
        for arrow, uses in item.arrows.items():
            carrying = [(node, edge) for node, edge in uses if edge.contribution is not None]
            if item.is_folded:  # what passes between two hidden nodes is not shown
                carrying = [u for u in carrying if view.item_of[u[1].source].node is u[1].source]
            if carrying:
                yield item, arrow, carrying


def _chain_rule(view: View, node: Vertex, edge: Wire) -> _Rule:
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


def _local_derivative(node: Vertex, edge: Wire) -> Value:
    """What the engine's own rule gives for an upstream gradient of 1."""
    assert node.op is not None
    rule, step = node.op.rules[edge.position], node.origin
    assert rule is not None
    return np.asarray(rule(np.ones_like(node.value), step.value, *step.saved, **step.options))


def _differs(total: Value, exact: Value) -> bool:
    """Whether half the digits of the largest entry are lost."""
    tolerance = np.sqrt(np.finfo(exact.dtype).eps)
    scale = np.abs(exact[np.isfinite(exact)]).max(initial=1e-30)
    return not np.allclose(total, exact, tolerance, tolerance * scale, equal_nan=True)


def _closed_form(view: View, target: Vertex) -> str:
    found = view.cancellation
    if found is not None and target in (found.p, found.z):
        verb = "The gradient comes to" if target is found.p else "It cancels to"
        return f"{verb} {found.in_a_line(target)}."
    return ""
