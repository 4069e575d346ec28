"""A tensor's operators and array methods. Each only hands over to an operation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from operator import getitem
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

from minigrad.core.arrays import Operand
from minigrad.core.dispatch import NUMPY, Dispatch
from minigrad.core.recording import RECORDING, no_grad

if TYPE_CHECKING:
    from minigrad.core.tensor import Tensor

Binary: TypeAlias = "Callable[[Any, Operand], Tensor]"
Method: TypeAlias = "Callable[..., Tensor]"

_NO_OPTIONS: dict[str, Any] = {}


def _operator(ufunc: np.ufunc) -> Binary:
    return lambda self, other: NUMPY[ufunc].apply((self, other), _NO_OPTIONS)


def _reflected(ufunc: np.ufunc) -> Binary:
    return lambda self, other: NUMPY[ufunc].apply((other, self), _NO_OPTIONS)


def _equality(ufunc: np.ufunc) -> Any:
    compare = _operator(ufunc)
    return lambda self, other: (
        NotImplemented if other is None or isinstance(other, str) else compare(self, other)
    )


def _augmented(ufunc: np.ufunc) -> Binary:
    def update(self: Tensor, other: Operand) -> Tensor:
        if self.op is None and self._tracked and RECORDING.get():
            raise RuntimeError(
                "cannot update a leaf that requires a gradient while recording: "
                "do it under `with mg.no_grad():`, or write w.data -= step"
            )
        result: Tensor = NUMPY[ufunc](self, other)
        if self._tracked and self.op is None:
            self.data = result
        elif self.op is None and not result._tracked and _same_kind(self, result):
            self._bind(result._value.astype(self.dtype, copy=False))
        else:
            return result
        return self

    return update


def _same_kind(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and a.dtype.kind == b.dtype.kind


def _method(function: Any) -> Method:
    def method(self: Tensor, *args: Any, **options: Any) -> Tensor:
        if isinstance(function, np.ufunc):
            return self.__array_ufunc__(function, "__call__", self, *args, **options)  # type: ignore[no-any-return]
        if callable(function):
            return self.__array_function__(function, (), (self, *args), options)  # type: ignore[no-any-return]
        return NUMPY[function](self, *args, **options)  # type: ignore[no-any-return]

    name = getattr(function, "__name__", function)
    method.__doc__ = f"`{'np' if callable(function) else 'mg'}.{name}` of this tensor."
    return method


def _in_place(name: str, instead: str) -> Method:
    def refuse(self: Tensor, *args: Any, **options: Any) -> NoReturn:
        """Raises, since a tensor never changes in place."""
        raise TypeError(f"t.{name}() works in place, which cannot be recorded: write t = {instead}")

    return refuse


def _spread(arguments: tuple[Any, ...]) -> Any:
    """Take both `t.reshape(2, 3)` and `t.reshape((2, 3))`."""
    return arguments[0] if len(arguments) == 1 else arguments


class ArrayMethods(Dispatch):
    """Lets a tensor be used as a NumPy array is."""

    __slots__ = ()
    __hash__ = object.__hash__

    __add__, __radd__ = _operator(np.add), _reflected(np.add)
    __sub__, __rsub__ = _operator(np.subtract), _reflected(np.subtract)
    __mul__, __rmul__ = _operator(np.multiply), _reflected(np.multiply)
    __truediv__, __rtruediv__ = _operator(np.divide), _reflected(np.divide)
    __pow__, __rpow__ = _operator(np.power), _reflected(np.power)
    __matmul__, __rmatmul__ = _operator(np.matmul), _reflected(np.matmul)
    __mod__, __rmod__ = _operator(np.remainder), _reflected(np.remainder)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _reflected(np.floor_divide)
    __divmod__, __rdivmod__ = _method(np.divmod), lambda self, other: np.divmod(other, self)
    __and__, __rand__ = _operator(np.bitwise_and), _reflected(np.bitwise_and)
    __or__, __ror__ = _operator(np.bitwise_or), _reflected(np.bitwise_or)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _reflected(np.bitwise_xor)
    __iadd__, __isub__ = _augmented(np.add), _augmented(np.subtract)
    __imul__, __itruediv__ = _augmented(np.multiply), _augmented(np.divide)
    __ipow__, __imatmul__ = _augmented(np.power), _augmented(np.matmul)
    __imod__, __round__ = _augmented(np.remainder), _method(np.round)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__, __ne__ = _equality(np.equal), _equality(np.not_equal)
    __neg__, __pos__ = _method(np.negative), _method(np.positive)
    __abs__, __invert__ = _method(np.absolute), _method(np.invert)

    add, matmul, dot = _method(np.add), _method(np.matmul), _method(np.dot)
    exp, log, sqrt, tanh = _method(np.exp), _method(np.log), _method(np.sqrt), _method(np.tanh)
    relu, sigmoid, softplus = _method("relu"), _method("sigmoid"), _method("softplus")
    softmax, log_softmax = _method("softmax"), _method("log_softmax")
    logsumexp, abs, clip = _method("logsumexp"), _method(np.absolute), _method(np.clip)
    sum, mean, prod = _method(np.sum), _method(np.mean), _method(np.prod)
    max, min, var, std = _method(np.max), _method(np.min), _method(np.var), _method(np.std)
    ravel, flatten, squeeze = _method(np.ravel), _method(np.ravel), _method(np.squeeze)
    swapaxes, astype, copy = _method(np.swapaxes), _method(np.astype), _method(np.copy)
    cumsum, cumprod, round = _method(np.cumsum), _method(np.cumprod), _method(np.round)
    take, repeat, conj = _method(np.take), _method(np.repeat), _method(np.conjugate)
    diagonal, trace, conjugate = _method(np.diagonal), _method(np.trace), conj
    argmax, argmin, argsort = _method(np.argmax), _method(np.argmin), _method(np.argsort)
    argpartition, searchsorted = _method(np.argpartition), _method(np.searchsorted)
    any, all, nonzero = _method(np.any), _method(np.all), _method(np.nonzero)
    real, imag = property(_method(np.real)), property(_method(np.imag))
    sort, partition = _in_place("sort", "np.sort(t)"), _in_place("partition", "np.partition(t, k)")
    fill = _in_place("fill", "np.full_like(t, value)")

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._value.shape  # type: ignore[no-any-return]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the numbers."""
        return self._value.dtype  # type: ignore[no-any-return]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._value.ndim  # type: ignore[no-any-return]

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._value.size  # type: ignore[no-any-return]

    @property
    def T(self) -> Tensor:
        """This tensor with its axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> Tensor:
        """This tensor with its last two axes swapped."""
        return self.swapaxes(-1, -2)

    def reshape(self, *shape: Any, **options: Any) -> Tensor:
        """The same numbers in another shape."""
        return self.__array_function__(np.reshape, (), (self, _spread(shape)), options)  # type: ignore[no-any-return]

    def transpose(self, *axes: Any) -> Tensor:
        """This tensor with its axes in the given order, or reversed."""
        return NUMPY[np.transpose](self, _spread(axes) if axes else None)  # type: ignore[no-any-return]

    def detach(self) -> Tensor:
        """The same numbers as a constant, through which no gradient flows."""
        with no_grad():
            return self.copy()

    def __getitem__(self, index: Any) -> Tensor:
        return NUMPY[getitem](self, index)  # type: ignore[no-any-return]

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError(
            "item assignment cannot be recorded. Build the result with np.where(mask, new, t) or "
            "np.stack(pieces); to change a leaf's numbers write t.data[i] = v."
        )

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a scalar tensor has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __repr__(self: Any) -> str:
        kind = type(self).__name__
        parts = [np.array2string(np.asarray(self._value), separator=", ", prefix=f"{kind}(")]
        if self.dtype not in (np.float64, np.int64, np.bool_):
            parts.append(f"dtype={self.dtype}")
        if self.name is not None:
            parts.append(f"name={self.name!r}")
        if self.op is not None:
            parts.append(f"op={(self if self.written is None else self.written).op.name}")
        elif self._tracked:
            parts.append("requires_grad=True")
        return f"{kind}({', '.join(parts)})"
