"""A flat program: a list of array operations, with no control flow."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from minigrad.engine import Array

Shape = tuple[int, ...]

Kind = Literal[
    "input",  # an array that is there already; `detail` is its Place
    "constant",  # `detail` is its numbers
    "blank",  # an array that "put" nodes will fill
    "map",  # the elementwise function `op` of the arguments
    "reduce",  # `op` over the argument; `detail` is the result's strides, 0 on reduced axes
    "put",  # `base`, with the argument written at `detail`, which is (strides, offset)
    "matmul",
    "take",  # the argument's rows in this batch; `detail` is the input that lists them
    "random",  # `detail` is the bit generator to draw from
    "guard",  # the trace holds only while the argument is `detail`
]


class CannotCompile(Exception):
    """The step must run eagerly. The message says why."""


class Place(NamedTuple):
    """Where an input is: `offset` bytes into the memory that kernels share, or in `array`.

    The kernel reads an `array` that `slides` from its row `start` on.
    """

    offset: int = 0
    array: Array | None = None
    slides: bool = False


@dataclass(eq=False, slots=True)
class Node:
    """One operation. Its result is a C-ordered array."""

    kind: Kind
    op: str
    args: tuple[View, ...]
    shape: Shape
    dtype: np.dtype[Any]
    detail: Any = None
    base: Node | None = None
    name: str | None = None

    @property
    def size(self) -> int:
        """The number of elements in the result."""
        return math.prod(self.shape)

    def whole(self) -> View:
        """The result, as it lies."""
        return View(self, self.shape, strides_of(self.shape), 0)


class View(NamedTuple):
    """A node's elements as seen through a reshape, a transpose, a slice or a broadcast.

    Strides count elements, and are 0 on axes of length 1.
    """

    node: Node
    shape: Shape
    strides: Shape
    offset: int

    def broadcast(self, shape: Shape) -> View:
        """The same elements, repeated to fill `shape`."""
        strides = (0,) * (len(shape) - len(self.shape)) + self.strides
        return View(self.node, shape, strides, self.offset)

    def is_whole(self) -> bool:
        """Whether this runs through all the node's elements, once each and in order."""
        is_full = self.offset == 0 and math.prod(self.shape) == self.node.size
        return is_full and self.strides == strides_of(self.shape)


def strides_of(shape: Shape) -> Shape:
    """The strides of a C-ordered array."""
    return tuple(math.prod(shape[i + 1 :]) if n > 1 else 0 for i, n in enumerate(shape))


class Program:
    """The nodes in the order that they ran. Asking for the same work twice gives the same node.

    `for_loops` says that it will be written out as loops, rather than replayed by NumPy.
    """

    def __init__(self, name: str, for_loops: bool) -> None:
        self.name, self.for_loops = name, for_loops
        self.nodes: list[Node] = []
        self.results: list[Node] = []  # all else that they do not need is dead
        self.refusal: str | None = None
        self._known: dict[Any, Node] = {}

    def refuse(self, reason: str) -> CannotCompile:
        """An error to raise. It is noted too, in case the traced code catches it."""
        self.refusal = self.refusal or reason
        return CannotCompile(reason)

    def add(self, node: Node) -> Node:
        """Append `node`, or give the earlier one that does the same."""
        if not (node.dtype.isnative and (node.dtype.char in "fd" or node.dtype.kind in "iub")):
            raise self.refuse(f"the compiler lacks {node.dtype}")
        if node.size == 0:
            raise self.refuse("the compiler lacks empty arrays")
        if node.kind in ("map", "reduce", "matmul", "guard", "constant"):
            detail = node.detail.tobytes() if node.kind == "constant" else node.detail
            key = (node.kind, node.op, node.args, node.shape, node.dtype, detail)
            if (known := self._known.setdefault(key, node)) is not node:
                return known
        self.nodes.append(node)
        if node.kind in ("guard", "random"):  # an unused draw still moves the stream
            self.results.append(node)
        return node

    def constant(self, value: Any, dtype: Any = None) -> View:
        """Numbers that the traced code brought in from outside."""
        array = np.array(value, dtype, order="C")
        shape = array.shape
        if array.size and (array.size == 1 or (array == array.flat[0]).all()):
            array = np.array(array.flat[0])
        node = self.add(Node("constant", "", (), array.shape, array.dtype, array))
        return node.whole().broadcast(shape)

    def put(self, base: Node, target: View, value: View) -> Node:
        """`base` with `value` written over the elements that `target` picks."""
        args, detail = (value.broadcast(target.shape),), (target.strides, target.offset)
        return self.add(Node("put", "", args, base.shape, base.dtype, detail, base))

    def finished(self) -> tuple[list[Node], dict[Node, Node]]:
        """The nodes to run, and for those that can be computed straight into an input, which one.

        That saves copying a whole result over an input that nothing reads.
        """
        if self.refusal is not None:
            raise CannotCompile(self.refusal)
        nodes = self._live()
        read = {view.node for node in nodes for view in node.args}
        remaining: list[Node] = []
        homes: dict[Node, Node] = {}
        for node in nodes:
            if node.base is not None and node.base.kind == "input" and node.base not in read:
                [view] = node.args
                is_free = view.node.kind in ("map", "reduce", "matmul") and view.node not in homes
                if is_free and view.is_whole() and view.node.size == node.size:
                    homes[view.node] = node.base
                    continue
            remaining.append(node)
        return remaining, homes

    def _live(self) -> list[Node]:
        needed = set(self.results)
        for node in reversed(self.nodes):
            if node in needed:
                needed.update(view.node for view in node.args)
                needed.update(
                    other for other in (node.base, node.detail) if isinstance(other, Node)
                )
        return [node for node in self.nodes if node in needed]
