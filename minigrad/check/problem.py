"""The user's functions, called on float64 copies, as functions of a list of arrays."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minigrad.check.tape import Tape
from minigrad.core import Array, Op, Tensor
from minigrad.core.arrays import copy_in
from minigrad.core.dispatch import values_of
from minigrad.core.graph import DIFFERENTIATING
from minigrad.core.recording import recording
from minigrad.nn import Parameter

Function: TypeAlias = Callable[..., Any]
Point: TypeAlias = "list[Array]"  # a value for each checked array


class Slot(NamedTuple):
    """Where a checked array sits: argument `position`, under `key` if that is a dict or a list."""

    position: int
    key: Any


class Problem:
    """`f` and its claimed gradient. `start` is the given point, and `names` names its arrays."""

    def __init__(
        self, f: Function, args: Sequence[Any], positions: Sequence[int], grad: Function | None
    ) -> None:
        self.f, self.grad, self.positions = f, grad, positions
        self.args = [private(arg) for arg in args]
        self.titles = _parameter_names(f, len(args))
        self.slots = [Slot(i, key) for i in positions for key in _keys(self.args[i])]
        self.names = [self._name(slot) for slot in self.slots]
        given = [_item(self.args[i], key) for i, key in self.slots]
        self.start: Point = [_numbers(x, name) for x, name in zip(given, self.names, strict=True)]
        self.given_tensors = any(isinstance(x, Tensor) for x in given)
        self.on_tensors = self.given_tensors or grad is None
        self.weights: Any = 1.0
        self.coarse = False  # whether `grad` has answered in float32
        self.notes: list[str] = []

    def _name(self, slot: Slot) -> str:
        title = self.titles[slot.position]
        if slot.key is None:
            return title
        return slot.key if isinstance(slot.key, str) else f"{title}[{slot.key}]"

    @property
    def data(self) -> dict[int, Any]:
        """The numeric arguments that are not checked, by position."""
        return {
            i: arg
            for i, arg in enumerate(self.args)
            if i not in self.positions and isinstance(arg, np.ndarray | np.number | int | float)
        }

    def with_data(self, changes: Mapping[int, Any]) -> Problem:
        """The same problem with other values for some unchecked arguments."""
        other = copy(self)
        other.args = [changes.get(i, arg) for i, arg in enumerate(self.args)]
        return other

    def _arguments(self, values: Sequence[Any]) -> list[Any]:
        rest = iter(values)
        filled = {i: _refilled(self.args[i], rest) for i in self.positions}
        return [filled[i] if i in filled else private(arg) for i, arg in enumerate(self.args)]

    def output(self, point: Point) -> Array:
        """What `f` returns at `point`."""
        wrap = Tensor if self.on_tensors else copy_in
        out = self.f(*self._arguments([wrap(x) for x in point]))
        if out is None or isinstance(out, tuple | dict):
            raise TypeError(f"f must return a number or an array, not {type(out).__name__}")
        return np.asarray(copy_in(values_of(out), np.float64))

    def value(self, point: Point) -> float:
        """`f` as one number, and NaN outside its domain."""
        try:
            return float((self.output(point) * self.weights).sum())
        except Exception:  # such as math.log(-1), or a user's own check on the argument
            return np.nan

    def prepare(self) -> None:
        """Call `f` once, so that its own errors surface, and settle how to evaluate it."""
        try:
            out = self.output(self.start)
        except AttributeError:  # it uses a tensor's methods, such as x.relu()
            self.on_tensors = True
            out = self.output(self.start)
        if out.size != 1:
            self._weigh_outputs(out.shape)
        if not np.isfinite(out).all() and not self.on_tensors:
            self.on_tensors = True
            self.on_tensors = bool(np.isfinite(self.value(self.start)))
            if self.on_tensors:
                self.notes.append("In plain NumPy f is not finite here, so it was run on tensors.")

    def _weigh_outputs(self, shape: tuple[int, ...]) -> None:
        if self.grad is None:
            # Equal weights would hide a rule that ignores g, and all of a softmax.
            self.weights = np.random.default_rng(0).uniform(0.5, 2, shape)
            self.notes.append(f"f returns shape {shape}: a randomly weighted sum was checked.")
        elif any(x.shape == shape for x in self.start):
            self.notes.append(f"f returns shape {shape}: its sum was checked.")
        else:
            raise ValueError(f"f returned shape {shape}, not a scalar: take its .sum() or .mean()")

    def trace(self, point: Point) -> Tape:
        """Run `f` on tracked tensors. It raises whatever stops `f` from running on them."""
        leaves: list[Tensor] = [
            Parameter(x, name=name) for x, name in zip(point, self.names, strict=True)
        ]
        args = self._arguments(leaves)
        orders = {leaf.order for leaf in leaves}
        DIFFERENTIATING.update(orders)  # so that .item() raises, and does not drop a term
        try:
            with recording(True):
                out = self.f(*args)
        finally:
            DIFFERENTIATING.difference_update(orders)
        root = out if isinstance(out, Tensor) else Tensor(out)
        seed = np.full(root.shape, self.weights, np.float64)[()]
        return Tape(root, seed, leaves, dict(zip(self.titles, args, strict=True)))

    def claimed(self, point: Point) -> Point:
        """The gradient under test: that of `grad`, or else minigrad's own."""
        if self.grad is None:
            return self.trace(point).gradients
        wrap: Function = Parameter if self.given_tensors else copy_in
        answer = self.grad(*self._arguments([wrap(x) for x in point]))
        count = len(self.positions)
        if count == 1 and not self._is_wrapped(answer):
            answer = (answer,)
        if not isinstance(answer, tuple | list) or len(answer) != count:
            raise ValueError(f"argnums names {count} arguments: grad must return as many, in order")
        parts = dict(zip(self.positions, answer, strict=True))
        return [
            self._gradient(parts[i], key, name, x.shape)
            for (i, key), name, x in zip(self.slots, self.names, point, strict=True)
        ]

    def _is_wrapped(self, answer: Any) -> bool:
        """Whether the gradient of a lone array came in a tuple of one, as for `argnums=(0,)`."""
        return isinstance(answer, tuple) and len(answer) == 1 and self.slots[0].key is None

    def _gradient(self, part: Any, key: Any, name: str, shape: tuple[int, ...]) -> Array:
        if isinstance(part, Mapping) and key not in part:
            key = f"d{key}"  # many courses keep the gradient of "W1" under "dW1"
        try:
            given = values_of(_item(part, key))
            if given is None:
                raise TypeError("it is None: is a `return` missing?")
            if isinstance(given, tuple) and (not shape or any(map(np.ndim, given))):
                raise TypeError("it is a tuple: for several arguments, pass argnums=(0, 1)")
            array = np.asarray(copy_in(given))
        except (LookupError, TypeError, ValueError) as error:
            raise TypeError(f"grad gave no array for {name}: {error}") from None
        self.coarse |= array.dtype.kind == "f" and array.itemsize < 8
        # Leading axes of length 1 may differ only where `x -= gradient` still means the same.
        if array.size == np.prod(shape) and (array.size == 1 or shape == (1, *array.shape)):
            array = array.reshape(shape)
        return array.astype(np.float64)


def private(x: Any) -> Any:
    """A copy that a function may write to, with its floating-point numbers as float64."""
    if isinstance(x, np.ndarray | np.floating):
        return x.astype(np.float64 if x.dtype.kind == "f" else x.dtype)
    if isinstance(x, Tensor):
        return Tensor(private(x._value), name=x.name)
    if type(x) in (list, tuple):
        return type(x)(map(private, x))
    if isinstance(x, dict):
        return {key: private(item) for key, item in x.items()}
    return x.copy() if hasattr(x, "to_numpy") else x


def _keys(arg: Any) -> list[Any]:
    """The keys of a dict or a list of arrays, and [None] for a lone array."""
    if isinstance(arg, dict):
        if not arg:
            raise ValueError("the dict is empty, so there is no gradient to check")
        return list(arg)
    if isinstance(arg, list | tuple) and any(isinstance(x, np.ndarray | Tensor) for x in arg):
        return list(range(len(arg)))
    return [None]


def _refilled(arg: Any, values: Iterator[Any]) -> Any:
    """The next of `values`, or as many as fill a container like `arg`."""
    keys = _keys(arg)
    if keys == [None]:
        return next(values)
    items = {key: next(values) for key in keys}
    if isinstance(arg, dict):
        return items
    return getattr(arg, "_make", type(arg))(items.values())  # a named tuple has its own way


def _item(arg: Any, key: Any) -> Any:
    return arg if key is None else arg[key]


def _numbers(x: Any, name: str) -> Array:
    try:
        array = np.asarray(copy_in(values_of(x), np.float64))
    except (TypeError, ValueError) as error:
        raise TypeError(f"cannot differentiate in {name}: {error}") from None
    if array.size == 0:
        raise ValueError(f"{name} is empty, so there is no gradient to check")
    return array


def outer_variables(f: Function) -> dict[str, Any]:
    """What `f` reads without being passed it: globals, enclosing variables and defaults."""
    if not inspect.isfunction(f):
        return {}
    with suppress(ValueError):  # an enclosing variable is not yet bound
        outer, parameters = inspect.getclosurevars(f), inspect.signature(f).parameters.values()
        return {**outer.globals, **outer.nonlocals, **{p.name: p.default for p in parameters}}
    return {}


def _parameter_names(f: Function, count: int) -> list[str]:
    names: list[str] = []
    with suppress(TypeError, ValueError):  # a built-in function has no signature
        parameters = inspect.signature(f.forward if isinstance(f, Op) else f).parameters.values()
        names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    return names[:count] + [f"argument {i}" for i in range(len(names), count)]
