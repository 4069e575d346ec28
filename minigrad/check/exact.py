"""The engine's gradient as a reference, and how far rounding alone may take another from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from minigrad.check.differences import EPSILON
from minigrad.check.problem import Point, Problem
from minigrad.check.tape import Edge, Tape
from minigrad.core import Array, Value

# Their derivatives are often written as a difference from 1, which rounds when they saturate.
_SATURATING = ("sigmoid", "tanh", "softplus", "logaddexp", "expm1")
_SHAKE = 4096  # units in the last place: room for long sums, and for other ways to write them
_MARGIN = 100  # a few random shakes can all fall short, but not by this much


class Uncertainty(NamedTuple):
    """For each element of one argument's gradient: its `error`, and whether a kink causes it."""

    error: Array
    kinked: Array


def uncertainties(problem: Problem, point: Point, tape: Tape) -> list[Uncertainty]:
    """Shake the point, then the backward pass, and see how far each element moves."""
    rng = np.random.default_rng(2)
    coarse = problem.coarse or any(node.dtype.itemsize < 8 for node in tape.nodes)
    unit = float(np.finfo(np.float32).eps) / _MARGIN if coarse else EPSILON
    shake = unit * (16 if coarse else _SHAKE)

    def noise(like: Value) -> Value:
        return rng.random(np.shape(like)) * 2 - 1

    def shaky(edge: Edge, g: Value) -> Value:
        share = edge.share(g * (1 + shake * noise(g)))
        return share + 2 * unit * g * noise(g) if edge.op.name in _SATURATING else share

    # Zero is moved too, since that is where most kinks are.
    nudge = [noise(x) * np.where(x == 0, 1e-30, shake * x) for x in point]
    sides = [
        problem.trace([x + side * step for x, step in zip(point, nudge, strict=True)]).gradients
        for side in (-1, 1)
    ]
    replays = [tape.replay(shaky) for _ in range(2)]

    found = []
    for i, exact in enumerate(tape.gradients):
        moved, rounded = (_furthest([run[i] for run in runs], exact) for runs in (sides, replays))
        error = _MARGIN * (moved + rounded + shake * np.abs(exact))
        kinked = moved > 1e-5 * np.abs(exact) + _MARGIN * rounded + 1e-20
        found.append(Uncertainty(np.where(np.isfinite(exact), error, np.inf), kinked))
    return found


def _furthest(others: list[Array], exact: Array) -> Array:
    """The largest finite distance of each element. As written, a formula may overflow."""
    return np.nan_to_num(np.abs(np.stack(others) - exact), posinf=0).max(axis=0)  # type: ignore[no-any-return]
