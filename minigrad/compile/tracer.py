"""A stand-in array that writes down what NumPy is asked to do with it.

It carries a real example, so NumPy itself works out each shape, dtype and stride.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from minigrad.compile.program import Kind, Node, Place, Program, View, strides_of
from minigrad.engine import Array, Tensor, Value

# A NumPy function or ufunc method, and how it is traced. `lowering.py` fills this in.
TRACED: dict[Any, Callable[..., Any]] = {}


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args, **options: function(self, *args, **options)


class Traced(NDArrayOperatorsMixin):
    """An array inside a trace. A `weak` one stands for a Python number, which promotes nothing."""

    def __init__(self, program: Program, view: View, example: Array, weak: bool = False) -> None:
        self.program, self.view, self.example, self.weak = program, view, example, weak
        self.shape, self.dtype = example.shape, example.dtype
        self.ndim, self.size = example.ndim, example.size

    @staticmethod
    def made(
        program: Program, kind: Kind, op: str, args: tuple[View, ...], example: Any, detail: Any
    ) -> Traced:
        """The result of a new node."""
        array = np.asarray(example, order="C")
        node = program.add(Node(kind, op, args, array.shape, array.dtype, detail))
        return Traced(program, node.whole(), array)

    @staticmethod
    def input(program: Program, name: str, example: Any, place: Place) -> Traced:
        """An array that the kernel will find at `place`."""
        return Traced.made(program, "input", "", (), example, place).named(name)

    def named(self, name: str) -> Traced:
        """Suggest a name for the generated source, unless there is one."""
        if self.view.node.name is None and self.view.node.kind != "constant":
            self.view.node.name = name
        return self

    def write(self, value: Value) -> None:
        """Make it a result of the program that this input is overwritten with `value`."""
        view = view_of(self.program, value, self.dtype)
        self.program.results.append(self.program.put(self.view.node, self.view, view))

    def viewed(self, look: Callable[[Array], Array]) -> Traced:
        """Apply a function that gives a view, such as a transpose, by reading its strides."""
        seen = look(self.example)
        if seen.size == 0:
            raise self.program.refuse("the compiler lacks empty arrays")
        if not np.may_share_memory(seen, self.example):  # a reshape that has to copy
            return self.packed().viewed(look)
        width = self.dtype.itemsize
        moved = (seen.ctypes.data - self.example.ctypes.data) // width
        strides = tuple(s // width * (n > 1) for s, n in zip(seen.strides, seen.shape, strict=True))
        view = View(self.view.node, seen.shape, strides, self.view.offset + moved)
        return Traced(self.program, view, seen)

    def packed(self) -> Traced:
        """The same array, lying in C order."""
        if self.view.strides == strides_of(self.shape):
            return self
        return Traced.made(self.program, "map", "copy", (self.view,), self.example.copy(), None)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(x, Tensor) for x in inputs):
            return NotImplemented
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return self.__array_function__(function, (), inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if options.get("out") is not None:
            raise self.program.refuse("the compiler lacks writing into an array")
        if function not in TRACED:
            owner = getattr(function, "__self__", None)
            prefix = f"{owner.__name__}." if isinstance(owner, np.ufunc) else ""
            raise self.program.refuse(f"the compiler lacks np.{prefix}{function.__name__}")
        return TRACED[function](self.program, *args, **options)

    def __bool__(self) -> bool:
        """Follow the example, and have the kernel check that every later batch agrees."""
        truth = bool(self.example)
        Traced.made(self.program, "guard", "", (self.astype(bool).view,), truth, truth)
        return truth

    def _read(self, *args: Any, **options: Any) -> NoReturn:
        raise self.program.refuse("the step reads a tensor's value into Python or NumPy")

    __array__ = __float__ = __int__ = __index__ = __format__ = __repr__ = item = tolist = _read

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        raise self.program.refuse(f"the compiler lacks ndarray.{name}")

    def __len__(self) -> int:
        return len(self.example)

    def __getitem__(self, index: Any) -> Traced:
        parts = index if isinstance(index, tuple) else (index,)
        basic = (int, np.integer, slice, type(None), type(...))
        if not all(isinstance(part, basic) and not isinstance(part, bool) for part in parts):
            raise self.program.refuse("the compiler lacks indexing by an array")
        return self.viewed(lambda x: x[parts if ... in parts else (*parts, ...)])

    def reshape(self, *shape: Any) -> Traced:
        """As for an array."""
        return self.viewed(lambda x: x.reshape(*shape))

    def transpose(self, *axes: Any) -> Traced:
        """As for an array."""
        return self.viewed(lambda x: x.transpose(*axes))

    def astype(self, dtype: Any, copy: bool = True) -> Traced:
        """As for an array."""
        if self.dtype == dtype:
            return self
        example = self.example.astype(dtype)
        return Traced.made(self.program, "map", "cast", (self.view,), example, None)

    def copy(self) -> Traced:
        """As for an array. Nothing writes to a traced one, so it is its own copy."""
        return self

    T = property(transpose)
    mT = property(lambda self: self.swapaxes(-1, -2))
    ravel, squeeze, swapaxes = _method(np.ravel), _method(np.squeeze), _method(np.swapaxes)
    sum, mean, max, min = _method(np.sum), _method(np.mean), _method(np.max), _method(np.min)
    all, any, argmax, dot = _method(np.all), _method(np.any), _method(np.argmax), _method(np.dot)


def example_of(x: Value) -> Value:
    """What `x` would be outside the trace."""
    if not isinstance(x, Traced):
        return x
    return x.example.item() if x.weak else x.example


def view_of(program: Program, x: Value, dtype: Any) -> View:
    """`x`, traced or not, as an argument of the given dtype."""
    return x.astype(dtype).view if isinstance(x, Traced) else program.constant(x, dtype)


class TracedGenerator:
    """Stands in for a dropout layer's generator. The kernel draws from the real one."""

    def __init__(self, program: Program, generator: np.random.Generator) -> None:
        self.program, self.generator = program, generator

    def random(self, shape: tuple[int, ...]) -> Traced:
        """Uniform numbers from 0 to 1."""
        example, source = np.random.default_rng(0).random(shape), self.generator.bit_generator
        return Traced.made(self.program, "random", "", (), example, source).named("uniform")
