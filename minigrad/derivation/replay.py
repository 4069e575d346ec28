"""The graph behind a tensor as a function of its leaves, so that it can run on other numbers."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from minigrad.autodiff.tape import identity_of
from minigrad.derivation.constants import evaluated, origin_of
from minigrad.derivation.recording import MOST_OPERATIONS, NoDerivation, Recording, TooLarge
from minigrad.derivation.source import identifier
from minigrad.engine import Node, Tensor
from minigrad.nn import Module


def as_function(
    loss: Tensor, variables: Mapping[str, Any]
) -> tuple[Callable[..., Tensor], list[Any], tuple[int, ...]]:
    """A function, its arguments, and the places of those that have a gradient, which come first."""
    if not loss.requires_grad:
        raise NoDerivation(
            "nothing to derive: this tensor was made under no_grad, "
            "or depends on no tensor with requires_grad=True"
        )
    nodes = Recording().ancestors(loss.node, as_written=True)
    if sum(node.op is not None for node in nodes) > MOST_OPERATIONS:
        raise TooLarge
    variables = {name: x for name, x in variables.items() if not name.startswith("_")}
    called = {identity_of(x): name for name, x in variables.items()}
    for model in (x for x in variables.values() if isinstance(x, Module)):
        called = {identity_of(x): path for path, x in model.named_parameters()} | called

    def name_of(node: Node) -> str | None:
        return (node.tag and node.tag.name) or called.get(identity_of(node))

    features = {node.inputs[0] for node in nodes if node.op and node.op.name in ("matmul", "linear")}
    taken: set[str] = set()
    places: dict[Any, str] = {}  # for each leaf or array, its parameter
    values: dict[str, Any] = {}
    formulas: dict[Node, tuple[str, str]] = {}
    leaves = [x for x in nodes if x.op is None and (x.tracked or np.ndim(x.value) or (x.tag and x.tag.name))]
    for node in sorted(leaves, key=lambda x: (not x.tracked, not name_of(x))):
        formula, name, value = "x", name_of(node), node.value
        key: Any = identity_of(node), value.tobytes()
        if not name and not node.tracked and (origin := origin_of(value, values | variables)):
            formula, name = origin
            value = (values | variables)[name]
            key = next((k for k, x in places.items() if x == name and values[x] is value), (id(value), value.tobytes()))
        if key not in places:
            letter = "θ" if node.tracked else "X" if node in features else "c"
            places[key] = identifier(name or letter, taken)
            values[places[key]] = value
        formulas[node] = formula, places[key]

    def f(*args: Tensor) -> Tensor:
        given, found = dict(zip(values, args, strict=True)), {}
        for node in nodes:
            if node in formulas:
                formula, name = formulas[node]
                x = evaluated(formula, x=given[name], eye=lambda k: Tensor(np.eye(k)))
                shape = node.value.shape
                is_reshaped = x.ndim != len(shape) or (1 in shape and [n == 1 for n in x.shape] != [n == 1 for n in shape])
                found[node] = x.reshape([-1 if n == node.value.size > 1 else n for n in shape]) if is_reshaped else x
            elif node.op is None:
                found[node] = node.value
            else:
                found[node] = node.op.apply([found[x] for x in node.inputs], node.options)
                found[node].name = name_of(node)
        return found[loss.node]

    f.__signature__ = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in values])  # type: ignore[attr-defined]
    targets = len({formulas[x][1] for x in leaves if x.tracked})
    return f, list(values.values()), tuple(range(targets))
