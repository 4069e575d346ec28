"""Operations that collapse axes. Each takes NumPy's `axis` and `keepdims`."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from minigrad.core import Op, Tensor, Value
from minigrad.core.dispatch import implements

Axis: TypeAlias = int | tuple[int, ...] | None


def axes_of(x: Value, axis: Axis) -> tuple[int, ...]:
    """The axes of `x` that `axis` names, counted from the front."""
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def count(x: Value, axis: Axis) -> int:
    """How many elements of `x` go into each element of the result."""
    return x.size if axis is None else math.prod(x.shape[i] for i in axes_of(x, axis))


def unreduce(reduced: Value, x: Value, axis: Axis) -> Value:
    """Put the collapsed axes back with length 1, so that `reduced` broadcasts against `x`."""
    if axis is None or reduced.ndim == x.ndim:
        return reduced
    axes = axes_of(x, axis)
    return reduced.reshape([1 if i in axes else size for i, size in enumerate(x.shape)])


def _spread(g: Value, x: Value, axis: Axis) -> Value:
    g = unreduce(g, x, axis)
    if isinstance(g, np.ndarray | np.generic) and x.size < 4096:
        spread = np.empty(x.shape, g.dtype)  # at this size, several times faster than a view
        spread[...] = g
        return spread
    return np.broadcast_to(g, x.shape)


total = Op(
    "sum",
    lambda x, axis, keepdims: np.add.reduce(x, axis, keepdims=keepdims),
    lambda g, out, x, axis, keepdims: _spread(g, x, axis),
    text="1",
)


def _mean(x: Value, axis: Axis, keepdims: Any) -> Value:
    if x.dtype.char not in "fd":  # narrower types would overflow as they are added up
        return np.mean(x, axis, keepdims=keepdims)
    return np.add.reduce(x, axis, keepdims=keepdims) / count(x, axis)


mean = Op(
    "mean",
    _mean,
    lambda g, out, x, axis, keepdims: _spread(g / count(x, axis), x, axis),
    text=lambda x, axis, keepdims: f"1 / {count(x, axis)}",
)


def _extreme_rule(g: Value, out: Value, x: Value, axis: Axis, keepdims: bool) -> Value:
    chosen = x == unreduce(out, x, axis)
    ties = np.add.reduce(chosen, axis, keepdims=True).astype(g.dtype)
    return unreduce(g, x, axis) / ties * chosen


largest = Op(
    "max",
    lambda x, axis, keepdims: np.maximum.reduce(x, axis, keepdims=keepdims),
    _extreme_rule,
    text="x == out",
    selects=True,
)
smallest = Op(
    "min",
    lambda x, axis, keepdims: np.minimum.reduce(x, axis, keepdims=keepdims),
    _extreme_rule,
    text="x == out",
    selects=True,
)


def _product_of_others(x: Value) -> Value:
    """For each element, the product of the rest of its row. It never divides, so zeros are safe."""
    n = x.shape[-1]
    if n <= 1:
        return np.ones(x.shape, x.dtype)
    if n % 2:
        x = np.concatenate([x, np.ones((*x.shape[:-1], 1), x.dtype)], axis=-1)
    first, second = x[..., : (n + 1) // 2], x[..., (n + 1) // 2 :]
    other_pairs = _product_of_others(first * second)
    return np.concatenate([other_pairs * second, other_pairs * first], axis=-1)[..., :n]


def _product_rule(g: Value, out: Value, x: Value, axis: Axis, keepdims: bool) -> Value:
    axes = axes_of(x, axis)
    order = [i for i in range(x.ndim) if i not in axes] + list(axes)
    moved = x.transpose(order)
    rows = moved.reshape((*moved.shape[: x.ndim - len(axes)], count(x, axis)))
    others = _product_of_others(rows).reshape(moved.shape)
    return unreduce(g, x, axis) * others.transpose([order.index(i) for i in range(x.ndim)])


product = Op(
    "prod",
    lambda x, axis, keepdims: np.multiply.reduce(x, axis, keepdims=keepdims),
    _product_rule,
    text="out / x",
)


def _length_rule(g: Value, out: Value, x: Value, axis: Axis, keepdims: bool) -> Value:
    # At the origin the length has a corner, and zero is its smallest subgradient.
    return unreduce(g / np.where(out == 0, np.inf, out), x, axis) * x


length = Op(
    "norm",
    lambda x, axis, keepdims: np.sqrt(np.add.reduce(x * x, axis, keepdims=keepdims)),
    _length_rule,
    text="x / out",
)


def _answer_to(op: Op, *functions: Any, ufunc: np.ufunc | None = None) -> None:
    @implements(*functions)
    def reduce(
        a: Tensor, axis: Axis = None, dtype: Any = None, out: None = None, keepdims: bool = False
    ) -> Tensor:
        a = a if dtype is None else a.astype(dtype)
        return op.apply((a,), {"axis": axis, "keepdims": keepdims})

    if ufunc is not None:
        implements(ufunc.reduce)(lambda a, axis=0, **options: reduce(a, axis, **options))


_answer_to(total, np.sum, ufunc=np.add)
_answer_to(mean, np.mean)
_answer_to(product, np.prod, ufunc=np.multiply)
_answer_to(largest, np.max, np.amax, ufunc=np.maximum)
_answer_to(smallest, np.min, np.amin, ufunc=np.minimum)


@implements(np.var)
def _var(a: Tensor, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Tensor:
    centred = a - a.mean(axis, keepdims=True)
    return (centred * centred).sum(axis, keepdims=keepdims) / max(count(a, axis) - ddof, 0)


@implements(np.std)
def _std(a: Tensor, axis: Axis = None, *, ddof: float = 0, keepdims: bool = False) -> Tensor:
    spread = length(a - a.mean(axis, keepdims=True), axis=axis, keepdims=keepdims)
    return spread / math.sqrt(max(count(a, axis) - ddof, 0))
