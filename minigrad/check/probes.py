"""The lines along which finite differences measure one argument: elements, or random directions."""

from __future__ import annotations

import numpy as np

from minigrad.check.differences import Line, Slope
from minigrad.check.problem import Point, Problem
from minigrad.core import Array


class Probes:
    """Some `elements` (flat indices) of argument `index` at `point`, then random `directions`.

    Each moves the argument in proportion to its own size, so no unit is assumed.
    """

    def __init__(
        self,
        problem: Problem,
        point: Point,
        index: int,
        elements: Array,
        directions: int = 0,
        seed: int = 0,
    ) -> None:
        self.problem, self.point, self.index, self.elements = problem, point, index, elements
        self.centre = problem.value(point)
        x = point[index].ravel()
        self.sizes = np.where(np.abs(x) < 1e-100, 1, np.abs(x))
        draws = np.random.default_rng([3, index, seed]).uniform(-1, 1, (directions, x.size))
        self.directions = (draws + np.copysign(0.5, draws)) * self.sizes  # no element is left out

    def __len__(self) -> int:
        return len(self.elements) + len(self.directions)

    def project(self, gradient: Array) -> Array:
        """The slope along each probe, according to `gradient`."""
        flat = gradient.ravel()
        return np.concatenate([flat[self.elements], self.directions @ flat])

    def line(self, k: int) -> tuple[Line, float]:
        """f along probe `k`, and the length that the line counts as 1."""
        x = self.point[self.index]
        if k < len(self.elements):
            where = self.elements[k]
            length = move = float(self.sizes[where])
        else:
            where, length, move = slice(None), 1.0, self.directions[k - len(self.elements)]

        def along(t: float) -> float:
            moved = x.flatten()
            moved[where] += t * move
            point = self.point.copy()
            point[self.index] = moved.reshape(x.shape)
            return self.problem.value(point)

        return Line(along, self.centre, reach=max(1, 1 / length)), length

    def slope(self, k: int, thorough: bool = False, size: float = 0) -> Slope:
        """The measured slope along probe `k`. `size` is that of slopes like it."""
        line, length = self.line(k)
        value, error, kinked = line.thorough() if thorough else line.quick(size * length)
        return Slope(value / length, error / length, kinked)


def sample(size: int, count: int) -> Array:
    """`count` of the indices below `size`, or all. The ends, where slices go wrong, are in."""
    if size <= count:
        return np.arange(size)
    inner = np.random.default_rng(4).choice(size - 2, count - 2, replace=False) + 1
    return np.sort(np.concatenate([[0, size - 1], inner]))
