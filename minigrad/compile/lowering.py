"""How each NumPy function becomes nodes of a program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from minigrad.compile.backends.templates import FORMULAS, STARTS
from minigrad.compile.program import Program, strides_of
from minigrad.compile.tracer import TRACED, Traced, example_of, view_of
from minigrad.engine import Value
from minigrad.ops.reductions import Axis, axes_of, count


def _traces(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(lower: Callable[..., Any]) -> Callable[..., Any]:
        TRACED.update(dict.fromkeys(functions, lower))
        return lower

    return register


def _traced(program: Program, x: Value, dtype: Any) -> Traced:
    if isinstance(x, Traced):
        return x.astype(dtype)
    array = np.array(x, dtype, order="C")
    return Traced.made(program, "constant", "", (), array, array)


# Elementwise functions

# What Numba does to integers and truth values exactly as NumPy does.
_ON_ANY = {
    "equal",
    "not_equal",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
    "add",
    "multiply",
}
_ON_KIND = {
    "b": {"logical_and", "logical_or", "logical_not", "bitwise_and", "bitwise_or", "invert"},
    "i": {"subtract", "negative", "maximum", "minimum", "absolute", "isnan"},
}


def _require_supported(program: Program, ufunc: np.ufunc, dtype: np.dtype[Any]) -> None:
    if dtype.kind != "f" and ufunc.__name__ not in _ON_ANY | _ON_KIND.get(dtype.kind, set()):
        raise program.refuse(f"the compiler lacks np.{ufunc.__name__} of {dtype}")


def _map(ufunc: np.ufunc, program: Program, *inputs: Value) -> Traced:
    examples = [example_of(x) for x in inputs]
    result = ufunc(*examples)
    dtype = np.result_type(*examples) if result.dtype == bool else result.dtype
    if ufunc.__name__.startswith("logical"):
        dtype = np.dtype(bool)
    _require_supported(program, ufunc, dtype)
    views = tuple(view_of(program, x, dtype).broadcast(result.shape) for x in inputs)
    out = Traced.made(program, "map", ufunc.__name__, views, result, None)
    out.weak = all(type(example) in (int, float) for example in examples)
    return out


for _name in FORMULAS:
    if isinstance(_ufunc := getattr(np, _name, None), np.ufunc):
        TRACED[_ufunc] = partial(_map, _ufunc)


@_traces(np.power)
def _power(program: Program, base: Value, exponent: Value) -> Value:
    if type(exponent) not in (int, float) or base.dtype.kind != "f":
        return _map(np.power, program, base, exponent)
    if exponent in (1, 2, 3, 4):  # a call of pow would keep the loop from vectorising
        return base if exponent == 1 else base * base ** (exponent - 1)
    if exponent in (0.5, -0.5, -1, -2):
        return np.sqrt(base) if exponent > 0 else 1 / base**-exponent
    return _map(np.power, program, base, exponent)


@_traces(np.where)
def _where(program: Program, condition: Value, a: Value, b: Value) -> Traced:
    result = np.where(*map(example_of, (condition, a, b)))
    typed = ((condition, bool), (a, result.dtype), (b, result.dtype))
    views = tuple(view_of(program, x, dtype).broadcast(result.shape) for x, dtype in typed)
    return Traced.made(program, "map", "where", views, result, None)


TRACED[np.clip] = lambda program, x, low, high: np.minimum(np.maximum(x, low), high)

# Reductions


def _reduce(
    ufunc: np.ufunc, program: Program, x: Traced, axis: Axis = 0, keepdims: Any = False
) -> Traced:
    kept = np.asarray(ufunc.reduce(x.example, axis, keepdims=True))
    _require_supported(program, ufunc, kept.dtype)
    x = x.astype(kept.dtype)
    if kept.shape != x.shape:
        x = Traced.made(program, "reduce", ufunc.__name__, (x.view,), kept, strides_of(kept.shape))
    return x if keepdims else x.squeeze(axes_of(x, axis))


for _name in STARTS:
    TRACED[getattr(np, _name).reduce] = partial(_reduce, getattr(np, _name))
for _function, _ufunc in (
    (np.sum, np.add),
    (np.prod, np.multiply),
    (np.max, np.maximum),
    (np.min, np.minimum),
    (np.all, np.logical_and),
    (np.any, np.logical_or),
):
    TRACED[_function] = lambda program, x, axis=None, *, keepdims=False, ufunc=_ufunc: _reduce(
        ufunc, program, x, axis, keepdims
    )


@_traces(np.mean)
def _mean(program: Program, x: Traced, axis: Axis = None, *, keepdims: bool = False) -> Value:
    return x.sum(axis, keepdims=keepdims) / count(x, axis)


@_traces(np.argmax)
def _argmax(program: Program, x: Traced, axis: int) -> Value:
    length = x.shape[axis]
    places = np.arange(length).reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
    return np.where((x == x.max(axis, keepdims=True)) | np.isnan(x), places, length).min(axis)


# Matrix products


@_traces(np.dot)
def _dot(program: Program, a: Value, b: Value) -> Value:
    if not (np.ndim(a) and 1 <= np.ndim(b) <= 2):
        raise program.refuse("the compiler lacks np.dot of these shapes")
    return _matmul(program, a, b)


@_traces(np.matmul)
def _matmul(program: Program, a: Value, b: Value) -> Value:
    result = np.matmul(example_of(a), example_of(b))
    a, b = _traced(program, a, result.dtype), _traced(program, b, result.dtype)
    a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    if b.ndim > 2 or result.dtype.kind != "f":
        return (a[..., None] * b[..., None, :, :]).sum(-2).reshape(result.shape)
    a = a.reshape(-1, a.shape[-1])
    product = _looped_product if program.for_loops else _product
    return product(program, a, b, np.reshape(result, (len(a), -1))).reshape(result.shape)


def _product(program: Program, a: Value, b: Value, result: Value) -> Value:
    return Traced.made(program, "matmul", "", (a.view, b.view), result, None)


def _looped_product(program: Program, a: Value, b: Value, result: Value) -> Value:
    """Thin products become elementwise work, which fuses with its neighbours."""
    (rows, inner), columns = a.shape, b.shape[1]
    if inner == 1:
        return a * b
    if columns == 1 and (a.view.strides[0] != 1 or rows == 1):
        return (a * b.T).sum(1, keepdims=True)
    if columns == 1:
        return _looped_product(program, b.T, a.T, result.T).T
    if is_large(rows, inner, columns):
        a, b = (x if x.T.view.strides == strides_of(x.T.shape) else x.packed() for x in (a, b))
    elif b.view.strides[1] != 1:
        b = b.packed()
    return _product(program, a, b, result)


def is_large(rows: int, inner: int, columns: int) -> bool:
    """Whether a product outgrows the caches, so that BLAS repays the cost of rearranging it."""
    return rows > 1 and inner * columns > 128 * 256


# Moving elements


def _view(function: Callable[..., Any], program: Program, x: Traced, *args: Any, **kw: Any) -> Any:
    return x.viewed(lambda example: function(example, *args, **kw))


for _name in ("transpose", "swapaxes", "squeeze", "expand_dims", "broadcast_to"):
    TRACED[getattr(np, _name)] = partial(_view, getattr(np, _name))
for _name in ("shape", "ndim", "size", "ones_like"):
    TRACED[getattr(np, _name)] = lambda program, x, name=_name: getattr(np, name)(x.example)
TRACED[np.may_share_memory] = lambda program, *xs: np.may_share_memory(*map(example_of, xs))
TRACED[np.reshape] = lambda program, x, shape: x.reshape(shape)
TRACED[np.ravel] = lambda program, x: x.reshape(-1)


class _Fresh(Traced):
    """A new array, which may be written a piece at a time until a view of it is taken."""

    is_viewed = False

    def viewed(self, look: Callable[[Any], Any]) -> Traced:
        self.is_viewed = True
        return super().viewed(look)

    def __setitem__(self, index: Any, piece: Value) -> None:
        if self.is_viewed or self.is_read():
            raise self.program.refuse("the compiler lacks writing into an array")
        place = Traced(self.program, self.view, self.example)[index]
        place.example[...] = example_of(piece)
        value = view_of(self.program, piece, self.dtype)
        self.view = self.program.put(self.view.node, place.view, value).whole()

    def is_read(self) -> bool:
        return any(view.node is self.view.node for node in self.program.nodes for view in node.args)

    def copy(self) -> Traced:
        return self.viewed(lambda x: x[...])


def _fresh(program: Program, example: Value) -> _Fresh:
    return _Fresh(program, Traced.made(program, "blank", "", (), example, None).view, example)


@_traces(np.zeros_like)
def _zeros_like(program: Program, x: Traced, dtype: Any = None, shape: Any = None) -> Traced:
    zeros = _fresh(program, np.zeros_like(x.example, dtype, "C", shape=shape))
    zeros[...] = 0
    return zeros


@_traces(np.concatenate)
def _concatenate(program: Program, arrays: Sequence[Value], axis: int = 0) -> Traced:
    joined = _fresh(program, np.concatenate([example_of(x) for x in arrays], axis).copy())
    before, start = (slice(None),) * normalize_axis_index(axis, joined.ndim), 0
    for x in arrays:
        joined[(*before, slice(start, start := start + x.shape[axis]))] = x
    return joined
