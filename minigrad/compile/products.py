"""How a matrix product becomes nodes of a program."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad.compile.program import strides_of
from minigrad.engine import Value
from minigrad.standins.base import example_of


def product(tracer: Any, a: Value, b: Value) -> Value:
    """`a @ b`, in the trace that `tracer` belongs to."""
    result = np.asarray(np.matmul(example_of(a), example_of(b)))
    a, b = tracer.traced(a, result.dtype), tracer.traced(b, result.dtype)
    a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    if result.dtype.kind != "f":
        return (a[..., None] * b[..., None, :, :]).sum(-2, result.dtype).reshape(result.shape)
    if b.ndim == 2:
        a = a.reshape(-1, a.shape[-1])
    stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    example = result.reshape(*stack, a.shape[-2], b.shape[-1])
    lower = _looped if tracer.program.for_loops else _node
    return lower(a, b, example).reshape(result.shape)


def _node(a: Value, b: Value, example: Value) -> Value:
    views = [x.view.broadcast(example.shape[:-2] + x.shape[-2:]) for x in (a, b)]
    return a.made(a.program, "matmul", "", views, example)


def _looped(a: Value, b: Value, example: Value) -> Value:
    """Thin products become elementwise work, which fuses with its neighbours."""
    (rows, inner), columns = a.shape[-2:], b.shape[-1]
    if inner == 1:
        return a * b
    if rows == 1 and a.view.node.size == 1:
        return (a.mT * b).sum(-2, keepdims=True)
    if columns == 1 and (a.view.strides[-2] != 1 or rows == 1):
        return (a * b.mT).sum(-1, keepdims=True)
    if columns == 1:
        return _looped(b.mT, a.mT, example.mT).mT
    if is_large(rows, inner, columns):
        a, b = (x if x.mT.view.strides == strides_of(x.mT.shape) else x.packed() for x in (a, b))
    elif b.view.strides[-1] != 1 and not _suits_dots(a, b):
        b = b.packed()
    return _node(a, b, example)


def _suits_dots(a: Value, b: Value) -> bool:
    """Whether to multiply along the inner axis, as both lie, rather than to transpose `b` first."""
    (rows, inner), columns, lanes = a.shape[-2:], b.shape[-1], 64 // a.dtype.itemsize
    if a.view.strides[-1] != 1 or b.view.strides[-2] != 1 or inner < lanes:
        return False
    # Each way's waste, as a share of the multiplying: adding lanes up; transposing and idle lanes.
    return bool(8 * lanes / inner < 2 * lanes / rows + -columns % lanes / columns)


def is_large(rows: int, inner: int, columns: int) -> bool:
    """Whether to call BLAS. On one core it is no quicker, but it can use the others."""
    return min(rows, inner, columns) >= 128 and rows * inner * columns > 2**25
