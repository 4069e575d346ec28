"""From a module's output to labels, a bounded number of rows at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.autodiff import kind_of
from minigrad.engine import Array, Tensor, Value, no_grad
from minigrad.nn.contents import is_unaltered
from minigrad.nn.images import Conv2d
from minigrad.nn.layers import Dropout, Embedding, Softmax
from minigrad.nn.models import MLP, LogisticRegression
from minigrad.nn.module import Module, in_mode
from minigrad.ops.declare import as_tensor

ROWS_AT_ONCE = 4096  # scoring a large table in such pieces bounds its memory, and is faster
_PLACES_AT_ONCE = 2048  # pixels or tokens, each of which becomes a whole vector in the model


def is_built_in(model: Module) -> bool:
    """Whether it is made of minigrad's own modules alone.

    In evaluation mode they treat each row by itself.
    """
    return all(
        isinstance(part, Module)
        and is_unaltered(part)
        and (not isinstance(part, Softmax) or part.axis in (1, -1))
        and (not isinstance(part, Dropout) or type(part.rng) is np.random.Generator)
        for _, part in model.members()
        if callable(part)
    )


def rows_at_once(model: Module, X: Value) -> int:
    """How many rows of `X` to score at a time."""
    if X.ndim <= 2 and not any(isinstance(x, Embedding | Conv2d) for _, x in model.members()):
        return ROWS_AT_ONCE
    return int(np.clip(_PLACES_AT_ONCE * len(X) // max(X.size, 1), 32, ROWS_AT_ONCE))


def pieces(count: int, size: int) -> list[slice]:
    """`count` rows, in runs of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def splits(f: Callable[[Array], Any], join: Callable[[list[Any]], Any], X: Value) -> bool:
    """Try whether `f` of some rows can be had from `f` of their parts. Users' code may mix rows."""
    try:
        # One part has the most extreme rows, which a clip or a scaling may alone respond to.
        extremes = np.array([np.argmax(X), np.argmin(X)]) // (X.size // len(X))
        first, second = np.r_[extremes, :9], np.arange(9, min(30, len(X)))
        whole, joined = np.asarray(f(np.r_[first, second])), join([f(first), f(second)])
    except Exception:  # it needs all its rows; if the fault is real, they will show it
        return False
    rounding = 1e-4 * np.abs(whole).max()  # enough for a deep model in float32
    return whole.shape == np.shape(joined) and bool(np.abs(whole - joined).max() <= rounding)


def outputs(model: Module, X: Any) -> tuple[Array, str | None]:
    """The output in evaluation mode, and "sigmoid" or "softmax" if that is what it is."""

    def run(x: Any) -> tuple[Array, str | None]:
        out = model(x)
        out = as_tensor(out[0] if isinstance(out, tuple) else out)  # without a recurrent state
        return np.atleast_1d(out.numpy()), kind_of(out)

    with no_grad(), in_mode(model, training=False):
        parts = [X]
        if getattr(X, "ndim", 0) >= 2 and len(X) > 32 and len(X) > (size := rows_at_once(model, X)):
            rows = X if isinstance(X, Tensor) else np.asarray(X)
            if is_built_in(model) or splits(lambda part: run(rows[part])[0], np.concatenate, rows):
                parts = [rows[piece] for piece in pieces(len(rows), size)]
        found, kinds = zip(*map(run, parts), strict=True)
    out, kind = np.concatenate(found), kinds[0]
    if isinstance(model, LogisticRegression | MLP):  # a vector is a row, and `output` a promise
        return np.atleast_2d(out), kind or ("softmax" if model.output != "linear" else None)
    return out, kind


def likeliest(p: Value, kind: str | None = "softmax", threshold: float = 0.5) -> Value:
    """Labels from probabilities: true from `threshold` up, or the likeliest of three or more."""
    if kind == "sigmoid":
        return p >= threshold
    return p[..., -1] >= threshold if p.shape[-1] <= 2 else p.argmax(-1)


def predictions(model: Module, X: Any, threshold: float) -> Array:
    """What `Module.predict` gives."""
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold is a probability, from 0 to 1, not {threshold}")
    out, kind = outputs(model, X)
    if np.isnan(out).any():
        row = np.argwhere(np.isnan(out))[0, 0]
        raise ValueError(f"cannot predict row {row}: it, or a weight, holds a NaN or infinity")
    if kind == "softmax" and out.shape[-1] > 1 and not np.allclose(out.sum(-1), 1, atol=0.01):
        raise ValueError(
            f"the last axis of the output, of shape {out.shape}, does not hold the softmax's "
            "classes: move them there, or take the labels from predict_output(X)"
        )
    if kind:
        out = likeliest(out, kind, threshold).astype(np.int64)
    return out[..., 0] if kind != "softmax" and out.ndim > 1 and out.shape[-1] == 1 else out
