"""`explain`: the backward pass as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from minigrad.viz.graph.graph import Collapse, Graph, Results
from minigrad.viz.graph.numbers import in_a_line
from minigrad.viz.graph.steps import backward_steps
from minigrad.viz.graph.view import GraphView


class Explanation(str):
    """Text that shows its lines, unquoted, at a prompt or in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def explain(
    tensor: Results,
    *,
    collapse: Collapse = False,
    max_nodes: int = 200,
    names: Mapping[str, Any] | None = None,
) -> str:
    """The values behind `tensor`, then its backward pass, one chain-rule step a line.

    No `.grad` changes. The options are those of `draw`.
    """
    view = GraphView(Graph(tensor, names, collapse), max_nodes)
    lines = ["Forward", *_forward(view)]
    if view.graph.root.grad is not None:
        lines += ["Backward", *_backward(view)]
    return Explanation("\n".join(filter(None, [*lines, view.graph.caveat()])))


def _forward(view: GraphView) -> Iterator[str]:
    for item in view.items:
        sides = filter(None, (item.node.name, item.formula(), in_a_line(item.node.value)))
        remarks = filter(None, (item.node.inactive, *view.alerts_on(item)))
        yield "  " + " = ".join(sides) + "".join(f"  ({remark})" for remark in remarks)


def _backward(view: GraphView) -> Iterator[str]:
    yield f"  {view.graph.gradient_of(view.graph.root)} = {in_a_line(view.graph.root.grad)}"
    for step in backward_steps(view):
        name = view.graph.gradient_of(step.target)
        line = f"  {name} {step.sign} {step.formula} = {in_a_line(step.contribution)}"
        if step.earlier is not None:
            line += f", making {in_a_line(step.total)}"
        elif step.is_corrected:
            line += f", exactly {in_a_line(step.total)}"
        yield f"{line}. {step.note}" if step.note else line
