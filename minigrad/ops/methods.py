"""A tensor's operators and array methods. Each only hands over to an operation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Self, TypeAlias

import numpy as np

from minigrad.engine import NUMPY, Operand, Tensor
from minigrad.engine.recording import recording
from minigrad.engine.tensor import Operator, operators
from minigrad.ops.declare import extends_tensor
from minigrad.ops.dispatch import call
from minigrad.ops.foreign import KEYWORDS, METHODS, refuse_keywords
from minigrad.ops.shapes import copy
from minigrad.ops.writing import in_place, overwrite

Method: TypeAlias = Callable[..., Tensor]


def _equality(ufunc: np.ufunc) -> Any:
    compare, _ = operators(ufunc)
    return lambda self, other: (
        NotImplemented if other is None or isinstance(other, str) else compare(self, other)
    )


def _unary(ufunc: np.ufunc) -> Method:
    return lambda self: NUMPY[ufunc].apply((self,))


def _augmented(ufunc: np.ufunc) -> Operator:
    return lambda self, other: in_place(self, NUMPY[ufunc], other)


def _method(function: Any) -> Method:
    def method(self: Tensor, *args: Any, **options: Any) -> Any:
        if options:
            refuse_keywords(options.keys() & KEYWORDS)
        if isinstance(function, np.ufunc):
            return self.__array_ufunc__(function, "__call__", self, *args, **options)
        if callable(function):
            return call(function, (self, *args), options)
        return NUMPY[function](self, *args, **options)

    name = getattr(function, "__name__", function)
    method.__doc__ = f"`{'np' if callable(function) else 'mg'}.{name}` of this tensor."
    return method


def _overwriting(function: Callable[..., Any]) -> Callable[..., None]:
    return lambda self, *args, **options: overwrite(self, function(self, *args, **options))


def _spread(arguments: tuple[Any, ...]) -> Any:
    """Take both `t.reshape(2, 3)` and `t.reshape((2, 3))`."""
    return arguments[0] if len(arguments) == 1 else arguments


@extends_tensor
class ArrayMethods(Tensor):
    """Lets a tensor be used as a NumPy array is."""

    __hash__ = object.__hash__

    __truediv__, __rtruediv__ = operators(np.divide)
    __pow__, __rpow__ = operators(np.power)
    __mod__, __rmod__ = operators(np.remainder)
    __floordiv__, __rfloordiv__ = operators(np.floor_divide)
    __divmod__, __rdivmod__ = _method(np.divmod), lambda self, other: np.divmod(other, self)
    __and__, __rand__ = operators(np.bitwise_and)
    __or__, __ror__ = operators(np.bitwise_or)
    __xor__, __rxor__ = operators(np.bitwise_xor)
    __iadd__, __isub__ = _augmented(np.add), _augmented(np.subtract)
    __imul__, __itruediv__ = _augmented(np.multiply), _augmented(np.divide)
    __ipow__, __imatmul__ = _augmented(np.power), _augmented(np.matmul)
    __imod__, __ifloordiv__ = _augmented(np.remainder), _augmented(np.floor_divide)
    __iand__, __ior__ = _augmented(np.bitwise_and), _augmented(np.bitwise_or)
    __ixor__, __round__ = _augmented(np.bitwise_xor), _method(np.round)
    __lt__, __le__ = operators(np.less)[0], operators(np.less_equal)[0]
    __gt__, __ge__ = operators(np.greater)[0], operators(np.greater_equal)[0]
    __eq__, __ne__ = _equality(np.equal), _equality(np.not_equal)
    __neg__, __pos__ = _unary(np.negative), _unary(np.positive)
    __abs__, __invert__ = _unary(np.absolute), _unary(np.invert)

    add, matmul, dot = _method(np.add), _method(np.matmul), _method(np.dot)
    exp, log, sqrt, tanh = _method(np.exp), _method(np.log), _method(np.sqrt), _method(np.tanh)
    relu, sigmoid, softplus = _method("relu"), _method("sigmoid"), _method("softplus")
    softmax, log_softmax = _method("softmax"), _method("log_softmax")
    logsumexp, abs, clip = _method("logsumexp"), _method(np.absolute), _method(np.clip)
    sum, mean, prod = _method(np.sum), _method(np.mean), _method(np.prod)
    max, min, var, std = _method(np.max), _method(np.min), _method(np.var), _method(np.std)
    ravel, squeeze, put = _method(np.ravel), _method(np.squeeze), _method(np.put)
    swapaxes, astype = _method(np.swapaxes), _method(np.astype)
    cumsum, cumprod, round = _method(np.cumsum), _method(np.cumprod), _method(np.round)
    take, repeat, conj = _method(np.take), _method(np.repeat), _method(np.real)
    diagonal, trace, conjugate = _method(np.diagonal), _method(np.trace), conj
    argmax, argmin, argsort = _method(np.argmax), _method(np.argmin), _method(np.argsort)
    argpartition, searchsorted = _method(np.argpartition), _method(np.searchsorted)
    any, all, nonzero = _method(np.any), _method(np.all), _method(np.nonzero)
    real, imag = property(_method(np.real)), property(_method(np.imag))
    sort, partition = _overwriting(np.sort), _overwriting(np.partition)

    ndim = property(lambda self: self._node.value.ndim, doc="The number of axes.")
    size = property(lambda self: self._node.value.size, doc="The number of elements.")
    op = property(lambda self: self.node.op, doc="The operation that made it; None for a leaf.")
    T = property(lambda self: self.transpose(), doc="This tensor with its axes reversed.")
    mT = property(lambda self: self.swapaxes(-1, -2), doc="It with its last two axes swapped.")

    @property
    def name(self) -> str | None:
        """What pictures and messages call it."""
        tag = self.node.tag
        return tag.name if tag else None

    @name.setter
    def name(self, name: str | None) -> None:
        self.node.tagged().name = name

    def named(self, name: str) -> Self:
        """Give this tensor the name that pictures and messages use, and return it."""
        self.node.tagged().name = name
        return self

    def reshape(self, *shape: Any, **options: Any) -> Any:
        """The same numbers in another shape."""
        return call(np.reshape, (self, _spread(shape)), options)

    def transpose(self, *axes: Any) -> Any:
        """This tensor with its axes in the given order, or reversed."""
        if len(axes) == 2 < self.ndim:
            raise ValueError(f"transpose orders all {self.ndim} axes: write t.swapaxes{axes}")
        return NUMPY[np.transpose](self, _spread(axes) if axes else None)

    def flatten(self, order: Any = "C", *more: Any, **options: Any) -> Any:
        """A copy of the numbers, along one axis."""
        if more or options or not isinstance(order, str):
            raise TypeError(
                "flatten merges all axes: to keep the rows, write t.reshape(len(t), -1)"
            )
        return self.ravel(order).copy()

    def copy(self, order: str = "C") -> Tensor:
        """The same numbers, which no write to this tensor reaches. The gradient flows through."""
        return copy(self, order=order)

    def detach(self) -> Tensor:
        """A copy that is a constant, through which no gradient flows."""
        with recording(False):
            return self.copy("K")

    def fill(self, value: Operand) -> None:
        """Set every element to `value`."""
        self[...] = value

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar tensor has no length")
        return self.shape[0]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())


class _Misspelt:
    """An attribute of PyTorch's tensors. A `__getattr__` for these would slow all the others."""

    def __init__(self, name: str) -> None:
        self.message = f"a tensor has no .{name}: write {METHODS[name]}"

    def __get__(self, tensor: Tensor | None, kind: type) -> NoReturn:
        raise AttributeError(self.message)


for _name in METHODS:
    setattr(Tensor, _name, _Misspelt(_name))
