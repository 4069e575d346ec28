"""Averages and spreads."""

from typing import Any

import numpy as np

from minigrad.core import Op, Tensor, Value
from minigrad.core.dispatch import implements
from minigrad.ops.declare import as_tensor
from minigrad.ops.picking import take_along_axis
from minigrad.ops.reductions import Axis, as_rows, axes_of, count, length, mean, unreduce

centre = Op(
    "centre",
    lambda x, axis: x - mean.forward(x, axis, True),
    lambda g, out, x, axis: g - mean.evaluate(g, axis=axis, keepdims=True),
    text=lambda x, axis: f"g - mean(g, {axis}, keepdims=True)",
)


def _tally(a: Tensor, axis: Axis, keepdims: bool, where: Value) -> Value:
    """How many elements go into each element of the result."""
    if where is True:
        return count(a, axis)
    chosen = np.broadcast_to(np.asarray(where, bool), a.shape)
    return chosen.sum(axis, np.result_type(a.dtype, 1.0), keepdims=keepdims)


@implements(np.mean)
def _mean(
    a: Value, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False, where: Value = True
) -> Any:
    a = a if dtype is None else a.astype(dtype)
    if where is True:
        return mean.apply((a,), {"axis": axis, "keepdims": keepdims})
    a = as_tensor(a)
    return a.sum(axis, keepdims=keepdims, where=where) / _tally(a, axis, keepdims, where)


def _measure_of_spread(function: Any) -> None:
    @implements(function)
    def spread(
        a: Value,
        axis: Axis = None,
        dtype: Any = None,
        *,
        ddof: float = 0,
        keepdims: bool = False,
        where: Value = True,
        mean: Value = None,
        correction: float | None = None,
    ) -> Any:
        if ddof and correction is not None:
            raise ValueError("give ddof or correction, not both")
        a = as_tensor(a) if dtype is None else as_tensor(a).astype(dtype)
        if where is True:
            gaps = centre(a, axis=axis) if mean is None else a - mean
        else:
            mean = _mean(a, axis, keepdims=True, where=where) if mean is None else mean
            gaps = np.where(np.broadcast_to(where, a.shape), a - mean, 0)
        free = _tally(a, axis, keepdims, where) - (correction or ddof)
        free = max(float(free), 0) if where is True else np.maximum(free, 0)
        if function is np.std:
            return length(gaps, axis=axis, keepdims=keepdims) / free**0.5
        return np.square(gaps).sum(axis, keepdims=keepdims) / free


_measure_of_spread(np.var)
_measure_of_spread(np.std)


def _passing_over_nan(function: Any, plain: Any) -> None:
    @implements(function)
    def reduce(a: Tensor, axis: Axis = None, dtype: Any = None, **options: Any) -> Any:
        where = ~np.isnan(a) & options.pop("where", True)
        return plain(a, axis, dtype, where=where, **options)


for _name in ("sum", "prod", "mean", "var", "std"):
    _passing_over_nan(getattr(np, f"nan{_name}"), getattr(np, _name))


@implements(np.average)
def _average(
    a: Value,
    axis: Axis = None,
    weights: Value = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    a = as_tensor(a)
    if weights is None:
        average = _mean(a, axis, keepdims=keepdims)
        weight = average.dtype.type(count(a, axis))
    else:
        weights = as_tensor(weights)
        if weights.shape != a.shape:
            axes = axes_of(a, axis)
            if axis is None or weights.shape != tuple(a.shape[i] for i in axes):
                raise ValueError(
                    f"weights of shape {weights.shape} do not fit shape {a.shape} along axis={axis}"
                )
            spaced = [n if i in axes else 1 for i, n in enumerate(a.shape)]
            weights = weights.transpose(np.argsort(axes)).reshape(spaced)
        weight = weights.sum(axis, keepdims=keepdims)
        if (weight == 0).any():
            raise ZeroDivisionError("the weights add up to zero")
        average = (a * weights).sum(axis, keepdims=keepdims) / weight
    return (average, np.broadcast_to(weight, average.shape)) if returned else average


@implements(np.median)
def _median(
    a: Tensor, axis: Axis = None, *, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    rows, _ = as_rows(a, axis)
    if n := rows.shape[-1]:
        middle = slice((n - 1) // 2, n // 2 + 1)
        order = np.argsort(rows._value, -1)
        last = order[..., -1:]  # a NaN sorts last, and makes the median NaN
        has_nan = np.isnan(np.take_along_axis(rows._value, last, -1))
        rows = take_along_axis(rows, np.where(has_nan, last, order[..., middle]), -1)
    median = rows.mean(-1)
    return unreduce(median, a, axes_of(a, axis)) if keepdims else median


@implements(np.ptp)
def _ptp(a: Tensor, axis: Axis = None, *, keepdims: bool = False) -> Tensor:
    return a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)


@implements(np.cov)
def _cov(
    m: Value, y: Value = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None
) -> Tensor:
    tables = [as_tensor(table) for table in ((m,) if y is None else (m, y))]
    if any(table.ndim > 2 for table in tables):
        raise ValueError("cov takes vectors or matrices")
    gaps = centre(np.vstack([table if rowvar else table.T for table in tables]), axis=1)
    free = max(gaps.shape[1] - (int(not bias) if ddof is None else ddof), 0)
    return (gaps @ gaps.T / free).squeeze()
