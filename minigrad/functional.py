"""Derivatives of plain NumPy functions: arrays in, arrays out.

An argument or a result may also be a tuple, list or dict of arrays, nested to any depth. Its
derivative comes back nested in the same way.
"""

from collections.abc import Callable
from functools import wraps
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from minigrad.core import Tensor, Value
from minigrad.core.graph import DIFFERENTIATING, ancestors, is_differentiated
from minigrad.core.passes import gradients, recorded_gradients
from minigrad.core.recording import RECORDING, recording
from minigrad.core.tensor import next_order
from minigrad.core.trees import Tree, is_branch, leaves, rebuild
from minigrad.ops.declare import as_tensor
from minigrad.ops.elementwise import identity

Function: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | tuple[int, ...]


class Run:
    """One call of `f` on tensors, ready to be differentiated in the arguments `argnums`.

    `targets` are the arrays in those arguments, and `outputs` the arrays in the result.
    `out` is the result as one tensor: a nested result is laid end to end.
    """

    def __init__(
        self, f: Function, argnums: Argnums, args: tuple[Any, ...], options: dict[str, Any]
    ) -> None:
        positions = positions_of(argnums, len(args))
        traced, start = list(args), next_order()
        with recording(True):
            for i in dict.fromkeys(positions):
                traced[i] = rebuild(args[i], map(_target, leaves(args[i])))
            chosen = tuple(traced[i] for i in positions)
            self.arguments = chosen[0] if isinstance(argnums, int | np.integer) else chosen
            self.targets: list[Tensor] = leaves(self.arguments)
            orders = {target.order for target in self.targets}
            if not orders:
                raise ValueError(f"argument {argnums} holds no array to differentiate in")
            self.arguments = rebuild(self.arguments, self.targets)  # `f` may alter its own dict
            DIFFERENTIATING.update(orders)
            try:
                self.result = f(*traced, **options)
            finally:
                DIFFERENTIATING.difference_update(orders)
            self.outputs = [as_tensor(out) for out in leaves(self.result)]
            if not self.outputs:
                raise TypeError(f"f must return a number or an array, not {self.result!r}")
            self.out: Tensor = self._end_to_end(self.outputs)
        self.floor = max(orders)
        # The results stay on the graph of an outer derivative, and of a caller who passes tensors.
        self.nested = RECORDING.get() and (
            is_differentiated(self.out)
            or (_holds_tensor((args, options)) and _tracks_older_than(start, self.out))
        )

    def _end_to_end(self, parts: list[Value]) -> Value:
        return np.concatenate(parts, None) if is_branch(self.result) else parts[0]

    def value(self) -> Tree:
        """What `f` returned."""
        values = self.outputs if self.nested else (np.array(y._value)[()] for y in self.outputs)
        return rebuild(self.result, values)

    def pull(self, seed: Value) -> list[Value]:
        """The gradient of sum(seed * out) in each target."""
        record = self.nested or isinstance(seed, Tensor)
        run = recorded_gradients if record else gradients
        found = run(self.out, seed, self.floor) if self.out.requires_grad else {}
        shares = [found[x] if x in found else np.zeros(x.shape, x.dtype) for x in self.targets]
        return [share if isinstance(share, Tensor) else np.array(share)[()] for share in shares]

    def pull_tree(self, weights: Tree) -> Tree:
        """The same, for `weights` nested as the result is, and nested as the arguments are."""
        parts = []
        for weight, out in zip(leaves(weights, self.result), self.outputs, strict=True):
            weight = as_tensor(weight)
            if weight.shape != out.shape:
                raise ValueError(f"the vector must have shape {out.shape}, not {weight.shape}")
            parts.append(weight)
        seed = self._end_to_end(parts).astype(self.out.dtype)
        return self.shaped_as_argnums(self.pull(seed if seed.requires_grad else seed._value))

    def shaped_as_argnums(self, results: list[Value]) -> Tree:
        """One result for each target, nested as the arguments are."""
        return rebuild(self.arguments, results)


def _holds_tensor(tree: Tree) -> bool:
    if isinstance(tree, dict | tuple | list):
        return any(map(_holds_tensor, tree.values() if isinstance(tree, dict) else tree))
    return isinstance(tree, Tensor)


def _tracks_older_than(order: int, out: Tensor) -> bool:
    return any(node.requires_grad and node.order < order for node in ancestors(out))


def _target(x: Value) -> Tensor:
    # A node of its own keeps this argument apart from other uses of the same tensor.
    is_tracked = isinstance(x, Tensor) and x.requires_grad
    return identity(x if is_tracked else Tensor(x, requires_grad=True))


def positions_of(argnums: Argnums, count: int) -> list[int]:
    """The places that `argnums` names among `count` arguments."""
    positions = [argnums] if isinstance(argnums, int | np.integer) else list(argnums)
    if not positions or any(not -count <= i < count for i in positions):
        raise ValueError(f"argnums is {argnums}, and f got {count} positional argument(s)")
    return [i % count for i in positions]


def _transform(f: Function, argnums: Argnums) -> Callable[[Function], Function]:
    """Check what a derivative is made from, and give it the name and the docstring of `f`."""
    numbers = argnums if isinstance(argnums, tuple | list | range) else (argnums,)
    if not callable(f) or not all(isinstance(i, int | np.integer) for i in numbers):
        raise TypeError(
            "this takes a function and the numbers of its arguments, and gives a function to call "
            "on the arrays: write mg.grad(f)(x), mg.vjp(f)(x), mg.jvp(f)(x, v) and so on"
        )
    return wraps(f)


def value_and_grad(f: Function, argnums: Argnums = 0) -> Callable[..., tuple[Any, Tree]]:
    """A function that gives `(f(*args), grad(f, argnums)(*args))` from one call of `f`."""

    @_transform(f, argnums)
    def value_and_gradient(*args: Any, **options: Any) -> tuple[Any, Any]:
        run = Run(f, argnums, args, options)
        if is_branch(run.result):
            raise TypeError(f"f must return a number for grad, not a {type(run.result).__name__}")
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

    @_transform(f, argnums)
    def derivatives(*args: Any, **options: Any) -> Tree:
        run = Run(f, argnums, args, options)
        rows = []
        for index in np.ndindex(run.out.shape):
            seed = np.zeros(run.out.shape, run.out.dtype)
            seed[index] = 1
            rows.append(run.pull(seed))

        def blocks(out: Tensor, end: int) -> Tree:
            own = rows[end - out.size : end]
            return run.shaped_as_argnums(
                [
                    np.stack([row[i] for row in own]).reshape(out.shape + x.shape)
                    if own
                    else np.zeros(out.shape + x.shape, x.dtype)
                    for i, x in enumerate(run.targets)
                ]
            )

        ends = accumulate(out.size for out in run.outputs)
        return rebuild(run.result, map(blocks, run.outputs, ends))

    return derivatives


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives of `f`. A tuple for `argnums` gives a tuple of tuples of blocks."""
    return jacobian(jacobian(f, argnums), argnums)


def vjp(f: Function, argnums: Argnums = 0) -> Callable[..., tuple[Tree, Callable[[Tree], Tree]]]:
    """`vjp(f)(x)` gives `f(x)`, and a function that takes `u` to `u @ jacobian(f)(x)`."""

    @_transform(f, argnums)
    def value_and_pullback(*args: Any, **options: Any) -> tuple[Tree, Function]:
        run = Run(f, argnums, args, options)
        return run.value(), run.pull_tree

    return value_and_pullback


def _without_vector(argnums: Argnums, args: tuple[Any, ...]) -> tuple[tuple[Any, ...], Tree]:
    """The arguments of `f`, and the vector that follows the last differentiated one."""
    if len(args) < 2:
        raise TypeError("the vector is missing: write mg.jvp(f)(x, v) or mg.hvp(f)(x, v)")
    place = max(positions_of(argnums, len(args) - 1)) + 1
    return args[:place] + args[place + 1 :], args[place]


def jvp(f: Function, argnums: Argnums = 0) -> Callable[..., tuple[Tree, Tree]]:
    """`jvp(f)(x, v, *rest)` gives `f(x, *rest)`, and its rate of change as `x` moves along `v`."""

    @_transform(f, argnums)
    def value_and_tangent(*args: Any, **options: Any) -> tuple[Tree, Tree]:
        args, v = _without_vector(argnums, args)
        run = Run(f, argnums, args, options)
        # u ↦ uJ is linear, so pulling v back through it gives Jv, whatever u is.
        u = rebuild(run.result, map(np.ones_like, run.outputs))
        transposed = Run(run.pull_tree, 0, (u,), {})
        transposed.nested = run.nested
        return run.value(), transposed.pull_tree(v)

    return value_and_tangent


def hvp(f: Function, argnums: Argnums = 0) -> Function:
    """`hvp(f)(x, v, *rest)` gives `hessian(f)(x, *rest) @ v`, for the cost of a few gradients.

    That is the signature of `hessp` in `scipy.optimize.minimize`.
    """
    gradient = grad(f, argnums)

    @wraps(f)
    def product(*args: Any, **options: Any) -> Tree:
        args, v = _without_vector(argnums, args)
        return Run(gradient, argnums, args, options).pull_tree(v)  # the Hessian is symmetric

    return product
