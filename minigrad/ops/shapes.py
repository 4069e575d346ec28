"""Operations that move elements about without changing them."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from minigrad.core import Op, Tensor, Value
from minigrad.core.dispatch import implements

reshape = Op(
    "reshape",
    lambda x, shape: x.reshape(shape),
    lambda g, out, x, shape: g.reshape(x.shape),
    text="g.reshape(x.shape)",
)


def _inverse(axes: Sequence[int]) -> tuple[int, ...]:
    return tuple(axes.index(axis) for axis in range(len(axes)))


transpose = Op(
    "transpose",
    lambda x, axes: x.transpose(axes),
    lambda g, out, x, axes: g.transpose(_inverse(axes)),
    text=lambda x, axes: "g.T" if axes == (1, 0) else f"g.transpose{_inverse(axes)}",
)
broadcast = Op(
    "broadcast", lambda x, shape: np.broadcast_to(x, shape), lambda g, out, x, shape: g, text="1"
)


def _piece_rule(
    position: int, g: Value, out: Value, *pieces: Value, axis: int, edges: Sequence[int]
) -> Value:
    return g[(slice(None),) * axis + (slice(edges[position], edges[position + 1]),)]


# Every rule is handed every input. Joining in groups keeps that from growing as n².
_GROUP = 64
join = Op(
    "concatenate",
    lambda *pieces, axis, edges: np.concatenate(pieces, axis),
    *(partial(_piece_rule, position) for position in range(_GROUP)),
)


@implements(np.reshape)
def _reshape(a: Tensor, shape: Any, order: str = "C") -> Tensor:
    shape = tuple(shape) if np.iterable(shape) else (shape,)
    if order == "F":
        return reshape(a.T, shape=shape[::-1]).T
    if order != "C":
        raise ValueError(f"a tensor has no memory layout: order is 'C' or 'F', not {order!r}")
    return reshape(a, shape=shape)


@implements(np.ravel)
def _ravel(a: Tensor, order: str = "C") -> Tensor:
    return _reshape(a, -1, order)


@implements(np.copy)
def _copy(a: Tensor) -> Tensor:
    return reshape(a, shape=a.shape)


@implements(np.squeeze)
def _squeeze(a: Tensor, axis: Any = None) -> Tensor:
    return reshape(a, shape=a._value.squeeze(axis).shape)


@implements(np.expand_dims)
def _expand_dims(a: Tensor, axis: Any) -> Tensor:
    return reshape(a, shape=np.expand_dims(a._value, axis).shape)


@implements(np.transpose)
def _transpose(a: Tensor, axes: Sequence[int] | None = None) -> Tensor:
    axes = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    return transpose(a, axes=tuple(axes))


@implements(np.swapaxes)
def _swapaxes(a: Tensor, axis1: int, axis2: int) -> Tensor:
    axes = list(range(a.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return transpose(a, axes=tuple(axes))


@implements(np.broadcast_to)
def _broadcast_to(array: Tensor, shape: Any) -> Tensor:
    return broadcast(array, shape=tuple(shape) if np.iterable(shape) else (shape,))


@implements(np.concatenate)
def _concatenate(arrays: Sequence[Value], axis: int | None = 0) -> Tensor:
    if axis is None:
        return _concatenate([np.ravel(piece) for piece in arrays])
    if len(arrays) > _GROUP:
        starts = range(0, len(arrays), _GROUP)
        return _concatenate([_concatenate(arrays[i : i + _GROUP], axis) for i in starts], axis)
    shapes = [piece.shape if hasattr(piece, "shape") else np.shape(piece) for piece in arrays]
    axis = normalize_axis_index(axis, min(map(len, shapes)))
    return join(*arrays, axis=axis, edges=(0, *accumulate(shape[axis] for shape in shapes)))


@implements(np.stack)
def _stack(arrays: Sequence[Value], axis: int = 0) -> Tensor:
    return _concatenate([np.expand_dims(piece, axis) for piece in arrays], axis)
