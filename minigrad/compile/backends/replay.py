"""Running a program without Numba: one NumPy call for each node, on arrays allocated once."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from minigrad.compile.program import Node, Program, View
from minigrad.engine import Array


class Replay:
    """Saves what an eager step spends on tensors, the graph and results that nothing reads."""

    def __init__(self, program: Program, shared: Array) -> None:
        self.shared = shared
        self.calls: list[Callable[[], object]] = []
        self.windows: list[tuple[Array, Array]] = []  # each is refilled from its table
        self.guards: list[Array] = []
        self.wanted: list[bool] = []
        self.arrays: dict[Node, Array] = {}
        nodes, self.homes = program.finished()
        for node in nodes:
            self._add(node)

    def run(self, start: int) -> bool:
        """Run on the rows from `start`, and say whether the guards held."""
        for window, table in self.windows:
            window[...] = table[start : start + len(window)]
        for call in self.calls:
            call()
        return [bool(found) for found in self.guards] == self.wanted

    def _add(self, node: Node) -> None:
        if node.kind == "take":
            table, rows = self._array(node.args[0].node), self._array(node.detail)
            self._call(table.take, rows, 0, self._array(node), "clip")  # "raise" would copy twice
            return
        args, out = [self._seen(view) for view in node.args], self._array(node)
        if node.kind == "guard":
            self.guards.append(args[0])
            self.wanted.append(node.detail)
        elif node.kind == "random":
            self._call(np.random.Generator(node.detail).random, None, float, out)
        elif node.kind == "matmul":
            self._call(args[0].dot, args[1], out)
        elif node.kind == "put":
            target = self._seen(View(node, node.args[0].shape, *node.detail))
            self._call(target.__setitem__, (), *args)
        elif node.kind == "reduce":
            axes = tuple(axis for axis, length in enumerate(node.shape) if length == 1)
            self._call(getattr(np, node.op).reduce, args[0], axes, None, out, True)
        elif node.op in ("copy", "cast"):
            self._call(out.__setitem__, (), *args)
        elif node.op == "where":
            self.calls.append(lambda: np.copyto(out, np.where(*args)))
        elif node.kind == "map":
            # NumPy has a quick way with a lone number, and not with one repeated by its strides.
            args = [x if any(x.strides) else x[(0,) * x.ndim + (...,)] for x in args]
            self._call(getattr(np, node.op), *args, out=out)

    def _call(self, function: Callable[..., object], *args: object, **options: object) -> None:
        self.calls.append(partial(function, *args, **options))

    def _seen(self, view: View) -> Array:
        array = self._array(view.node)
        strides = [stride * array.itemsize for stride in view.strides]
        return np.ndarray(view.shape, array.dtype, array, view.offset * array.itemsize, strides)

    def _array(self, node: Node) -> Array:
        if node not in self.arrays:
            owner = node.base or self.homes.get(node)
            self.arrays[node] = self._array(owner).reshape(node.shape) if owner else self._new(node)
        return self.arrays[node]

    def _new(self, node: Node) -> Array:
        if node.kind == "constant":
            return node.detail  # type: ignore[no-any-return]
        if node.kind != "input":
            return np.empty(node.shape, node.dtype)
        offset, table, slides = node.detail
        if table is None:
            return np.ndarray(node.shape, node.dtype, self.shared, offset)
        if slides and len(table) > node.shape[0]:
            self.windows.append((window := np.empty(node.shape, node.dtype), table))
            return window
        return table  # type: ignore[no-any-return]
