"""Where to check. A wrong formula can be right at one point, such as θ = 0."""

from __future__ import annotations

import numpy as np

from minigrad.check.problem import Point, Problem


def nearby_points(problem: Problem, count: int) -> list[Point]:
    """Up to `count` points round the given one. They depend on `f` alone, and never on `grad`.

    No element changes sign, which keeps it inside the domain of log or sqrt. The points come in
    threes: two on opposite sides, and one further from zero, where a small weight has an effect.
    """
    rng = np.random.default_rng(1)
    sizes = [np.where(x == 0, 1, np.abs(x)) for x in problem.start]
    moves: list[Point] = []
    while len(moves) < count:
        draws = [rng.uniform(0.1, 0.4, x.shape) * rng.choice([-1, 1], x.shape) for x in sizes]
        move = [draw * size for draw, size in zip(draws, sizes, strict=True)]
        outward = [
            rng.uniform(0.1, 0.5, x.shape) * np.maximum(size, 1) * np.sign(np.where(x, x, draw))
            for x, size, draw in zip(problem.start, sizes, draws, strict=True)
        ]
        moves += [move, [-step for step in move], outward]
    centre = problem.value(problem.start)
    found = (_within_reach(problem, move, centre) for move in moves[:count])
    return [point for point in found if point is not None]


def _within_reach(problem: Problem, move: Point, centre: float) -> Point | None:
    """The end of `move`, shortened until f is finite there and of its present size."""
    for shrink in 3.0 ** -np.arange(16):
        point = [np.asarray(x + shrink * step) for x, step in zip(problem.start, move, strict=True)]
        if abs(problem.value(point) - centre) <= max(abs(centre), 1):
            return point
    return None


def is_random(problem: Problem, points: list[Point], repeats: int) -> bool:
    """Whether f gives different values for the same arguments, by more than rounding."""
    for point in points:
        values = [problem.value(point) for _ in range(repeats)]
        if not np.ptp(values) <= 1e-14 * abs(values[0]):
            return True
    return False
