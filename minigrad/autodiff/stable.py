"""Textbook formulas, computed exactly: the table of stable rewrites.

σ(40) rounds to 1, so log(1 − σ(40)) as written is −∞, though its value is −40. The graph holds the
steps as they were written. But where a step matches a row of the table, its value comes from the
row's formula, and so does its gradient, by way of `Node.exact`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minigrad.autodiff import kinks
from minigrad.autodiff.forms import LOGARITHMS, NO_FORM, Form, is_equal, is_same, logits_of
from minigrad.engine import Node, Op, Tensor, add, log, sigmoid
from minigrad.engine.basic import multiply, subtract
from minigrad.engine.recording import RECORDING, recording
from minigrad.ops import entropy
from minigrad.ops.elementwise import (
    cast,
    divide,
    exp,
    log1p,
    negative,
    power,
    reciprocal,
    softplus,
    square,
    where,
)
from minigrad.ops.indexing import pick
from minigrad.ops.labelled import labels_after
from minigrad.ops.normalising import softmax, softmax_op
from minigrad.ops.reductions import total
from minigrad.ops.shapes import broadcast, copy, flip, repeat, reshape, roll, transpose
from minigrad.ops.special import xlogy
from minigrad.ops.transcendental import log2, log10

# Takes a step's input nodes. Gives its exact result, or only the result's form, or None.
Formula: TypeAlias = Callable[..., Tensor | Form | None]

# Where forms begin, and the steps that only move their elements or leave them be.
SOURCES = {sigmoid: "sigmoid", softmax_op: "softmax", exp: "exp"}
SOURCES |= dict.fromkeys(kinks.SQUARES, "length")
_MOVES = {reshape, transpose, broadcast, flip, roll, repeat, pick}
_COPIES = {copy, cast}


def _z(x: Node) -> Tensor:
    return x.form.z()  # type: ignore[no-any-return]


def _as(kind: str, x: Node) -> Form:
    return x.form._replace(kind=kind)  # type: ignore[no-any-return]


def _sum_of_exp(e: Node, **options: Any) -> Form | None:
    return Form("sum exp", _z(e).node, options, {}) if e.value.size else None


def _ratio(top: Node, below: Node, formula: Callable[[Tensor], Tensor]) -> Tensor | None:
    """`formula` of the logits, if both have the same. Equal numbers alone give just the value."""
    z, other = _z(top), _z(below).node
    if not is_equal(z.node.value, other.value):
        return None
    with recording(RECORDING.get() and is_same(z.node, other)):
        return formula(z)


def _normalised(e: Node, total: Node) -> Tensor | None:
    options = total.form.options
    if total.form.moves or not (options["keepdims"] or total.value.ndim == 0):
        return None
    return _ratio(e, total, lambda z: softmax(z, options["axis"]))


def _x_log_y(x: Node, y: Node) -> Any:
    weight, logs = _operand(x), y.form.log()
    return weight * np.where(np.equal(weight, 0) & np.isinf(logs), 0, logs)


def _operand(x: Node) -> Any:
    return x.value if isinstance(x.value, int | float) and not x.tracked else Tensor.of(x)


def _weighted(weight: Tensor, logs: Tensor) -> Any:
    return (weight * np.where(weight == 0, 0, logs)).sum()


def _binary_of_sigmoid(p: Node, y: Node) -> Tensor:
    return entropy.binary_from_logits.apply((p.form.z(), Tensor.of(y), Tensor.of(p)))


def _binary_of_softmax(p: Node, y: Node) -> Any:
    ones, zeros = Tensor.of(y), 1 - Tensor.of(y)
    return -(_weighted(ones, p.form.log()) + _weighted(zeros, p.form.log("1-softmax"))) / ones.size


def _categorical(p: Node, y: Node) -> Any:
    if (z := logits_of(p)) is not None:
        return entropy.categorical_from_logits.apply((z, Tensor.of(y), Tensor.of(p)))
    return -_weighted(Tensor.of(y), p.form.log()) / len(p.value)


# An operation; for each input, a kind of form, a number or `...` for anything; and the formula.
_TABLE: list[tuple[Op, tuple[Any, ...], Formula]] = [
    (add, (1, "exp"), lambda one, e: _as("1+exp", e)),
    (add, ("exp", 1), lambda e, one: _as("1+exp", e)),
    (total, ("exp",), _sum_of_exp),
    (negative, ("sigmoid",), lambda p: _as("-sigmoid", p)),
    (subtract, (1, "softmax"), lambda one, p: _as("1-softmax", p)),
    # Sigmoids and softmaxes, spelled out
    (reciprocal, ("1+exp",), lambda d: sigmoid(-_z(d))),
    (divide, (1, "1+exp"), lambda one, d: sigmoid(-_z(d))),
    (power, ("1+exp", -1), lambda d, _: sigmoid(-_z(d))),
    (divide, ("exp", "1+exp"), lambda e, d: _ratio(e, d, sigmoid)),
    (divide, ("exp", "sum exp"), _normalised),
    (subtract, (1, "sigmoid"), lambda one, p: sigmoid(-_z(p))),
    (add, (1, "-sigmoid"), lambda one, p: sigmoid(-_z(p))),
    (add, ("-sigmoid", 1), lambda p, one: sigmoid(-_z(p))),
    (
        where,
        (..., "sigmoid", "sigmoid"),
        lambda c, a, b: Form("sigmoid", where(c.value, _z(a), _z(b)).node),
    ),
    # Logarithms
    *((log, (kind,), lambda x: x.form.log()) for kind in LOGARITHMS),
    *((log2, (kind,), lambda x: x.form.log() / math.log(2)) for kind in LOGARITHMS),
    *((log10, (kind,), lambda x: x.form.log() / math.log(10)) for kind in LOGARITHMS),
    (log1p, ("exp",), lambda e: softplus(_z(e))),
    (log1p, ("-sigmoid",), lambda p: -softplus(_z(p))),
    *((xlogy, (..., kind), _x_log_y) for kind in ("sigmoid", "softmax", "1-softmax")),
    (entropy.binary, ("sigmoid", ...), _binary_of_sigmoid),
    (entropy.binary, ("softmax", ...), _binary_of_softmax),
    *((entropy.categorical, (kind, ...), _categorical) for kind in ("softmax", "sigmoid", "exp")),
    # Squared lengths
    (square, ("length",), lambda n: kinks.smooth_product(n, n)),
    (power, ("length", 2), lambda n, two: kinks.smooth_product(n, n)),
    (multiply, ("length", "length"), kinks.smooth_product),
    (multiply, ("length", ...), kinks.multiple),
    (multiply, (..., "length"), kinks.multiple),
    (divide, ("length", ...), kinks.multiple),
    (negative, ("length",), kinks.multiple),
]
_ROWS = {op: [row[1:] for row in _TABLE if row[0] is op] for op, _, _ in _TABLE}


def rewrite(node: Node) -> None:
    """Give a new node, which has no value yet, what the table knows of it."""
    op, first = node.op, node.inputs[0]
    form: Any = None
    if op in SOURCES:
        form = _begun(node)
    elif op in _ROWS:
        form = _by_table(node)
    elif first.form is not None and first.form.logits is not None:
        form = first.form.moved(op, node.options) if op in _MOVES else None
        form = first.form if op in _COPIES else form
    if form is not None and not node.tracked:
        form = form.logits and (form.detached() if form.logits.tracked else form)
    for x in node.inputs:
        if x.form is not None and x.form.labels is not None:
            labelled = [(x, x.form.labels) for x in node.inputs if x.form and x.form.labels]
            labels = labels_after(node, labelled)
            form = (form or NO_FORM)._replace(labels=labels) if form or labels else None
            break
    node.form = form


def _begun(node: Node) -> Form:
    kind, z = SOURCES[node.op], node.inputs[0]
    if kind == "length":
        return kinks.LENGTH
    if not node.tracked:  # forms must not chain, or a constant would keep its whole history
        is_float = hasattr(z.value, "dtype") and z.value.dtype.kind == "f"
        z = Node(z.value if is_float else np.float64(1) * z.value)
    return Form(kind, z, node.options, {}) if node.options else Form(kind, z)


def _by_table(node: Node) -> Form | None:
    if (formula := _formula_for(node)) is None:
        return None
    for x in node.inputs:
        if x.tracked and x.form and x.form.logits and not x.form.logits.tracked:
            # Its logits give its value and not its gradient, so the same goes for this step.
            with recording(False):
                found = formula(*node.inputs, **node.options)
            if isinstance(found, Form) and found.logits.tracked:
                found = found.detached()
            break
    else:
        found = formula(*node.inputs, **node.options)
    if not isinstance(found, Tensor):
        return found
    exact = found.node
    for value in node.saved:
        if type(value) not in (int, float) and value.dtype != exact.value.dtype:
            dtype = np.result_type(*(getattr(x, "dtype", x) for x in node.saved))
            exact = cast(found, dtype=dtype).node if dtype != exact.value.dtype else exact
            break
    node.value = exact.value
    if type(exact.value) is np.ndarray:  # NumPy's own result would be a new array, or a scalar
        node.value = copy.forward(exact.value, "K") if exact.value.ndim else exact.value[()]
    node.exact = (exact.exact or exact) if node.tracked and exact.tracked else None
    return exact.form  # type: ignore[no-any-return]


def _formula_for(node: Node) -> Formula | None:
    for patterns, formula in _ROWS[node.op]:
        if all(map(_matches, patterns, node.inputs)):
            return formula
    return None


def _matches(pattern: Any, x: Node) -> bool:
    if type(pattern) is str:
        return x.form is not None and x.form.kind == pattern
    if pattern is ...:
        return True
    is_number = type(x.value) in (int, float) or (x.tag and isinstance(x.tag.given, np.number))
    return bool(is_number and x.value == pattern)
