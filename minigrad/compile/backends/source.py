"""Writing a program out as Python for Numba: plain loops over flat arrays of constant size."""

from __future__ import annotations

import keyword
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad.compile.backends.blocks import Block, Pointer, indented, looped
from minigrad.compile.backends.schedule import fuse
from minigrad.compile.backends.storage import Storage, address_table
from minigrad.compile.backends.templates import COUNTERS, NATIVE_NAMES, is_structural, literal
from minigrad.compile.products import is_large
from minigrad.compile.program import Instruction, Program, Strided

_OWN_WORDS = "addresses start valid range repeat c t"
_RESERVED = {*keyword.kwlist, *NATIVE_NAMES, *COUNTERS, *_OWN_WORDS.split()}
_LINES_IN_A_PART = 90
_LONGEST_PERIOD = 128
_SHORTEST_SAVING = 5  # stages; fewer read better written out


class Listing:
    """The `source` of a kernel that runs a program and says whether its guards held.

    It finds all its arrays through `addresses`, so the same source serves every process.
    """

    def __init__(self, program: Program) -> None:
        nodes = program.nodes
        self.storage, stages = Storage(nodes), fuse(nodes)
        stage_of = {node: i for i, stage in enumerate(stages) for node in stage.nodes}
        reads = [(view.node, node) for node in nodes for view in node.args]
        self.uses = Counter(read for read, _ in reads)
        self.kept = {read for read, node in reads if stage_of.get(read) != stage_of[node]}
        self.kept.update(filter(self.storage.has_home, nodes))
        self.titles = program.titles
        self.numbers: dict[str, Any] = {}
        self._table: list[Any] = []
        self._names: dict[Any, str] = {}
        self._taken, self._suffixes = {*_RESERVED, program.name}, Counter[str]()
        self._products: list[str] = []
        self._declarations: dict[str, str] = {}

        blocks = [block for stage in stages if (block := Block(stage, self)).lines]
        self.storage.plan([x.node for x in block.arrays] for block in blocks)
        self.links: dict[str, int] = {}  # each later part, and the entry for its address
        functions, name = [], program.name
        body: list[str] = []
        for rounds in _repeats(blocks):
            if (
                len(body) > _LINES_IN_A_PART
            ):  # Numba's time grows as the square of a function's length
                following = self._fresh(program.name)
                self.links[following] = len(self._table)
                rest = f"call({self.address(0)}, {self.address(0)}, start)"
                functions += self._function(name, body, f"finish(valid) & {rest}")
                body, name = [], following
            body += self._filled(rounds)
        functions += self._function(name, body, "finish(valid)")
        self.source = "\n".join([*self._products, *functions]) + "\n"
        self.addresses = address_table(*self._table)

    def _function(self, name: str, body: list[str], result: str) -> list[str]:
        words = set(re.findall(r"\w+", " ".join(body)))
        declared = [line for name, line in self._declarations.items() if name in words]
        body = [*declared, "", "valid = True", *body, f"return {result}"]
        return ["", "@kernel", f"def {name}(addresses, start):", *indented(body)]

    def _fresh(self, wish: str) -> str:
        """An unused variable name. Only letters and digits of a user's own name get in."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wish).strip("_")[-60:]
        name = stem = stem if stem[:1].isalpha() else f"layer_{stem}"
        while name in self._taken:
            self._suffixes[stem] += 1
            name = f"{stem}{self._suffixes[stem]}"
        self._taken.add(name)
        return name

    def address(self, pointer: Any) -> str:
        """An entry of the table."""
        self._table.append(pointer)
        return f"addresses[{len(self._table) - 1}]"

    def number(self, node: Instruction) -> str:
        """Most numbers are read when the kernel runs, so that others need no new machine code."""
        if is_structural(number := node.detail.item()):
            return literal(number, node.dtype)
        if node not in self._names:
            name = self._names[node] = self._fresh("c")
            self.numbers[name] = number
            where = self.address(node.detail.ctypes.data)
            self._declarations[name] = f"{name} = array({where}, {node.dtype})[0]"
        return self._names[node]

    def product(self, a: Strided, b: Strided) -> str:
        """A call of the function for these sizes and strides."""
        sizes = (*a.shape[-2:], b.shape[-1])
        kind = "blas_product" if is_large(*sizes) else "small_product"
        made = f"{kind}({sizes}, {a.strides[-2:]}, {b.strides[-2:]})"
        if (key := (made, a.node.dtype)) not in self._names:
            self._products.append(f"{(name := self._fresh('product'))} = {made}")
            extra = f", {self.address(_gemm(a.node.dtype))}" if is_large(*sizes) else ""
            self._names[key] = f"{name}({{}}{extra})"
        return self._names[key]

    def _filled(self, rounds: list[list[Block]]) -> list[str]:
        """The lines of some blocks, in a loop if there are several rounds of them."""
        lines: list[str] = []
        known = self._names if len(rounds) == 1 else {}
        for alike in zip(*rounds, strict=True):
            pointers = []
            for key in zip(*(block.arrays for block in alike), strict=True):
                if key not in known:
                    node, _, title = key[0]
                    known[key] = self._fresh(title or self.storage.locate(node)[0].name or "temp")
                    declaration = f"{known[key]} = {self._pointer(key)}"
                    if rounds[1:]:
                        lines.append(declaration)
                    else:
                        self._declarations[known[key]] = declaration
                pointers.append(known[key])
            names = {"‹": pointers, "«": [*map(self._fresh, alike[0].wishes)]}
            lines += [_fill(line, names) for line in alike[0].lines]
        return looped("repeat", len(rounds), lines) if rounds[1:] else lines

    def _pointer(self, places: tuple[Pointer, ...]) -> str:
        where, *_ = [
            self.address(self.storage.array(node).ctypes.data + offset * node.dtype.itemsize)
            for node, offset, _ in places
        ]
        where = where.replace("]", " + repeat]") if places[1:] else where
        return f"array({where}{_kind(places[0][0])})"


def _kind(node: Instruction) -> str:
    """The end of an array's declaration: how it slides, and its type."""
    slides = node.kind == "input" and node.detail.rows
    shift = f" + {node.detail.array.strides[0]} * start" if slides else ""
    return f"{shift}, {'uint8' if node.dtype == np.bool_ else node.dtype}"


def _fill(line: str, names: dict[str, list[str]]) -> str:
    return re.sub(r"([‹«])(\d+)[›»]", lambda gap: names[gap[1]][int(gap[2])], line)


def _repeats(blocks: list[Block]) -> Iterator[list[list[Block]]]:
    """Split the blocks into runs. Each is one block, or several rounds of the same blocks."""
    kinds: dict[Any, int] = {}
    texts = ((*block.lines, *(_kind(x.node) for x in block.arrays)) for block in blocks)
    marks, start = [kinds.setdefault(text, len(kinds)) for text in texts], 0
    while start < len(blocks):
        best = 1, 1
        for period in range(1, min(_LONGEST_PERIOD, (len(blocks) - start) // 2) + 1):
            end = start + period
            while end < len(blocks) and marks[end] == marks[end - period]:
                end += 1
            rounds = (end - start) // period
            if (rounds - 1) * period > max((best[0] - 1) * best[1], _SHORTEST_SAVING - 1):
                best = rounds, period
        rounds, period = best
        yield [blocks[start + i * period :][:period] for i in range(rounds)]
        start += rounds * period


def _gemm(dtype: np.dtype[Any]) -> int:
    from numba.extending import get_cython_function_address

    name = "sgemm" if dtype == np.float32 else "dgemm"
    return int(get_cython_function_address("scipy.linalg.cython_blas", name))
