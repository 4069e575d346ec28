"""Fusion: which nodes share a loop, and how that loop walks its arrays."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from minigrad.compile.program import Node, Shape, View, strides_of

_LOOPED = ("map", "reduce", "put", "guard")
_MASKS = ("cast", "less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_SHORT = 8  # an innermost loop shorter than this wastes the vector registers


def shape_looped(node: Node) -> Shape:
    """The shape that the node's loop runs over."""
    return node.shape if node.kind == "map" else node.args[0].shape


def domain(node: Node) -> Shape | None:
    """The loop's shape without its axes of length 1; None for a node that runs by itself."""
    return tuple(n for n in shape_looped(node) if n > 1) if node.kind in _LOOPED else None


def is_at_hand(view: View, user: Node) -> bool:
    """Whether `user` could take each element of `view` just as it is made, in the same loop."""
    return view.node.kind == "map" and view.is_whole() and domain(view.node) == domain(user)


def fuse(nodes: list[Node]) -> list[list[Node]]:
    """Group the nodes into stages. Each node joins the first loop of its shape that can take it."""
    shapes: list[Shape | None] = [()]  # scalars go first, where they split no loop in two
    stage_of: dict[Node, int] = {}
    readers: dict[Node, list[tuple[Node, View]]] = defaultdict(list)
    for node in nodes:
        if node.kind in ("input", "constant", "blank"):
            stage_of[node] = -1
            continue
        after = [stage_of[view.node] + (not is_at_hand(view, node)) for view in node.args]
        if node.base is not None:
            # It overwrites `base`, so it waits for all that read the old numbers.
            after.append(stage_of[node.base] + 1)
            for reader, view in readers[node.base]:
                in_step = domain(reader) == domain(node) and view[2:] == node.detail
                after.append(stage_of[reader] + (not in_step))
        shape = domain(node)
        fitting = (i for i in range(max(after, default=0), len(shapes)) if shapes[i] == shape)
        stage_of[node] = next(fitting, len(shapes)) if shape is not None else len(shapes)
        if stage_of[node] == len(shapes):
            shapes.append(shape)
        for view in node.args:
            readers[view.node].append((node, view))
    _postpone_masks(nodes, stage_of, readers)
    stages: list[list[Node]] = [[] for _ in shapes]
    for node in nodes:
        if stage_of[node] >= 0:
            stages[stage_of[node]].append(node)
    return [stage for stage in stages if stage]


def _postpone_masks(
    nodes: list[Node], stage_of: dict[Node, int], readers: dict[Node, list[tuple[Node, View]]]
) -> None:
    """Move each mask, such as a ReLU's, to the loop that needs it: it is cheaper made than kept."""
    for node in reversed(nodes):
        # An input may be overwritten by then, so only results and constants qualify.
        given = [view.node.kind for view in node.args if view.node.kind != "constant"]
        if node.op in _MASKS and given == ["map"]:
            later = {stage_of[reader] for reader, _ in readers[node]}
            if len(later) == 1 and all(is_at_hand(view, reader) for reader, view in readers[node]):
                stage_of[node] = later.pop()


def written_strides(node: Node) -> tuple[Shape, int]:
    """The strides and offset at which a looped node writes its result."""
    if node.kind == "put":
        return node.detail  # type: ignore[no-any-return]
    return node.detail if node.kind == "reduce" else strides_of(shape_looped(node)), 0


def squeezed(strides: Shape, shape: Shape) -> Shape:
    """The strides along the axes that a loop has."""
    return tuple(stride for stride, n in zip(strides, shape, strict=True) if n > 1)


class Level(NamedTuple):
    """One `for` of a loop nest. It steps along `axis` of the domain, `length` times."""

    axis: int
    length: int


def nest(stage: list[Node]) -> list[Level]:
    """The levels of a stage's loop, outermost first. Axes that all walk as one are merged."""
    walks = [squeezed(view.strides, view.shape) for node in stage for view in node.args]
    walks += [squeezed(written_strides(node)[0], shape_looped(node)) for node in stage]
    levels: list[Level] = []
    for axis, length in enumerate(domain(stage[0]) or ()):
        if levels and all(walk[axis - 1] == walk[axis] * length for walk in walks):
            length *= levels.pop().length
        levels.append(Level(axis, length))
    if levels and levels[-1].length < _SHORT:
        levels.sort(key=lambda level: level.length)
    return levels
