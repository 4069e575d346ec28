"""Derivatives of plain NumPy functions: arrays in, arrays out."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

import numpy as np

from minigrad.core import Tensor, Value
from minigrad.core.graph import DIFFERENTIATING, is_differentiated
from minigrad.core.passes import gradients, recorded_gradients
from minigrad.core.recording import RECORDING, recording
from minigrad.ops.elementwise import identity

Function: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | tuple[int, ...]


class Run:
    """One call of `f` on tensors, ready to be differentiated in the arguments `argnums`."""

    def __init__(
        self, f: Function, argnums: Argnums, args: tuple[Any, ...], options: dict[str, Any]
    ) -> None:
        self.single = isinstance(argnums, int | np.integer)
        positions = _positions(argnums, len(args))
        given_tensors = any(getattr(args[i], "requires_grad", False) for i in positions)
        traced = list(args)
        with recording(True):
            for i in dict.fromkeys(positions):
                # A node of its own keeps this argument apart from other uses of the same tensor.
                is_tracked = isinstance(args[i], Tensor) and args[i].requires_grad
                traced[i] = identity(args[i] if is_tracked else Tensor(args[i], requires_grad=True))
            self.targets: list[Tensor] = [traced[i] for i in positions]
            orders = {target.order for target in self.targets}
            DIFFERENTIATING.update(orders)
            try:
                out = f(*traced, **options)
            finally:
                DIFFERENTIATING.difference_update(orders)
            if out is None or isinstance(out, tuple | list | dict):
                raise TypeError(f"f must return a number or an array, not {type(out).__name__}")
        self.out = out if isinstance(out, Tensor) else Tensor(out)
        self.floor = max(orders)
        # Inside another derivative, the results must stay on that one's graph.
        self.nested = RECORDING.get() and (given_tensors or is_differentiated(self.out))

    def value(self) -> Value:
        """What `f` returned."""
        return self.out if self.nested else np.array(self.out._value)[()]

    def pull(self, seed: Value) -> list[Value]:
        """The gradient of sum(seed * f) in each argument."""
        run = recorded_gradients if self.nested else gradients
        found = run(self.out, seed, self.floor) if self.out.requires_grad else {}
        shares = [found.get(x, np.zeros(x.shape, x.dtype)) for x in self.targets]
        return shares if self.nested else [np.array(share)[()] for share in shares]

    def shaped_as_argnums(self, results: list[Value]) -> Any:
        """One result for one `argnums`, and a tuple for a tuple."""
        return results[0] if self.single else tuple(results)


def _positions(argnums: Argnums, count: int) -> list[int]:
    positions = [argnums] if isinstance(argnums, int | np.integer) else list(argnums)
    if not positions or any(not -count <= i < count for i in positions):
        raise ValueError(f"argnums is {argnums}, and f got {count} positional argument(s)")
    return [i % count for i in positions]


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """A function that gives `(f(*args), grad(f, argnums)(*args))` from one call of `f`."""

    @wraps(f)
    def value_and_gradient(*args: Any, **options: Any) -> tuple[Any, Any]:
        run = Run(f, argnums, args, options)
        if run.out.size != 1:
            raise ValueError(
                f"grad needs a scalar, and f returned shape {run.out.shape}: "
                "take its .sum() or .mean(), or use mg.jacobian"
            )
        return run.value(), run.shaped_as_argnums(run.pull(np.ones_like(run.out._value)[()]))

    return value_and_gradient


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of the scalar function `f` in its argument `argnums`, or in a tuple of them."""
    both = value_and_grad(f, argnums)
    return wraps(f)(lambda *args, **options: both(*args, **options)[1])


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """The derivative of every output of `f` in every input, of shape `out.shape + x.shape`."""

    @wraps(f)
    def derivatives(*args: Any, **options: Any) -> Any:
        run = Run(f, argnums, args, options)
        rows = []
        for index in np.ndindex(run.out.shape):
            seed = np.zeros(run.out.shape, run.out.dtype)
            seed[index] = 1
            rows.append(run.pull(seed))
        blocks = [
            np.stack([row[i] for row in rows]).reshape(run.out.shape + x.shape)
            if rows
            else np.zeros(run.out.shape + x.shape, x.dtype)
            for i, x in enumerate(run.targets)
        ]
        return run.shaped_as_argnums(blocks)

    return derivatives


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives of `f`. A tuple for `argnums` gives a tuple of tuples of blocks."""
    if isinstance(argnums, int | np.integer):
        return jacobian(jacobian(f, argnums), argnums)
    rows = [jacobian(jacobian(f, i), argnums) for i in argnums]
    return wraps(f)(lambda *args, **options: tuple(row(*args, **options) for row in rows))
