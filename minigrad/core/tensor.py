"""A tensor is an array that remembers how it was made: a node of the computation graph."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from minigrad.core.arrays import Array, Operand, Value, copy_in, read_only
from minigrad.core.methods import ArrayMethods

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from minigrad.core.op import Op

# Every tensor takes a number. It is made after its inputs, so counting down is a valid
# order for the backward pass.
next_order = itertools.count(1).__next__

# The interior tensors whose gradient was asked for, by their number.
RETAINED: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()


class Tensor(ArrayMethods):
    """An array that records what is computed from it, so that `backward` can find gradients.

    `data` is copied. With `requires_grad`, integers become float64.
    """

    __slots__ = (  # noqa: RUF023 - grouped by meaning
        "_value", "_tracked", "_grad", "name",
        "order", "op", "inputs", "saved", "options",
        "_loan", "form", "written", "scope", "__weakref__",
    )  # fmt: skip

    _value: Value  # never written while a graph may hold it
    _tracked: bool
    _grad: Array | None
    name: str | None
    order: int
    op: Op | None  # what made it; None for a leaf, which has no inputs, saved or options
    inputs: Sequence[Any]  # what the operation was given
    saved: Sequence[Value]  # the values that the inputs had then
    options: dict[str, Any]  # such as axis
    _loan: weakref.ref[Array] | None  # the writable array that `.data` handed out
    form: Any  # such as "the sigmoid of z": see ops/stable.py
    written: Tensor | None  # the step as the user wrote it, where an exact one replaced it
    scope: Any  # the module calls that returned it, for pictures

    def __init__(
        self,
        data: Operand,
        requires_grad: bool = False,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self._become_leaf(copy_in(data, dtype))
        self.name = name
        if requires_grad:
            if dtype is not None and self.dtype.kind != "f":
                raise TypeError(f"only floating-point tensors have gradients, not {self.dtype}")
            self.requires_grad = True

    def _become_leaf(self, value: Value) -> Self:
        self._value = value
        self._tracked = False
        self.order = next_order()
        self.op = self._grad = self.name = self._loan = None
        self.form = self.written = self.scope = None
        return self

    @staticmethod
    def holding(value: Value) -> Tensor:
        """A constant that shares `value`, which the caller promises never to write."""
        return Tensor.__new__(Tensor)._become_leaf(value)

    def named(self, name: str) -> Self:
        """Give this tensor the name that pictures and messages use, and return it."""
        self.name = name
        return self

    # Gradients

    @property
    def requires_grad(self) -> bool:
        """Whether operations on this tensor are recorded. Set it on a leaf to freeze or thaw it."""
        return self._tracked

    @requires_grad.setter
    def requires_grad(self, tracked: bool) -> None:
        if self.op is not None and not tracked:
            raise RuntimeError("only a leaf can be frozen: use t.detach() for a computed tensor")
        if self.op is None and tracked:
            self.form = None
            if self.dtype.kind != "f":
                self._bind(self._value.astype(np.float64))
        self._tracked = bool(tracked)

    @property
    def grad(self) -> Array | None:
        """The sum of what `backward` calls have found for this tensor; None before the first."""
        if self.op is not None and self.order not in RETAINED:
            raise RuntimeError(
                f"the gradient of this computed tensor ({self.name or self.op.name}) was not "
                "kept: call .retain_grad() on it before backward()"
            )
        return self._grad

    @grad.setter
    def grad(self, grad: Operand | None) -> None:
        self._grad = None if grad is None else np.asarray(self._like_me(grad, ".grad"))

    def retain_grad(self) -> Self:
        """Keep this computed tensor's gradient in later `backward` calls, and return it."""
        if not self._tracked:
            raise RuntimeError("this tensor depends on no tensor with requires_grad=True")
        if self.op is not None:
            RETAINED[self.order] = self
        return self

    def backward(self, grad: Operand | None = None) -> None:
        """Add this tensor's gradient to the `.grad` of every leaf that it depends on.

        A tensor of several numbers needs `grad`, the weight of each. The graph survives.
        """
        value = self._value
        if not self._tracked:
            raise RuntimeError(
                "nothing to differentiate: this tensor was made under no_grad, "
                "or depends on no tensor with requires_grad=True"
            )
        if grad is not None:
            seed = self._like_me(grad, "backward's grad")
        elif value.size == 1:
            seed = np.ones_like(value) if value.ndim else value.dtype.type(1)
        else:
            raise ValueError(
                f"backward() needs a scalar, and this tensor has shape {value.shape}: "
                "take its .sum() or .mean(), or pass grad="
            )
        found = passes.gradients(self, seed)
        if RETAINED:
            every = passes.walk_through(self, seed).gradients
            found |= {t: np.array(every[t]) for t in RETAINED.values() if t in every}
        for tensor, g in found.items():
            tensor._grad = np.asarray(g if tensor._grad is None else tensor._grad + g)

    # Values. A graph shares the arrays that it saved, so an update binds a new array, and
    # `.data` lends out one that no graph holds.

    @property
    def data(self) -> Array:
        """The numbers. Writing to a leaf's changes the leaf, and no graph recorded earlier."""
        self._refuse_inside_grad(".data")
        if self.op is not None or self.form is not None:
            return read_only(np.asarray(self._value))  # type: ignore[no-any-return]
        if self._loan is None:
            self._value = np.array(self._value, order="C")
        elif (lent := self._loan()) is not None:
            return lent
        # Through a memoryview, every view of `lent` keeps it alive, so the loan covers them too.
        lent = np.asarray(self._value.data)
        self._loan = weakref.ref(lent)
        return lent

    @data.setter
    def data(self, data: Operand) -> None:
        if self.op is not None:
            raise RuntimeError("only a leaf's .data can be set, and this tensor was computed")
        if self._loan is None or data is not self._loan():
            self._bind(self._like_me(data, ".data"))

    def _bind(self, value: Value) -> None:
        """Make `value` this leaf's numbers."""
        if self._loan is not None and (lent := self._loan()) is not None:
            lent.flags.writeable = False  # a write to it would now vanish
        self._value = value
        self._loan = self.form = None

    def _snapshot(self) -> Value:
        """The present numbers, in an array that nobody will write."""
        if self._loan is not None and self._loan() is not None:
            return self._value.copy()
        self._loan = None
        return self._value

    def _like_me(self, data: Operand, what: str) -> Value:
        array = copy_in(data._value if isinstance(data, Tensor) else data, self.dtype)
        if array.shape != self.shape:
            raise ValueError(f"{what} must have the tensor's shape {self.shape}, not {array.shape}")
        return array


from minigrad.core import passes  # noqa: E402 - the passes are made of tensors
