"""The two models of the lessons: logistic regression and the multilayer perceptron."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np

from minigrad import ops
from minigrad.engine import Array, Operand, Tensor, Value, no_grad
from minigrad.nn.contents import is_unaltered
from minigrad.nn.layers import Dropout, Linear, Seed, Softmax, require_sizes
from minigrad.nn.module import Module, Parameter, in_mode
from minigrad.ops.linalg.affine import linear

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

ROWS_AT_ONCE = 4096  # scoring a large table in such pieces bounds its memory, and is faster


def is_built_in(model: Module) -> bool:
    """Whether it is made of minigrad's own modules alone, which treat each row by itself."""
    return all(
        isinstance(part, Module)
        and is_unaltered(part)
        and (not isinstance(part, Softmax) or part.axis in (1, -1))
        and (not isinstance(part, Dropout) or type(part.rng) is np.random.Generator)
        for _, part in model.members()
        if callable(part)
    )


def _probabilities(logits: Tensor) -> Tensor:
    return ops.sigmoid.apply((logits,)) if logits.shape[-1] == 1 else ops.softmax(logits)


class Predictor(Module):
    """A model that turns its output into predictions."""

    output = "probabilities"

    def predict_output(self, X: Operand) -> Array:
        """What the model gives for each row in evaluation mode, as an array, in bounded memory."""
        rows: Value = X
        pieces = [rows]
        if getattr(X, "ndim", 0) == 2 and len(rows) > ROWS_AT_ONCE and is_built_in(self):
            rows = rows if isinstance(rows, Tensor) else np.asarray(rows)
            pieces = [rows[i : i + ROWS_AT_ONCE] for i in range(0, len(rows), ROWS_AT_ONCE)]
        with no_grad(), in_mode(self, training=False):
            return np.concatenate([np.atleast_2d(self(x).numpy()) for x in pieces])

    def predict(self, X: Operand, threshold: float = 0.5) -> Array:
        """A label for each row: 1 where ŷ ≥ `threshold`, or the likeliest of several classes.

        A model with a linear output gives its values instead, as (m,) if there is one a row.
        """
        if not 0 <= threshold <= 1:
            raise ValueError(f"threshold is a probability, from 0 to 1, not {threshold}")
        out = self.predict_output(X)
        if np.isnan(out).any():
            row = np.argwhere(np.isnan(out))[0, 0]
            raise ValueError(f"cannot predict row {row}: it, or a weight, holds a NaN or infinity")
        if self.output == "linear":
            out = out[..., 0] if out.shape[-1] == 1 else out
        elif out.shape[-1] <= 2:
            out = (out[..., -1] >= threshold).astype(np.int64)
        else:
            out = out.argmax(axis=-1)
        return np.asarray(out)


class LogisticRegression(Predictor):
    """σ(X @ weight + bias), of shape (m, 1); for more classes a softmax, (m, k). Starts at zero."""

    def __init__(self, n_features: int, n_classes: int = 2, dtype: DTypeLike = np.float64) -> None:
        require_sizes(n_features=n_features, n_classes=n_classes)
        if n_classes < 2:
            raise ValueError("n_classes must be 2 or more")
        outputs = 1 if n_classes == 2 else n_classes
        self.weight = Parameter(np.zeros((n_features, outputs)), dtype=dtype)
        self.bias = Parameter(np.zeros(outputs), dtype=dtype)

    def forward(self, x: Operand) -> Tensor:
        """The probabilities for each row."""
        return _probabilities(linear(x, self.weight, self.bias))


class MLP(Predictor):
    """Linear layers of the given `sizes`, such as [8, 16, 1], with a ReLU between each two.

    One output goes through a sigmoid and several through a softmax, unless `output` is "linear".
    """

    def __init__(
        self,
        sizes: Sequence[int],
        output: Literal["probabilities", "linear"] = "probabilities",
        rng: Seed = None,
        dtype: DTypeLike = np.float64,
    ) -> None:
        if not np.iterable(sizes) or len(sizes) < 2:
            raise ValueError(f"sizes lists each layer's width, such as [8, 16, 1], not {sizes!r}")
        if output not in ("probabilities", "linear"):
            raise ValueError(f'output is "probabilities" or "linear", not {output!r}')
        require_sizes(**{f"sizes[{i}]": size for i, size in enumerate(sizes)})
        generator = np.random.default_rng(rng)
        self.layers = [Linear(a, b, rng=generator, dtype=dtype) for a, b in pairwise(sizes)]
        self.output = output

    def forward(self, x: Operand) -> Tensor:
        """The probabilities, or the linear outputs, for each row."""
        *hidden, last = self.layers
        for layer in hidden:
            x = ops.relu.apply((layer(x),))
        logits: Tensor = last(x)
        return logits if self.output == "linear" else _probabilities(logits)
