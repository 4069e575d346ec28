"""Where an activation's slope cancels against the loss's gradient, as a derivation finds it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from minigrad.derivation.notation import as_text
from minigrad.derivation.program import GradientProgram
from minigrad.derivation.recording import NoDerivation, Recording
from minigrad.viz.graph.names import LOG_LOSSES
from minigrad.viz.graph.vertices import Vertex

_MOST_TRIED, _MOST_INPUTS, _SECONDS = 3, 32, 0.5


class Cancellation(NamedTuple):
    """With p = function(z), the gradient is error / (m·slope) at `p`, and error / m at `z`."""

    p: Vertex
    z: Vertex
    error: str
    slope: str
    m: int
    function: str

    def denominator(self, node: Vertex) -> list[str]:
        """The factors under `error` in the gradient of `p` or of `z`."""
        return [str(self.m)] * (self.m > 1) + [self.slope] * (node is self.p)

    def in_a_line(self, node: Vertex) -> str:
        """The gradient of `p` or of `z`."""
        below = "·".join(self.denominator(node))
        if node is self.p:
            return f"({self.error}) / ({below})"
        return f"({self.error}) / {below}" if below else self.error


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
        if made and made.op.elementwise and not made.inputs[1:] and "out" in str(made.op.texts):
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
    lines = Lines(program.steps, program.start, _SECONDS)
    symbols = {x: lines.values[program.refs[x.origin].number] for x in (p, *inputs)}
    gradients = {line.of: line.forms[-1] for line in lines.gradients.values()}
    if symbols[p] not in gradients:
        return None
    error, m = gradients[symbols[z]].as_numer_denom()
    slope = error / (m * gradients[symbols[p]])
    named = lines.algebra.labels.keys() & lines.algebra.parts(error, slope)
    cancels = (
        m.is_Integer and slope != 1 and gradients[symbols[p]].as_numer_denom() == (error, m * slope)
    )
    if not cancels or not named <= set(symbols.values()):
        return None
    spell, names = Spelling(lines.algebra), {str(symbol): x.name for x, symbol in symbols.items()}
    texts = [as_text(spell(e), names) for e in (error, slope)]
    return Cancellation(p, z, texts[0], texts[1], int(m), function.replace("sigmoid", "σ"))
