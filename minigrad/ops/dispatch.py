"""How plain NumPy calls reach a tensor's operations, and what happens to those that cannot."""

from __future__ import annotations

import inspect
import sys
from typing import Any

import numpy as np

from minigrad.engine import NUMPY, Op, Tensor
from minigrad.ops.conversion import refuse_to_cut
from minigrad.ops.declare import extends_tensor, tensors_in, values_of
from minigrad.ops.writing import overwrite

_FOR_OUT = "Write a = a + t for a += t, and np.where(mask, f(t), a) for out=a, where=mask."
# A tensor has no subclasses, and its memory layout changes no number.
_IDLE_UFUNC_OPTIONS = ("order", "subok")


@extends_tensor
class Dispatch(Tensor):
    """NumPy's two protocols."""

    __pandas_priority__ = 5000  # so that `series * tensor` comes to the tensor

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and type(op := NUMPY.get(ufunc)) is Op:
            return op.apply(inputs)
        if method == "outer":
            return ufunc(*_crossed(*inputs), **options)
        if method == "at":
            return NUMPY["at"](ufunc, *inputs)
        if method != "__call__":
            return call(getattr(ufunc, method), inputs, options)
        implementation = NUMPY.get(ufunc) or _from_scipy(ufunc)
        if implementation is not None and not options:
            return implementation(*inputs)
        if isinstance(out := _out(options), Tensor):
            where, _ = options.pop("where", True), options.pop("out")
            result = ufunc(*inputs, **options)
            return _written(out, result if where is True else np.where(where, result, out))
        if implementation is None:
            return on_values(ufunc, inputs, options)
        rest = {key: item for key, item in options.items() if key not in _IDLE_UFUNC_OPTIONS}
        if rest.get("where") is True:
            del rest["where"]
        if (dtype := rest.pop("dtype", None)) is not None and np.dtype(dtype).kind != "f":
            return on_values(ufunc, inputs, options, f" with dtype={np.dtype(dtype)}")
        if rest and (ufunc is not np.vecdot or rest.keys() != {"axis"}):
            return on_values(ufunc, inputs, options, f" with {min(rest)}=")
        if dtype is not None:
            inputs = tuple(_array_like(x).astype(dtype) for x in inputs)
        return implementation(*inputs, **rest)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return call(function, args, options)


def call(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Run one of NumPy's functions, on arguments among which there is a tensor."""
    if "out" in options:
        out, rest = _out(options), {key: item for key, item in options.items() if key != "out"}
        if isinstance(out, Tensor):
            return _written(out, function(*args, **rest))
        if out is not None:
            return on_values(function, args, options, " with out=")
        options = rest
    implementation = NUMPY.get(function)
    if implementation is None:
        return on_values(function, args, options)
    try:
        return implementation(*args, **options)
    except NotImplementedError as setting:
        detail = f" with {setting}"
    except TypeError:
        if not (detail := _misfit(implementation, args, options)):
            raise
        named = _by_keyword(function, args, options)
        if named is not None and ("out" in named or not _misfit(implementation, args[:1], named)):
            return call(function, args[:1], named)
    return on_values(function, args, options, detail)


def on_values(function: Any, args: Any, options: dict[str, Any], detail: str = "") -> Any:
    """Run a call that cannot be recorded, provided that no gradient is lost by it."""
    advice = _FOR_OUT if options.keys() & {"out", "where"} else "mg.Op can declare it."
    for tensor in tensors_in((args, options)):
        refuse_to_cut(tensor, f"{function.__name__}{detail} is not recorded, so it", advice)
    return function(*values_of(args), **values_of(options))


def _out(options: dict[str, Any]) -> Any:
    out = options.get("out")
    return out[0] if isinstance(out, tuple) and len(out) == 1 else out


def _written(out: Tensor, result: Any) -> Tensor:
    overwrite(out, NUMPY[np.broadcast_to](result, out.shape).copy())
    return out


def _array_like(x: Any) -> Any:
    return x if isinstance(x, Tensor) else Tensor(x)


def _crossed(a: Any, b: Any) -> tuple[Any, Any]:
    """`a` and `b`, shaped so that broadcasting pairs each element of one with each of the other."""
    a, b = _array_like(a), _array_like(b)
    return a.reshape(a.shape + (1,) * b.ndim), b.reshape((1,) * a.ndim + b.shape)


def _from_scipy(ufunc: np.ufunc) -> Any:
    """What stands in for one of SciPy's ufuncs. Whoever calls one has imported SciPy already."""
    is_scipys = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None) is ufunc
    return NUMPY.get(f"scipy.special.{ufunc.__name__}") if is_scipys else None


def _by_keyword(function: Any, args: Any, options: dict[str, Any]) -> dict[str, Any] | None:
    """The arguments after the first, by NumPy's names, without those left at NumPy's defaults."""
    try:
        signature = inspect.signature(function)
        _, *given = signature.bind(*args, **options).arguments.items()
    except (TypeError, ValueError):
        return None
    return {name: item for name, item in given if item is not signature.parameters[name].default}


def _misfit(implementation: Any, args: Any, options: dict[str, Any]) -> str:
    """Why `implementation` cannot take these arguments, or "" if it can."""
    signature = inspect.signature(implementation)
    try:
        signature.bind(*args, **options)
    except TypeError as error:
        return f" takes ({', '.join(signature.parameters)}) on tensors: {error}. That call"
    return ""
