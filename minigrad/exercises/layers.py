"""Checks for a layer, as a forward and backward pair or as a class. Each needs no driver."""

import inspect
from collections.abc import Mapping
from copy import copy, deepcopy
from functools import partial
from typing import Any

import numpy as np

from minigrad.exercises.calls import is_same
from minigrad.exercises.checks import Arguments, Case, Function, Gradient, Values, drawn
from minigrad.exercises.results import Rejected


class _Backward(Gradient):
    """A backward step, on a random `dout`, after `first` has checked the forward step."""

    def _after(self, first: Values, subject: Function, **options: Any) -> None:
        rng = np.random.default_rng(1)
        douts = [rng.normal(size=np.shape(out))[()] for out in first.expected]
        cases = [(dout, *case) for dout, case in zip(douts, first.cases, strict=True)]
        loss = partial(_weighted_out, first.through, first.subject)
        super().__init__(subject, *cases, of=loss, arguments=["dout", *first.parameters], **options)
        self.steps = [first, self]


def _weighted_out(through: Any, subject: Function, dout: Any, *arguments: Any) -> Any:
    return np.sum(dout * through(subject, *arguments))


class Pair(_Backward):
    """`out, cache = forward(*case)` must give the solution's `out`, with any cache.

    `backward(dout, cache)` then gets that cache, and must return the gradients for `wrt`.
    """

    def __init__(
        self, forward: Function, backward: Function, *cases: Case, wrt: str, **options: Any
    ) -> None:
        names, allow = list(inspect.signature(forward).parameters), options.get("allow", ())
        first = Values(forward, *cases, returns="out", through=_out, arguments=names, allow=allow)
        self._after(first, backward, wrt=wrt, through=_gradients, **options)
        self.needs = [first.name, self.name]
        self.subject = self.subject_in({first.name: forward, self.name: backward})

    def subject_in(self, names: Mapping[str, Any]) -> Any:
        """Both functions."""
        return tuple(names[name] for name in self.needs)


def _forward(forward: Function, arguments: Arguments) -> Any:
    # A layer may keep its running averages in a dict of settings.
    result = forward(*(copy(x) if isinstance(x, dict) else x for x in arguments))
    if not (isinstance(result, tuple | list) and len(result) == 2):
        raise Rejected("shape", "The forward function should return two things: out and a cache.")
    return result


def _out(forward: Function, *arguments: Any) -> Any:
    return _forward(forward, arguments)[0]


def _gradients(pair: tuple[Function, Function], dout: Any, *arguments: Any) -> Any:
    return pair[1](dout, _forward(pair[0], arguments)[1])


class Layer(_Backward):
    """`layer(*init).forward(*case)` must give the solution's result, with the same weights.

    `wrt` names arguments, whose gradients `backward(dout)` returns, and then weights. The gradient
    of a weight `W` or `params["W"]` is stored as `dW`, `grad_W`, `W_grad` or `grads["W"]`.
    """

    def __init__(
        self, layer: Any, *cases: Case, wrt: str, init: Arguments = (), **options: Any
    ) -> None:
        given, wanted = drawn(cases), wrt.replace(",", " ").split()
        inputs = list(inspect.signature(layer.forward).parameters)[1 : len(given[0]) + 1]
        weights = [name for name in wanted if name not in inputs]
        if wanted[len(wanted) - len(weights) :] != weights:
            raise ValueError(f"wrt={wrt!r} should name forward's arguments before the weights")
        rng, made = np.random.default_rng(2), layer(*init)
        shapes = [np.shape(_holder(made, name)[name]) for name in weights]
        first = Values(
            layer,
            *((*case, *(rng.normal(size=shape) for shape in shapes)) for case in given),
            returns="out",
            through=partial(_layer_out, init, weights),
            arguments=inputs + weights,
            allow=options.get("allow", ()),
        )
        driver = partial(_layer_gradients, init, weights, len(wanted) - len(weights))
        try:
            driver(True, layer, np.ones_like(first.expected[0]), *deepcopy(first.cases[0]))
            through = partial(driver, True)
        except Rejected:  # the solution adds up its gradients from pass to pass
            through = partial(driver, False)
        self._after(first, layer, wrt=wrt, through=through, **options)


def _holder(layer: Any, weight: str) -> Any:
    for holder in vars(layer), getattr(layer, "params", {}):
        if weight in holder:
            return holder
    raise Rejected("missing", f"A new {type(layer).__name__} should have self.{weight}.")


def _run(init: Arguments, weights: list[str], kind: Any, values: Arguments) -> tuple[Any, Any]:
    """A new layer with the weights that end `values`, and its output for the others."""
    layer, count = kind(*deepcopy(init)), len(values) - len(weights)
    for name, value in zip(weights, values[count:], strict=True):
        _holder(layer, name)[name] = value
    return layer, layer.forward(*values[:count])


def _layer_out(init: Arguments, weights: list[str], kind: Any, *values: Any) -> Any:
    return _run(init, weights, kind, values)[1]


def _layer_gradients(
    init: Arguments,
    weights: list[str],
    inputs: int,
    twice: bool,
    kind: Any,
    dout: Any,
    *values: Any,
) -> Any:
    layer, _ = _run(init, weights, kind, values)
    found = deepcopy(_backward(layer, weights, inputs, dout))
    if twice:
        layer.forward(*values[: len(values) - len(weights)])
        if not is_same(found, _backward(layer, weights, inputs, dout)):
            why = "A second pass gives other gradients than the first. Each should start afresh."
            raise Rejected("extra", why)
    return found if len(found) > 1 else found[0]


def _backward(layer: Any, weights: list[str], inputs: int, dout: Any) -> list[Any]:
    """The gradients that `backward` returns for so many `inputs`, and those that it stores."""
    returned = layer.backward(dout)
    found = list(returned) if inputs > 1 and isinstance(returned, tuple) else [returned][:inputs]
    stored = vars(layer) | {f"d{name}": g for name, g in getattr(layer, "grads", {}).items()}
    for name in weights:
        spellings = (stored.get(key) for key in (f"d{name}", f"grad_{name}", f"{name}_grad"))
        found.append(next((g for g in spellings if g is not None), None))
        if found[-1] is None:
            raise Rejected("no result", f"backward should store {name}'s gradient as self.d{name}.")
    return found
