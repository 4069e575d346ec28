"""Mistakes in one operation's derivative, found by replaying backward with that rule altered."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from minigrad.autodiff.tape import Edge, Rule, identity_of
from minigrad.check.diagnosis.evidence import Evidence, Site, batch_size
from minigrad.check.diagnosis.factors import is_linear
from minigrad.check.diagnosis.wording import formula, step_name, too_large
from minigrad.check.report import Kind, Mistake
from minigrad.engine import Value


class Slip(NamedTuple):
    """A wrong `rule`. `text` says what the gradient does, with {} for the step."""

    text: str
    rule: Rule
    kind: Kind = "rule"


def _input(edge: Edge) -> Value:
    return edge.step.saved[edge.position]


def _output(edge: Edge) -> Value:
    return edge.step.value


def _slope(edge: Edge) -> Value:
    return edge.vjp(np.ones(edge.step.value.shape))


def _at(edge: Edge, g: Value, position: int, value: Value, recompute: bool = True) -> Value:
    """The rule, with `value` in place of one input."""
    saved = [value if i == position else x for i, x in enumerate(edge.step.saved)]
    return edge.vjp(g, edge.op.forward(*saved, **edge.step.options) if recompute else None, saved)


def _assigned(edge: Edge, g: Value) -> Value:
    contribution = np.zeros(edge.parent.value.shape)
    contribution[edge.step.options["index"]] = g
    return contribution


def _spread(edge: Edge, g: Value) -> Value:
    """As if all the elements tied."""
    return edge.vjp(g, np.zeros(edge.step.value.shape), [np.zeros(edge.parent.value.shape)])


_SKIPPED = Slip("skips the derivative of {}", lambda e, g: g)
_TWICE = Slip("applies the derivative of {} twice", lambda e, g: e.vjp(e.vjp(g)))
_ACTIVATIONS = [
    Slip(
        "takes the derivative of {} at its output, not at its input",
        lambda e, g: _at(e, g, e.position, _output(e)),
    ),
    Slip(
        "puts the input of {} into a derivative that needs its output",
        lambda e, g: e.vjp(g, out=_input(e)),
    ),
    Slip("multiplies by {} itself, not by its derivative", lambda e, g: g * _output(e)),
    Slip("multiplies by the input of {}, not by its derivative", lambda e, g: g * _input(e)),
    Slip(
        "uses out * (1 - out) as the derivative of {}",
        lambda e, g: g * _output(e) * (1 - _output(e)),
    ),
    Slip(
        "has a factor out * (1 - out) too many at {}",
        lambda e, g: e.vjp(g) * _output(e) * (1 - _output(e)),
    ),
    Slip("uses 1 - out**2 as the derivative of {}", lambda e, g: g * (1 - _output(e) ** 2)),
    Slip("uses x > 0 as the derivative of {}", lambda e, g: g * (_input(e) > 0)),
    Slip("uses 1 minus the derivative of {}", lambda e, g: g - e.vjp(g)),
    Slip("divides by the derivative of {}", lambda e, g: g / _slope(e)),
    Slip(
        "uses the derivative of {} without multiplying by what comes from above",
        lambda e, g: _slope(e),
    ),
]
_REPEATS = Slip(
    "counts an element once though {} picks it several times: use np.add.at", _assigned, "missing"
)


def _general(evidence: Evidence, edge: Edge) -> Iterator[Slip]:
    """The slips that can be made with any step of this form."""
    step = edge.step
    if edge.op.name == "index":
        yield _REPEATS
    if edge.op.name in ("max", "min"):
        yield Slip("spreads the gradient of {} over all elements, not the chosen one", _spread)
    if _is_row_weight(evidence, edge):
        yield Slip("leaves out the rows' weights in {}", _SKIPPED.rule, "samples")
    elif edge.op.elementwise or step.value.shape == edge.parent.value.shape:
        mask = edge.op.selects and edge.op.elementwise
        yield _SKIPPED._replace(text="forgets the mask of {}") if mask else _SKIPPED
        yield _TWICE
        yield from _ACTIVATIONS if edge.op.name not in ("multiply", "divide") else ()
    for i, x in enumerate(step.saved):
        if np.ndim(x) == 2 and x.shape[0] == x.shape[1] > 1:
            yield Slip(
                "has a square matrix transposed in the rule of {}",
                lambda e, g, i=i: _at(e, g, i, e.step.saved[i].T, recompute=False),  # type: ignore[misc]
                "shape",
            )
    if len(shape := edge.parent.value.shape) == 2 and shape[0] == shape[1] > 1:
        yield Slip("transposes what comes back through {}", lambda e, g: e.vjp(g).T, "shape")


def _is_row_weight(evidence: Evidence, edge: Edge) -> bool:
    """Whether the step multiplies by a positive constant for each row."""
    if edge.op.name != "multiply" or edge.step.inputs[1 - edge.position].tracked:
        return False
    weights = edge.step.saved[1 - edge.position]
    return bool(np.size(weights) == batch_size(evidence.survey) and np.all(weights > 0))


def _misplaced(evidence: Evidence, edge: Edge) -> Iterator[Slip]:
    """The rule taken at another of the graph's values, such as another layer's."""
    first = evidence.tapes[0]
    alike = (evidence.tapes[row] for row in evidence.rows)
    tape_of = {id(tape.step_of(tape.nodes[edge.number])): tape for tape in alike}
    numbers = range(max(edge.number - 30, 0), min(edge.number + 30, len(first.nodes)))
    others = {
        identity_of(x): (number, j, x)
        for number in sorted(numbers, key=lambda n: abs(n - edge.number))
        for j, x in enumerate(first.step_of(first.nodes[number]).inputs)
        if np.ndim(x.value) or x.tracked
    }
    for i, right in enumerate(edge.step.inputs):
        stretches = edge.op.elementwise and i == edge.position
        for number, j, wrong in others.values():
            fits = _stands_in(np.shape(wrong.value), np.shape(right.value), stretches)
            if identity_of(wrong) == identity_of(right) or not fits:
                continue

            def rule(e: Edge, g: Value, i: int = i, number: int = number, j: int = j) -> Value:
                tape = tape_of[id(e.step)]
                # One ulp down, since a hand-written mask `z > 0` is off at a tie.
                value = np.nextafter(tape.step_of(tape.nodes[number]).saved[j], -np.inf)
                return _at(e, g, i, np.broadcast_to(value, np.shape(e.step.saved[i])))

            text = f" at `{formula(evidence, wrong)}`, where it needs `{formula(evidence, right)}`"
            yield Slip("takes the derivative of {}" + text, rule)


def _stands_in(shape: tuple[int, ...], wanted: tuple[int, ...], stretches: bool) -> bool:
    return shape == wanted or (stretches and len(wanted) == 2 and shape == (wanted[0], 1))


def _blame(evidence: Evidence, site: Site, slip: Slip, more: str = "") -> Mistake:
    step = step_name(evidence, site)
    text = f"Your gradient for {evidence.name} {slip.text.replace('{}', step, 1)}.{more}"
    return evidence.mistake(slip.kind, text, f"at {step}", evidence.node(site[0]))


def altered(evidence: Evidence) -> Iterator[Mistake]:
    """One rule is skipped, applied twice or taken at the wrong value; perhaps with a factor too."""
    sites = [site for site in evidence.sites if not is_linear(site[0])]
    sites.sort(key=lambda site: site[0].op.name in ("clip", "where"))  # they mostly pass values on
    trials = chain(
        ((site, slip) for site in sites for slip in _general(evidence, site[0])),
        ((site, slip) for site in sites if not site[1:] for slip in _misplaced(evidence, site[0])),
    )
    blamed: set[int] = set()
    with_factor = []
    for site, slip in islice(trials, evidence.allowance):
        if site[0].number in blamed:
            continue
        gradient = evidence.after(evidence.change(site, slip.rule))
        if evidence.reproduces(gradient):
            blamed.add(site[0].number)
            yield _blame(evidence, site, slip)
        elif not blamed and (factor := evidence.multiple_of(gradient)):
            more = " It also has the wrong sign." if factor < 0 else ""
            if abs(abs(factor) - 1) > 1e-4:
                more += f" It is also {too_large(evidence, abs(factor))}."
            with_factor.append(_blame(evidence, site, slip, more))
    if not blamed:
        yield from with_factor[:1]


_STAND_INS: dict[str, Callable[[Edge], Value]] = {
    "the logits": _input,
    "the predicted labels": lambda e: _output(e) >= 0.5,
}


def other_prediction(evidence: Evidence) -> Iterator[Mistake]:
    """The short form ŷ − y has something else for ŷ. No one rule gives that."""
    for edge in evidence.edges[: evidence.allowance]:
        for what, stand_in in _STAND_INS.items() if edge.op.name in ("sigmoid", "softmax") else ():
            swap = evidence.change((edge,), lambda e, g, f=stand_in: e.vjp(g) + f(e) - _output(e))  # type: ignore[misc]
            if evidence.fit(swap) is not None:
                text = f"uses {what} where it needs the probabilities, {{}}"
                yield _blame(evidence, (edge,), Slip(text, Edge.vjp))


_PIECES: list[Rule] = [
    lambda e, g: e.vjp(g),
    lambda e, g: g,
    lambda e, g: g * _output(e),
    lambda e, g: g * _output(e) ** 2,
    lambda e, g: g * _input(e),
]


def other_polynomial(evidence: Evidence) -> Iterator[Mistake]:
    """One derivative is some other short polynomial in the step's input and output."""
    sites = [site for site in evidence.sites if site[0].op.elementwise and not is_linear(site[0])]
    for site in sites[: evidence.allowance // len(_PIECES)]:
        columns = [
            evidence.change(site, lambda e, g, piece=piece: e.vjp(g) + piece(e, g))  # type: ignore[misc]
            for piece in _PIECES
        ]
        if evidence.fit(*columns) is not None:
            yield _blame(
                evidence, site, Slip("has a wrong formula for the derivative of {}", Edge.vjp)
            )
            return
