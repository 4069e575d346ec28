"""Textbook formulas, computed exactly.

σ(40) rounds to 1, so log(1 − σ(40)) as written is −∞, though its value is −40. The result of a
sigmoid, a softmax or an exponential therefore carries a `Form`, which remembers its logits. An
operation that meets a form either passes it on (`describe`) or computes its own result straight
from the logits (`shortcut`). The step as written stays in `Tensor.written`, for pictures.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from minigrad.core import Op, Tensor, Value
from minigrad.core.recording import RECORDING, recording
from minigrad.ops import elementwise as ew
from minigrad.ops import transcendental
from minigrad.ops.basic import add, log, sigmoid
from minigrad.ops.corners import smooth_square
from minigrad.ops.indexing import pick
from minigrad.ops.normalising import log_softmax, logsumexp, softmax, softmax_op
from minigrad.ops.reductions import Axis, total
from minigrad.ops.shapes import broadcast, flip, repeat, reshape, roll, transpose

Kind = Literal["sigmoid", "-sigmoid", "softmax", "exp", "1+exp", "sum exp"]
_NUMBERS = (int, float, np.number)
F = TypeVar("F", bound=Callable[..., Any])


class Form:
    """Says that a tensor is `kind` of `logits`, with the `options` of a softmax or a sum."""

    __slots__ = ("_log", "kind", "logits", "options", "source")

    def __init__(self, kind: Kind, logits: Tensor, **options: Any) -> None:
        self.kind, self.logits, self.options = kind, logits, options
        self._log: Tensor | None = None
        self.source: tuple[Form, Op, dict[str, Any]] | None = None  # the softmax it was moved from

    def log(self) -> Tensor:
        """The tensor's logarithm, as a new tensor."""
        return _LOGARITHMS[self.kind](self.logits, **self.options)

    def moved(self, move: Op, options: dict[str, Any]) -> Form:
        """The form of the tensor after a reshape, an index or the like."""
        if self.options and self._log is None:  # kept, so that indexing in a loop computes it once
            with recording(True):
                self._log = self.log()
        kind, logits = (self.kind, self.logits) if self._log is None else ("exp", self._log)
        form = Form(kind, move(logits, **options))
        if self.kind == "softmax" or self.source is not None:
            form.source = self, move, options
        return form

    def log_of_rest(self) -> Tensor | None:
        """log(1 − p), if p is a softmax or a part of one."""
        if self.source is not None:
            whole, move, options = self.source
            return move(whole.log_of_rest(), **options)  # type: ignore[arg-type]
        if self.kind != "softmax":
            return None
        # Only the likeliest class can round to 1, and its rest is the sum of the others.
        is_top = (logs := self.log()) > math.log(0.75)
        others = ew.where(is_top, -math.inf, logs)
        rest_of_top = logsumexp(others, self.options["axis"], keepdims=True)
        return ew.where(is_top, rest_of_top, ew.log1p(-ew.exp(others)))


_LOGARITHMS: dict[Kind, Callable[..., Tensor]] = {
    "sigmoid": lambda z: -ew.softplus(-z),
    "softmax": log_softmax,
    "exp": ew.identity,
    "1+exp": ew.softplus,
    "sum exp": logsumexp,
}


def logits_of(x: Value, kind: Kind) -> Tensor | None:
    """z, if `x` is known to be `kind` of z."""
    form = x.form if isinstance(x, Tensor) else None
    return form.logits if form is not None and form.kind == kind else None


def shortcut(op: Op) -> Callable[[F], F]:
    """Let the decorated function stand in for `op` whenever it returns a tensor."""

    def attach(function: F) -> F:
        op.shortcut = function
        return function

    return attach


def _is(number: int, x: Value) -> bool:
    return isinstance(x, _NUMBERS) and bool(x == number)


def _logits_beside_one(a: Value, b: Value, kind: Kind) -> Tensor | None:
    return logits_of(b, kind) if _is(1, a) else logits_of(a, kind) if _is(1, b) else None


def _same(a: Tensor, b: Tensor) -> bool:
    """Whether two logits are one quantity, with the same gradient as well as the same value."""
    origin_a, origin_b = (z.inputs[0] if z.op is ew.identity else z for z in (a, b))
    if (a._tracked or b._tracked) and origin_a is not origin_b:
        return False
    return a._value is b._value or np.array_equal(a._value, b._value)


# Where forms begin


def _start(op: Op, kind: Kind) -> None:
    def describe(z: Value, **options: Any) -> Form:
        # A leaf may be updated later, and forms must not chain: both get a node of their own.
        settled = isinstance(z, Tensor) and z.op is not None and z.form is None and RECORDING.get()
        z = z if settled else ew.identity(z)
        return Form(kind, z if z._value.dtype.kind == "f" else z * 1.0, **options)

    op.always_hooked, op.describe = True, describe


_start(sigmoid, "sigmoid")
_start(softmax_op, "softmax")
_start(ew.exp, "exp")

# How they are passed on


def _keep_through(move: Op) -> None:
    move.describe = lambda x, **options: x.form.moved(move, options)


for _move in (reshape, transpose, broadcast, flip, roll, repeat, pick, ew.cast):
    _keep_through(_move)


def _describe_add(a: Value, b: Value) -> Form | None:
    z = _logits_beside_one(a, b, "exp")
    return None if z is None else Form("1+exp", z)


def _describe_sum(x: Tensor, axis: Axis, keepdims: bool) -> Form | None:
    z = logits_of(x, "exp")
    return None if z is None or not z.size else Form("sum exp", z, axis=axis, keepdims=keepdims)


def _describe_where(condition: Value, a: Value, b: Value) -> Form | None:
    za, zb = logits_of(a, "sigmoid"), logits_of(b, "sigmoid")
    return None if za is None or zb is None else Form("sigmoid", ew.where(condition, za, zb))


def _describe_negative(x: Tensor) -> Form | None:
    z = logits_of(x, "sigmoid")
    return None if z is None else Form("-sigmoid", z)


def _describe_subtract(a: Value, b: Value) -> Form | None:
    rest = b.form.log_of_rest() if _is(1, a) else None
    return None if rest is None else Form("exp", rest)


ew.negative.describe, ew.subtract.describe = _describe_negative, _describe_subtract
add.describe, total.describe, ew.where.describe = _describe_add, _describe_sum, _describe_where

# Where they pay off


@shortcut(log)
def _log(x: Tensor) -> Tensor | None:
    return x.form.log() if x.form.kind in _LOGARITHMS else None


def _log_in_base(base: int, x: Tensor) -> Tensor | None:
    natural = _log(x)
    return None if natural is None else natural / math.log(base)


transcendental.log2.shortcut = partial(_log_in_base, 2)
transcendental.log10.shortcut = partial(_log_in_base, 10)


@shortcut(ew.log1p)
def _log1p(x: Tensor) -> Tensor | None:
    if (z := logits_of(x, "-sigmoid")) is not None:
        return -ew.softplus(z)
    z = logits_of(x, "exp")
    return None if z is None else ew.softplus(z)


@shortcut(add)
def _complement_by_adding(a: Value, b: Value) -> Tensor | None:
    z = _logits_beside_one(a, b, "-sigmoid")
    return None if z is None else sigmoid(-z)


@shortcut(ew.subtract)
def _complement(a: Value, b: Value) -> Tensor | None:
    z = logits_of(b, "sigmoid") if _is(1, a) else None
    return None if z is None else sigmoid(-z)


@shortcut(ew.reciprocal)
def _reciprocal(x: Value) -> Tensor | None:
    z = logits_of(x, "1+exp")
    return None if z is None else sigmoid(-z)


@shortcut(ew.power)
def _power(a: Value, b: Value) -> Tensor | None:
    return smooth_square(a) if _is(2, b) else _reciprocal(a) if _is(-1, b) else None


@shortcut(ew.divide)
def _ratio(a: Value, b: Value) -> Tensor | None:
    if _is(1, a):
        return _reciprocal(b)
    z, below = logits_of(a, "exp"), getattr(b, "form", None)
    if z is None or below is None or not _same(z, below.logits):
        return None
    if below.kind == "sum exp" and (below.options["keepdims"] or b.ndim == 0):
        return softmax(z, below.options["axis"])
    return sigmoid(z) if below.kind == "1+exp" else None
