"""The names in a kernel's source, and where each array lies. All are allocated once."""

from __future__ import annotations

import ctypes
import keyword
import re
from collections import Counter
from typing import Any

import numpy as np

from minigrad.compile.backends.templates import COUNTERS, NATIVE_NAMES
from minigrad.compile.program import Node
from minigrad.engine import Array

CACHE_LINE = 64
_OWN_WORDS = "shared own start valid range c t"
_RESERVED = {*keyword.kwlist, *NATIVE_NAMES, *COUNTERS, *_OWN_WORDS.split()}


def aligned(size: int) -> int:
    """`size` bytes, rounded up to whole cache lines."""
    return -(-size // CACHE_LINE) * CACHE_LINE


def allocate(size: int) -> Array:
    """`size` zero bytes that start on a cache line."""
    spare = np.zeros(size + CACHE_LINE, np.uint8)
    return spare[-spare.ctypes.data % CACHE_LINE :][:size]


def addresses(*items: Any) -> Array:
    """Whole numbers and C pointers, as a kernel reads them."""
    return np.array([ctypes.cast(item, ctypes.c_void_p).value or 0 for item in items], np.int64)


def _stored_as(dtype: np.dtype[Any]) -> str:
    return "uint8" if dtype.kind == "b" else dtype.name


class Storage:
    """Lays out a kernel's `own` memory: its constants and the results that outlive their loop."""

    def __init__(self, homes: dict[Node, Node]) -> None:
        self.declarations: list[str] = []
        self.homes = homes  # results that are computed straight into an input
        self.numbers: dict[str, Any] = {}
        self.contents: list[tuple[int, Array]] = []
        self._names: dict[Node, str] = {}
        self._taken = set(_RESERVED)
        self._suffixes: Counter[str] = Counter()
        self._size = 0

    def fresh(self, wish: str) -> str:
        """An unused variable name. Only letters and digits of a user's own name get in."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wish).strip("_")[:60]
        name = stem = stem if stem[:1].isalpha() else f"layer_{stem}"
        while name in self._taken:
            self._suffixes[stem] += 1
            name = f"{stem}{self._suffixes[stem]}"
        self._taken.add(name)
        return name

    def array(self, node: Node) -> str:
        """The name of the array that holds `node`, declared on first use."""
        while node.base is not None:
            node = node.base
        node = self.homes.get(node, node)
        if node not in self._names:
            name = self._names[node] = self.fresh(node.name or "temp")
            where = self._where(node)
            self.declarations.append(
                f"{name} = array({where}, {_stored_as(node.dtype)})  # {node.shape}"
            )
        return self._names[node]

    def _where(self, node: Node) -> str:
        if node.kind == "constant":
            return f"own, {self._keep(node.detail)}"
        if node.kind != "input":
            return f"own, {self._reserve(node.size * node.dtype.itemsize)}"
        offset, array, slides = node.detail
        if array is None:
            return f"shared, {offset}"
        row = node.size // node.shape[0] * node.dtype.itemsize if slides else 0
        return f"{self.address(array.ctypes.data)}, {f'{row} * start' if slides else 0}"

    def number(self, node: Node) -> str:
        """The name of a number that is read when the kernel runs."""
        if node not in self._names:
            name = self._names[node] = self._load("c", node.detail)
            self.numbers[name] = node.detail.item()
        return self._names[node]

    def address(self, pointer: Any) -> str:
        """The name of an address. It differs between processes, so it is read like a number."""
        return self._load("address", addresses(pointer).reshape(()))

    def _load(self, stem: str, value: Array) -> str:
        name, offset = self.fresh(stem), self._keep(value)
        self.declarations.append(f"{name} = array(own, {offset}, {_stored_as(value.dtype)})[0]")
        return name

    def _keep(self, value: Array) -> int:
        self.contents.append((offset := self._reserve(value.nbytes), value))
        return offset

    def _reserve(self, size: int) -> int:
        offset = self._size
        # The spare line keeps arrays of equal size from competing for the same cache sets.
        self._size += aligned(size) + CACHE_LINE * (size >= 1024)
        return offset

    def memory(self) -> Array:
        """The memory, with the constants in place."""
        memory = allocate(self._size)
        for offset, value in self.contents:
            memory[offset : offset + value.nbytes] = value.reshape(-1).view(np.uint8)
        return memory
