"""One stage of a program as lines of Python, with numbered gaps for its arrays and temporaries.

Stages that do the same to other arrays, as the steps of a recurrent net do, give the same lines.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import Any, NamedTuple, Protocol

import numpy as np

from minigrad.compile.backends.schedule import Stage, stride_at, written
from minigrad.compile.backends.storage import Storage
from minigrad.compile.backends.templates import COUNTERS, FORMULAS, STARTS, literal, type_name
from minigrad.compile.program import Instruction, Shape, Strided, strides_of

_LONGEST_INLINED = 40


class Pointer(NamedTuple):
    """To a node's elements from `offset` on. A part of a node may have a `title` of its own."""

    node: Instruction
    offset: int
    title: str | None


class Kernel(Protocol):
    """What the blocks of one kernel share."""

    storage: Storage
    kept: set[Instruction]  # the nodes that go into memory
    uses: Counter[Instruction]
    titles: dict[tuple[Instruction, int, int], str]

    def number(self, node: Instruction) -> str:
        """How a constant of one element is spelt."""

    def address(self, pointer: Any) -> str:
        """How the address of a C function or its state is spelt."""

    def product(self, a: Strided, b: Strided) -> str:
        """A call that multiplies matrices laid out as these are, with a gap for three pointers."""


def indented(lines: list[str]) -> list[str]:
    """`lines`, one level in."""
    return [f"    {line}".rstrip() for line in lines]


def looped(variable: str, length: int, body: list[str]) -> list[str]:
    """`body` in a `for`."""
    return [f"for {variable} in range({length}):", *indented(body)]


def _bare(text: str) -> str:
    """An expression without its outer brackets."""
    return text[1:-1] if text.startswith("(") else text


def _index(strides: Shape) -> str:
    terms = [f"{stride} * {i}" for stride, i in zip(strides, COUNTERS, strict=False) if stride]
    return re.sub(r"(?<![\d-])1 \* ", "", " + ".join(terms)) or "0"


class Block:
    """In `lines`, ‹i› is the pointer `arrays[i]`, and «i» a temporary to be named `wishes[i]`."""

    def __init__(self, stage: Stage, kernel: Kernel) -> None:
        self.kernel, self.levels = kernel, stage.levels()
        self.arrays: list[Pointer] = []
        self.wishes: list[str] = []
        self._at_hand: dict[Instruction, str] = {}  # the present element of each node in this loop
        nodes = [node for node in stage.nodes if node not in kernel.storage.needless]
        self.lines = nodes and (self._loop(nodes) if stage.cuts else self._statement(nodes[0]))

    def _pointer(self, view: Strided) -> str:
        first = self.kernel.storage.first_versions[view.node]
        pointer = Pointer(first, view.offset, self.kernel.titles.get(view.span()) or first.name)
        if pointer not in self.arrays:
            self.arrays.append(pointer)
        return f"‹{self.arrays.index(pointer)}›"

    def _temporary(self, wish: str | None) -> str:
        self.wishes.append(wish or "t")
        return f"«{len(self.wishes) - 1}»"

    def _statement(self, node: Instruction) -> list[str]:
        """A node that shares no loop."""
        out = self._pointer(written(node) if node.kind == "put" else node.whole())
        args = [*map(self._pointer, node.args)]
        if node.kind == "put":
            return [f"copy({out}, {args[0]}, {math.prod(node.args[0].shape)})"]
        if node.kind == "random":
            calls = map(
                self.kernel.address, (node.detail.ctypes.next_double, node.detail.ctypes.state)
            )
            return looped("i", node.size, [f"{out}[i] = draw({', '.join(calls)})"])
        if node.kind == "matmul":
            return self._product(node, [out, *args])
        (count, width), rows = node.args[0].shape, node.args[1].shape[0]
        last = (count if node.kind == "take" else node.shape[0]) - 1
        row = f"{width} * minimum(maximum({args[1]}[i], 0), {last})"
        if node.kind == "take":
            move = f"copy(shifted({out}, {width} * i), shifted({args[0]}, {row}), {width})"
            return looped("i", rows, [move])
        place = self._temporary("row")
        add = looped("j", width, [f"{place}[j] += {args[0]}[{width} * i + j]"])
        clear = looped("i", node.size, [f"{out}[i] = 0"])
        return clear + looped("i", rows, [f"{place} = shifted({out}, {row})", *add])

    def _product(self, node: Instruction, pointers: list[str]) -> list[str]:
        a, b = node.args
        turns = (".T" * (view.strides[-2] == 1 < view.strides[-1]) for view in node.args)
        remark = " @ ".join(map(str.__add__, pointers[1:], turns))
        if node.shape[:-2]:
            stacks = (strides[:-2] for strides in (strides_of(node.shape), a.strides, b.strides))
            pointers = [*map("shifted({}, {})".format, pointers, map(_index, stacks))]
        lines = [f"{self.kernel.product(a, b).format(', '.join(pointers))}  # {remark}"]
        for counter, length in reversed(list(zip(COUNTERS, node.shape[:-2], strict=False))):
            lines = looped(counter, length, lines)
        return lines

    def _loop(self, nodes: list[Instruction]) -> list[str]:
        """One loop nest for all the nodes of a stage."""
        before: list[str] = []  # ahead of the whole nest
        opening: list[str] = []  # just ahead of the innermost loop
        body: list[str] = []
        puts: list[str] = []  # last in the body, since they may overwrite what it reads
        closing: list[str] = []
        for node in nodes:
            args = [self._element(view, opening) for view in node.args]
            if node.kind == "map":
                body += self._map(node, args)
            elif node.kind == "guard":
                body.append(f"valid &= {'' if node.detail else '~'}{args[0]}")
            elif node.kind == "put":
                if "[" in args[0]:
                    body.append(f"{(value := self._temporary('new'))} = {_bare(args[0])}")
                    args = [value]
                puts.append(f"{self._indexed(written(node))} = {_bare(args[0])}")
            else:
                pieces = self._reduce(node, args[0])
                for lines, piece in zip((before, opening, body, closing), pieces, strict=True):
                    lines += piece
        lines = body + puts
        for depth, level in reversed(list(enumerate(self.levels))):
            lines = [*opening, *looped(COUNTERS[depth], level.length, lines), *closing]
            opening = closing = []
        return before + lines

    def _map(self, node: Instruction, args: list[str]) -> list[str]:
        given = node.args[-1].node.dtype
        numbers = {"zero": literal(0, given), "one": literal(1, given)}
        text = FORMULAS[node.op].format(*args, type=type_name(node.dtype), **numbers)
        if len(args) == 1 and FORMULAS[node.op].endswith("({0})"):
            text = text.replace(f"({args[0]})", f"({_bare(args[0])})")
        if node.dtype.kind != "f" and given == node.dtype and re.search(r" [-+*/%]|\(-", text):
            text = f"{type_name(node.dtype)}({_bare(text)})"  # Numba widens integers
        is_stored = node in self.kernel.kept
        is_small = len(text) <= _LONGEST_INLINED and node.name is None
        if not is_stored and self.kernel.uses[node] == 1 and is_small:
            self._at_hand[node] = text
            return []
        name = self._at_hand[node] = self._temporary(None if is_stored else node.name)
        store = [f"{self._indexed(written(node))} = {name}"] if is_stored else []
        return [f"{name} = {_bare(text)}", *store]

    def _reduce(self, node: Instruction, element: str) -> tuple[list[str], ...]:
        """The lines to go before the nest, before its innermost loop, in it, and after that."""
        start = literal(STARTS[node.op], node.dtype)
        formula = "plus({0}, {1})" if node.op == "add" else FORMULAS[node.op]

        def add(total: str, term: str, earlier: str = "") -> list[str]:
            return [f"{total} = {_bare(formula.format(earlier or total, term))}"]

        target = self._indexed(written(node))
        clear = looped("i", node.size, [f"{self._pointer(node.whole())}[i] = {start}"])
        *outer, innermost = self._strides(written(node))
        earlier = f"({target} != 0)" if node.dtype == bool else target
        if innermost:
            return clear, [], add(target, element, earlier), []
        total = self._temporary("total")
        if all(outer):
            return [], [f"{total} = {start}"], add(total, element), [f"{target} = {total}"]
        return clear, [f"{total} = {start}"], add(total, element), add(target, total, earlier)

    def _element(self, view: Strided, opening: list[str]) -> str:
        node = view.node
        if node.kind == "constant" and node.size == 1:
            return self.kernel.number(node)
        if node in self._at_hand:
            return self._at_hand[node]
        element = self._indexed(view)
        if self.levels and not self._strides(view)[-1]:
            # Read once ahead of the innermost loop. Inside, it would keep that from vectorising.
            opening.append(f"{(name := self._temporary(None))} = {element}")
            element = name
        return f"({element} != 0)" if node.dtype == np.bool_ else element

    def _strides(self, view: Strided) -> Shape:
        return tuple(stride_at(view, level.step) for level in self.levels)

    def _indexed(self, view: Strided) -> str:
        return f"{self._pointer(view)}[{_index(self._strides(view))}]"
