"""How plain NumPy calls reach a tensor's operations, and what happens to those that cannot."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from minigrad.core.arrays import Array, Value, read_only
from minigrad.core.graph import is_differentiated
from minigrad.core.recording import RECORDING

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

F = TypeVar("F", bound=Callable[..., Any])

# A NumPy function, or a ufunc's method, and what runs in its place on tensors. Functions that
# NumPy lacks go by name. An implementation raises NotImplementedError for a setting it lacks.
NUMPY: dict[Any, Any] = {}

_WAYS_OUT = (
    "Use t.item() for the number or t.numpy() for the array, or t.detach() to drop the gradient."
)
_WAYS_OUT_OF_GRAD = "To drop the gradient on purpose, use t.detach() or t.detach().item()."
_FOR_OUT = "Write a = a + t for a += t, and np.where(mask, f(t), a) for out=a, where=mask. "
# A tensor has no memory layout and no subclasses, so these change nothing.
_IDLE_UFUNC_OPTIONS = ("order", "subok")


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
        if method == "outer":
            return ufunc(*_crossed(*inputs), **options)
        if method != "__call__":
            return self.__array_function__(getattr(ufunc, method), (), inputs, options)
        implementation = NUMPY.get(ufunc) or _from_scipy(ufunc)
        if implementation is None:
            return _on_values(ufunc, inputs, options)
        if not options:
            return implementation(*inputs)
        rest = {key: item for key, item in options.items() if key not in _IDLE_UFUNC_OPTIONS}
        if rest.get("where") is True:
            del rest["where"]
        if (dtype := rest.pop("dtype", None)) is not None and np.dtype(dtype).kind != "f":
            return _on_values(ufunc, inputs, options, f" with dtype={np.dtype(dtype)}")
        if rest and (ufunc is not np.vecdot or rest.keys() != {"axis"}):
            return _on_values(ufunc, inputs, options, f" with {min(rest)}=")
        if dtype is not None:
            inputs = tuple(_array_like(x).astype(dtype) for x in inputs)
        return implementation(*inputs, **rest)

    def __array_function__(
        self, function: Any, types: Any, args: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        if "out" in options:
            if options["out"] is not None:
                return _on_values(function, args, options, " with out=")
            options = {key: item for key, item in options.items() if key != "out"}
        implementation = NUMPY.get(function)
        if implementation is None:
            return _on_values(function, args, options)
        try:
            return implementation(*args, **options)
        except NotImplementedError as setting:
            detail = f" with {setting}"
        except TypeError:
            if not (detail := _misfit(implementation, args, options)):
                raise
            named = _by_keyword(function, args, options)
            if named is not None and not _misfit(implementation, args[:1], named):
                return self.__array_function__(function, types, args[:1], named)
        return _on_values(function, args, options, detail)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        self._refuse_to_cut(
            "turning a tracked tensor into an array",
            "Write X @ w for X.dot(w), df.to_numpy() @ w for df @ w, np.stack(tensors) for "
            "np.array(tensors) or any other list of them, np.hstack for np.r_, and np.where or "
            "np.stack for a[i] = t. ",
        )
        if copy is False:
            return read_only(np.asarray(self._value, dtype, copy=False))  # type: ignore[no-any-return]
        return np.array(self._value, dtype)

    def __float__(self) -> float:
        self._refuse_to_cut(
            "float() of a tracked tensor",
            "Write np.exp(t) for math.exp(t), and np.stack or np.where for a[i] = t. ",
        )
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

    def _refuse_to_cut(self: Any, act: str, advice: str = "") -> None:
        if self._tracked and RECORDING.get():
            ways = _WAYS_OUT_OF_GRAD if is_differentiated(self) else _WAYS_OUT
            raise TypeError(f"{act} would cut the graph. {advice}{ways}")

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


def tensors_in(nest: Any) -> Iterator[Dispatch]:
    """Each tensor in `nest`, or in its lists, tuples and dicts."""
    if isinstance(nest, Dispatch):
        yield nest
    elif type(nest) in (list, tuple, dict):
        for item in nest.values() if type(nest) is dict else nest:
            yield from tensors_in(item)


def _array_like(x: Any) -> Any:
    return x if isinstance(x, Dispatch) else np.asarray(x)


def _crossed(a: Any, b: Any) -> tuple[Any, Any]:
    """`a` and `b`, shaped so that broadcasting pairs each element of one with each of the other."""
    a, b = _array_like(a), _array_like(b)
    return a.reshape(a.shape + (1,) * b.ndim), b.reshape((1,) * a.ndim + b.shape)


def _from_scipy(ufunc: np.ufunc) -> Any:
    """What stands in for one of SciPy's ufuncs. Whoever calls one has imported SciPy already."""
    is_scipys = getattr(sys.modules.get("scipy.special"), ufunc.__name__, None) is ufunc
    return NUMPY.get(f"scipy.special.{ufunc.__name__}") if is_scipys else None


def _by_keyword(function: Any, args: Any, options: dict[str, Any]) -> dict[str, Any] | None:
    """The arguments after the first, by NumPy's names, without those left at NumPy's defaults."""
    try:
        signature = inspect.signature(function)
        _, *given = signature.bind(*args, **options).arguments.items()
    except (TypeError, ValueError):
        return None
    return {name: item for name, item in given if item is not signature.parameters[name].default}


def _misfit(implementation: Any, args: Any, options: dict[str, Any]) -> str:
    """Why `implementation` cannot take these arguments, or "" if it can."""
    signature = inspect.signature(implementation)
    try:
        signature.bind(*args, **options)
    except TypeError as error:
        return f" takes ({', '.join(signature.parameters)}) on tensors: {error}. That call"
    return ""


def _on_values(function: Any, args: Any, options: dict[str, Any], detail: str = "") -> Any:
    """Run a call that cannot be recorded, provided that no gradient is lost by it."""
    advice = _FOR_OUT if options.keys() & {"out", "where"} else "mg.Op can declare it. "
    for tensor in tensors_in((args, options)):
        tensor._refuse_to_cut(f"{function.__name__}{detail} is not recorded, so it", advice)
    if any(True for _ in tensors_in(options.get("out"))):
        raise TypeError(f"out= cannot write into a tensor. {_FOR_OUT}")
    return function(*values_of(args), **values_of(options))
