"""Where an activation's slope cancels against the loss's gradient, as a derivation finds it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from minigrad.derivation.constants import is_distribution
from minigrad.derivation.notation import as_text
from minigrad.derivation.program import GradientProgram
from minigrad.derivation.recording import NoDerivation, Recording
from minigrad.ops.normalising import softmax_op
from minigrad.viz.graph.formulas import as_factor
from minigrad.viz.graph.names import LOG_LOSSES
from minigrad.viz.graph.vertices import Vertex

_MOST_TRIED, _MOST_INPUTS, _SECONDS = 3, 32, 0.5


class Fraction(NamedTuple):
    """A gradient's closed form: a formula over some factors."""

    above: str
    below: list[str]

    def __str__(self) -> str:
        below = "·".join(self.below)
        below = f"({below})" if "·" in below else below
        return f"({self.above}) / {below}" if below else self.above


class Cancellation(NamedTuple):
    """With p = function(z), the gradient at `p` has a `divisor` that the one at `z` has lost."""

    p: Vertex
    z: Vertex
    gradients: dict[Vertex, Fraction]
    divisor: str
    function: str  # "" unless the divisor is this function's slope


def cancellation(nodes: list[Vertex]) -> Cancellation | None:
    """The last one in the graph. SymPy is loaded only if there is a logarithm, which divides."""
    if not any(node.op in LOG_LOSSES for node in nodes):
        return None
    for p, z, function in islice(_activations(nodes), _MOST_TRIED):
        with suppress(NoDerivation):
            if found := _derived(nodes, p, z, function):
                return found
    return None


def _activations(nodes: list[Vertex]) -> Iterator[tuple[Vertex, Vertex, str]]:
    """From the last, each p = function(z) whose slope is written in terms of p."""
    vertex_of, recording = {node.origin: node for node in nodes}, Recording()
    for p in reversed(nodes):
        made = recording.made(p.origin)
        if not made or made.inputs[1:]:
            continue
        is_scored = made.op is softmax_op and any(x.op in LOG_LOSSES for x, _ in p.uses)
        if is_scored or (made.op.elementwise and "out" in str(made.op.texts)):
            [z] = made.inputs
            if z not in vertex_of and z.inputs and z.inputs[0].op is z.op:
                z = z.inputs[0].inputs[0]  # 1 / (1 + exp(−z)) is the sigmoid of −(−z)
            if z in vertex_of and p.grad is not None:
                yield p, vertex_of[z], made.op.name


def _derived(nodes: list[Vertex], p: Vertex, z: Vertex, function: str) -> Cancellation | None:
    from minigrad.derivation.lines import Lines
    from minigrad.derivation.spelling import Spelling

    recording = Recording()
    recording.names[p.origin] = p.name
    inputs = [z, *[node for node in nodes if node.op is None and node is not z][-_MOST_INPUTS:]]
    program = GradientProgram(
        recording, nodes[-1].origin, {x.origin: x.name for x in inputs}, [z.origin], {}
    )
    if p.origin not in program.graph.stops:
        return None
    rows = [i for i, x in enumerate(inputs) if x.grad is None and is_distribution(x.value)]
    lines = Lines(program.steps, program.start, _SECONDS, rows)
    symbols = {x: lines.values[program.refs[x.origin].number] for x in (p, *inputs)}
    gradients = {line.of: line.forms[-1] for line in lines.gradients.values()}
    if symbols[p] not in gradients:
        return None
    error, m = gradients[symbols[z]].as_numer_denom()
    above, below = gradients[symbols[p]].as_numer_denom()
    divisor = below / m
    named = lines.algebra.labels.keys() & lines.algebra.parts(error, above, divisor)
    # A softmax mixes its row, so it changes the numerator too: −y / p becomes p − y.
    is_slope = above == error
    cancels = not divisor.is_number if is_slope else function == "softmax" and divisor == symbols[p]
    if not (m.is_Integer and cancels and named <= set(symbols.values())):
        return None
    spell, names = Spelling(lines.algebra), {str(symbol): x.name for x, symbol in symbols.items()}
    at_z, at_p, lost = (as_text(spell(e), names) for e in (error, above, divisor))
    count, lost = [str(m)] * (m != 1), as_factor(lost)
    forms = {p: Fraction(at_p, [*count, lost]), z: Fraction(at_z, count)}
    return Cancellation(p, z, forms, lost, function.replace("sigmoid", "σ") * is_slope)
