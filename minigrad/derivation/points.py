"""Other arguments of the same kinds, at which to record a function or to check its gradient.

Signs, whole numbers and rows that add up to 1 stay so, to keep within the function's domain.
"""

from collections.abc import Mapping

import numpy as np

from minigrad.derivation.arguments import Arguments, Point
from minigrad.engine import Value


def near(
    arguments: Arguments, lengths: Mapping[int, int], seed: int = 0, is_far: bool = False
) -> Point:
    """A point whose axes have new `lengths`. A far one is shuffled too."""
    rng, point = np.random.default_rng(seed), {}
    for path, x in arguments.given.items():
        for axis, n in enumerate(x.shape):
            x = x.take(np.arange(lengths[n]) % n, axis) if n in lengths else x
        is_free = path in arguments.targets or (not x.ndim and x.dtype.kind == "f")
        if is_free or np.any(x != np.round(x * 1.0)):
            x = rng.permutation(x.ravel()).reshape(x.shape) if is_far else x
            x = np.where(x == 0, 0.1, x) if is_free else x
            x = x * rng.uniform(0.3 if is_far else 0.95, 1, x.shape)
        elif not x.ndim:
            x = x + seed * is_far
        else:  # labels 0, 1, 2 are rolled, so as not to pass for np.arange(3)
            x = x[rng.integers(len(x), size=len(x))] if is_far else np.roll(x, 1, 0)
        point[path] = _normalised(x) if path in arguments.distributions else x
    return point


def _normalised(x: Value) -> Value:
    if np.isin(x, (0, 1)).all():
        return (np.arange(x.shape[-1]) == x.argmax(-1)[..., None]).astype(x.dtype)
    return x / x.sum(-1, keepdims=True)
