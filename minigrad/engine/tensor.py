"""A tensor is the user's handle on a node. To change it is to give it another node."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .arrays import Array, Value, copy_in
from .backward import backprop
from .node import NO_OPTIONS, Node, leaf

if TYPE_CHECKING:
    from .added import Added
else:
    Added = object

Operand: TypeAlias = "Tensor | np.typing.ArrayLike"
Operator: TypeAlias = "Callable[[Any, Operand], Tensor]"

# A NumPy function and what runs in its place on tensors. Functions that NumPy lacks go by name.
NUMPY: dict[Any, Any] = {}
_new = object.__new__


def operators(ufunc: np.ufunc) -> tuple[Operator, Operator]:
    """The methods for a tensor on the left of an operator, and on its right."""
    return (
        lambda self, other: NUMPY[ufunc].apply((self, other), NO_OPTIONS),
        lambda self, other: NUMPY[ufunc].apply((other, self), NO_OPTIONS),
    )


class Tensor(Added):
    """An array that records what is computed from it, so that `backward` can find gradients.

    `data` is copied. With `requires_grad`, integers become float64.
    """

    __slots__ = ("__weakref__", "_node", "_view")
    __array_priority__ = 100  # so that `array @ tensor` comes here
    _gradients = staticmethod(
        backprop
    )  # a hook: autodiff/ puts a more masked backward pass round it

    def __init__(
        self, data: Operand, requires_grad: bool = False, name: str | None = None, dtype: Any = None
    ) -> None:
        self._node = leaf(copy_in(data, dtype))
        self._view: Any = None  # a hook: ops/views.py sets it once numbers are shared
        if name is not None:
            self._node.tagged().name = name
        if requires_grad:
            if dtype is not None and np.dtype(dtype).kind != "f":
                raise TypeError(
                    f"only floating-point tensors have gradients, not {np.dtype(dtype)}"
                )
            self.requires_grad = True

    @staticmethod
    def of(node: Node) -> Tensor:
        """A new handle on `node`."""
        tensor = _new(Tensor)
        tensor._node, tensor._view = node, None
        return tensor

    @property
    def node(self) -> Node:
        """The node of the graph that it stands for now."""
        if self._view is not None:
            self._node = self._view.read()
        return self._node

    def rebind(self, value: Value, tracked: bool | None = None) -> None:
        """Give this leaf `value`, which nobody may write. Earlier graphs keep the earlier node."""
        old = self._node if self._view is None else self.node
        self._node = leaf(value, old.tracked if tracked is None else tracked, old.tag)
        if self._view is not None:
            self._view = self._view.rebound(self._node)

    @property
    def requires_grad(self) -> bool:
        """Whether operations on this tensor are recorded. Set it on a leaf to freeze or thaw it."""
        return self.node.tracked

    @requires_grad.setter
    def requires_grad(self, tracked: bool) -> None:
        if bool(tracked) != (node := self.node).tracked:
            if node.op is not None:
                raise RuntimeError(
                    "only a leaf can be frozen: use t.detach() for a computed tensor"
                )
            node.tagged().keeps_grad = bool(tracked)
            self.rebind(node.value if self.dtype.kind == "f" else node.value * 1.0, bool(tracked))

    @property
    def grad(self) -> Array | None:
        """The sum of what `backward` calls have found for this tensor; None before the first."""
        tag = self.node.tagged()
        if self._node.op is not None and not tag.keeps_grad:
            raise RuntimeError(
                f"the gradient of this computed tensor ({tag.name or self._node.op.name}) was not "
                "kept: call .retain_grad() on it before backward()"
            )
        return tag.grad  # type: ignore[no-any-return]

    @grad.setter
    def grad(self, grad: Operand | None) -> None:
        self.node.tagged().grad = None if grad is None else self.like(grad, ".grad")[...]

    def backward(self, grad: Operand | None = None) -> None:
        """Add this tensor's gradient to the `.grad` of every leaf that it depends on.

        A tensor of several numbers needs `grad`, the weight of each. The graph survives.
        """
        root = self.node
        if not root.tracked:
            raise RuntimeError(
                "nothing to differentiate: this tensor was made under no_grad, "
                "or depends on no tensor with requires_grad=True"
            )
        if grad is not None:
            seed = self.like(grad, "backward's grad")
        elif root.value.size == 1:
            seed = np.ones_like(root.value) if root.value.ndim else root.value.dtype.type(1)
        else:
            raise ValueError(
                f"backward() needs a scalar, and this tensor has shape {self.shape}: "
                "take its .sum() or .mean(), or pass grad="
            )
        taken = set()  # a .grad shares memory with nothing
        for node, g in Tensor._gradients(root, seed).items():
            if (tag := node.tag) and tag.keeps_grad:
                g = g if tag.grad is None else tag.grad + g
                is_own = type(g) is np.ndarray and g.base is None and id(g) not in taken
                tag.grad = g if is_own else np.copy(g)
                taken.add(id(g))

    def like(self, data: Operand, what: str) -> Value:
        """A copy of `data` in this tensor's dtype. `what` names it if its shape is another."""
        array = copy_in(data.node.value if isinstance(data, Tensor) else data, self.dtype)
        if array.shape != self.shape:
            raise ValueError(f"{what} must have the tensor's shape {self.shape}, not {array.shape}")
        return array

    shape = property(lambda self: self._node.value.shape, doc="The length of each axis.")
    dtype = property(lambda self: self._node.value.dtype, doc="The type of the numbers.")
    __add__, __radd__ = operators(np.add)
    __sub__, __rsub__ = operators(np.subtract)
    __mul__, __rmul__ = operators(np.multiply)
    __matmul__, __rmatmul__ = operators(np.matmul)
