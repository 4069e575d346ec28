"""What each node is called: the user's own name where there is one, else the textbook's letter."""

import inspect
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad.core import Array, Tensor
from minigrad.ops import basic, elementwise, entropy, linalg, normalising
from minigrad.ops.stable import logits_of
from minigrad.viz.graph import Box, Node

LOG_LOSSES = (basic.log, entropy.binary, entropy.categorical)
_ACTIVATIONS = (basic.sigmoid, normalising.softmax_op, basic.relu, elementwise.tanh)
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MOST_INPUTS_COMPARED = 32


def callers_variables() -> dict[str, Any]:
    """The variables of the nearest caller outside minigrad, its local ones first."""
    frame = inspect.currentframe()
    while frame is not None and str(frame.f_globals.get("__name__")).split(".")[0] == "minigrad":
        frame = frame.f_back
    scopes = () if frame is None else (frame.f_locals, frame.f_globals)
    found: dict[str, Any] = {}
    for scope in scopes:
        for name, thing in list(scope.items()):
            # Notebooks keep earlier results in _, __ and _1.
            if str(name).isidentifier() and not name.startswith("_"):
                found.setdefault(name, thing)
    return found


def named(nodes: list[Node], variables: Mapping[str, Any]) -> list[Node]:
    """`nodes` with a name each, less the arrays that are only 1 − another."""
    called = {id(thing): str(name) for name, thing in reversed(list(variables.items()))}
    # The result is L whatever variable holds it, so one expression always gives one picture.
    called.pop(id(nodes[-1].origin), None)
    called |= _name_modules(nodes, called)
    for node in nodes:
        own, path = (getattr(node.origin, key, None) for key in ("name", "path"))
        choices = (own, called.get(id(node.origin)), path)
        node.name = next((name for name in choices if isinstance(name, str) and name), "")
    inputs = [node for node in nodes if node.op is None and not node.is_parameter]
    if len(inputs) <= _MOST_INPUTS_COMPARED:
        for node in inputs:
            node.name = node.name or _variable_equal_to(node.value, variables)
        nodes = _without_complements(nodes, inputs)
    # An unnamed array of features may be −X or a batch, and must not pass for the user's X.
    _name_the_rest(nodes, taken={"X"} & variables.keys())
    return nodes


def is_sigmoid(node: Node) -> bool:
    """Whether `node` is a sigmoid, by name or spelled out as 1 / (1 + exp(−z))."""
    spellings = (basic.sigmoid, elementwise.divide, elementwise.reciprocal)
    return node.op in spellings and logits_of(node.origin, "sigmoid") is not None


def _name_modules(nodes: list[Node], called: dict[int, str]) -> dict[int, str]:
    """Give each box its path, and return the path of each parameter by its id."""
    boxes: dict[Box, None] = {}
    for node in nodes:
        box = node.box
        while box is not None and box not in boxes:
            boxes[box], box = None, box.parent
    models = {id(box.module): box.module for box in boxes if box.parent is None}
    owners = [m for m in models.values() if any(isinstance(x, Tensor) for _, x in m.members())]
    paths: dict[int, str] = {}
    for number, model in enumerate(owners, 1):
        # Two models may both have a `weight`.
        own_name = called.get(id(model), _numbered(type(model).__name__, number))
        prefix = own_name if len(owners) > 1 else ""
        for path, member in model.members():
            paths.setdefault(id(member), ".".join(filter(None, (prefix, path))))
    for box in boxes:
        box.path = paths.get(id(box.module), "")
    return paths


def _variable_equal_to(value: Array, variables: Mapping[str, Any]) -> str:
    """The name of an array with these numbers, as y has those of y.reshape(-1, 1), or ""."""
    for name, array in variables.items():
        is_numeric = type(array) is np.ndarray and array.dtype.kind in "fiub"
        if is_numeric and np.array_equal(array.squeeze(), value.squeeze()):
            return str(name)
    return ""


def _without_complements(nodes: list[Node], inputs: list[Node]) -> list[Node]:
    """NumPy computes 1 − y before minigrad sees it. Find y by its numbers, and draw from there."""
    inputs = sorted(inputs, key=lambda node: not node.name)
    originals: dict[Node, Node] = {}
    for place, node in enumerate(inputs):
        for other in () if node.name else inputs[:place]:
            is_like = other not in originals and other.value.shape == node.value.shape
            if is_like and np.array_equal(node.value, 1 - other.value):
                originals.setdefault(node, other)
    for node in nodes if originals else ():
        for edge in node.edges:
            if edge.source in originals:
                edge.source, edge.complement = originals[edge.source], True
    return [node for node in nodes if node not in originals]


def _name_the_rest(nodes: list[Node], taken: set[str]) -> None:
    letters = {nodes[-1]: "L" if nodes[-1].value.size == 1 else "out"}
    for node in reversed(nodes):
        for edge in node.edges:
            if letter := _letter(edge.source, node, edge.position):
                letters.setdefault(edge.source, letter)
    unnamed = {node: letters.get(node) or _plain_letter(node) for node in nodes if not node.name}
    totals, counts = Counter(unnamed.values()), Counter[str]()
    taken = taken | {node.name for node in nodes}
    for node, letter in unnamed.items():
        node.name = letter if totals[letter] == 1 else ""
        while not node.name or node.name in taken:
            counts[letter] += 1
            node.name = _numbered(letter, counts[letter])


def _letter(node: Node, user: Node, position: int) -> str | None:
    """The letter that the lessons give `node`, going by what `user` does with it."""
    if node.op is None:
        is_features = user.op in (basic.matmul, linalg.affine) and position == 0
        return "X" if is_features and not node.is_parameter else None
    if user.op in LOG_LOSSES and (is_sigmoid(node) or node.op is normalising.softmax_op):
        return "ŷ"
    return "z" if user.op in _ACTIVATIONS else None


def _plain_letter(node: Node) -> str:
    if node.op is None:
        return "θ" if node.is_parameter else "c"
    return "a" if node.op in _ACTIVATIONS else "t"


def _numbered(letter: str, number: int) -> str:
    return letter + str(number).translate(_SUBSCRIPTS)
