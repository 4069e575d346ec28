"""How plain NumPy calls reach a tensor's operations, and what happens to those that cannot."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from minigrad.core.arrays import Array, Value, read_only
from minigrad.core.graph import is_differentiated
from minigrad.core.recording import RECORDING

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

F = TypeVar("F", bound=Callable[..., Any])

# A NumPy function, or a ufunc's method, and what runs in its place on tensors.
NUMPY: dict[Any, Any] = {}

_WAYS_OUT = (
    "Use t.item() for the number or t.numpy() for the array, or t.detach() to drop the gradient."
)


def implements(*functions: Any) -> Callable[[F], F]:
    """Run the decorated function, or an operation, when NumPy's is called on a tensor."""

    def register(implementation: F) -> F:
        NUMPY.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


class Dispatch:
    """The doors between a tensor and NumPy or Python. None of them cuts a graph silently."""

    __slots__ = ()
    __pandas_priority__ = 5000  # so that `series * tensor` comes to the tensor

    _value: Value
    _tracked: bool

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        if function is ufunc and options:
            return _on_values(function, inputs, options, f" with {next(iter(options))}=")
        return self.__array_function__(function, (), inputs, options)

    def __array_function__(
        self, function: Any, types: Any, args: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        if options and options.get("out") is not None:
            return _on_values(function, args, options, " with out=")
        implementation = NUMPY.get(function)
        if implementation is None:
            return _on_values(function, args, options)
        return implementation(*args, **options)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        self._refuse_to_cut(
            "turning a tracked tensor into an array",
            "Write X @ w for X.dot(w), and np.stack(tensors) for np.array(tensors). ",
        )
        if copy is False:
            return read_only(np.asarray(self._value, dtype, copy=False))  # type: ignore[no-any-return]
        return np.array(self._value, dtype)

    def __float__(self) -> float:
        self._refuse_to_cut("float() of a tracked tensor", "Write np.exp(t) for math.exp(t). ")
        return float(self.item())

    def __int__(self) -> int:
        self._refuse_to_cut("int() of a tracked tensor")
        return int(self.item())

    def __index__(self) -> int:
        if self._value.dtype.kind not in "iu":
            raise TypeError(f"an index must be an integer, not {self._value.dtype}")
        return self._value.__index__()  # type: ignore[no-any-return]

    def __bool__(self) -> bool:
        return bool(self._value)

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        return format(self._value.item() if self._value.size == 1 else self._value, spec)

    def item(self) -> Any:
        """The one number in this tensor, as a Python number."""
        self._refuse_inside_grad(".item()")
        if self._value.size != 1:
            raise ValueError(f"this tensor of shape {self._value.shape} is not a single number")
        return self._value.item()

    def numpy(self) -> Array:
        """A copy of the numbers."""
        self._refuse_inside_grad(".numpy()")
        return np.array(self._value)

    def tolist(self) -> Any:
        """The numbers as nested lists."""
        self._refuse_inside_grad(".tolist()")
        return self._value.tolist()

    def _refuse_to_cut(self, act: str, advice: str = "") -> None:
        if self._tracked and RECORDING.get():
            raise TypeError(f"{act} would cut the graph. {advice}{_WAYS_OUT}")

    def _refuse_inside_grad(self: Any, act: str) -> None:
        if self._tracked and RECORDING.get() and is_differentiated(self):
            raise TypeError(
                f"{act} of a value that is being differentiated would drop a term of the "
                f"gradient. Keep it a tensor, or write .detach(){act} to drop the term on purpose."
            )

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        # A computed tensor never changes, so it can stand as its own copy.
        return self if self.op is not None else _restore(*self.__reduce__()[1])

    def __copy__(self) -> Any:
        return self.__deepcopy__({})

    def __reduce__(self: Any) -> tuple[Any, ...]:
        is_leaf = self.op is None
        grad = self._grad if is_leaf else None
        return _restore, (type(self), self.numpy(), self._tracked and is_leaf, self.name, grad)


def _restore(kind: Any, data: Array, tracked: bool, name: str | None, grad: Array | None) -> Any:
    tensor = kind(data, requires_grad=tracked, name=name)
    tensor.grad = grad
    return tensor


def values_of(nest: Any) -> Any:
    """`nest` with each tensor in its lists, tuples and dicts replaced by its read-only value."""
    if isinstance(nest, Dispatch):
        return read_only(nest._snapshot())  # type: ignore[attr-defined]
    if type(nest) in (list, tuple):
        return type(nest)(map(values_of, nest))
    if type(nest) is dict:
        return {key: values_of(item) for key, item in nest.items()}
    return nest


def _tensors_in(nest: Any) -> Iterator[Dispatch]:
    if isinstance(nest, Dispatch):
        yield nest
    elif type(nest) in (list, tuple, dict):
        for item in nest.values() if type(nest) is dict else nest:
            yield from _tensors_in(item)


def _on_values(function: Any, args: Any, options: dict[str, Any], detail: str = "") -> Any:
    """Run a call that cannot be recorded, provided that no gradient is lost by it."""
    advice = "Write a = a + t for a += t. " if "out" in options else "mg.Op can declare it. "
    for tensor in _tensors_in((args, options)):
        tensor._refuse_to_cut(f"{function.__name__}{detail} is not recorded, so it", advice)
    return function(*values_of(args), **values_of(options))
