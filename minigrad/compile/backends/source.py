"""Writing a program out as Python for Numba: plain loops over flat arrays of constant size."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from minigrad.compile.backends import schedule
from minigrad.compile.backends.schedule import Level
from minigrad.compile.backends.storage import Storage
from minigrad.compile.backends.templates import (
    COUNTERS,
    FORMULAS,
    STARTS,
    is_structural,
    literal,
    type_name,
)
from minigrad.compile.lowering import is_large
from minigrad.compile.program import Node, Program, Shape, View

_LONGEST_INLINED = 48


class Listing(NamedTuple):
    """A kernel's source, and the private memory that it expects."""

    name: str
    source: str
    storage: Storage


def write(program: Program) -> Listing:
    """The source of a function that runs `program`, and says whether its guards held."""
    name, writer = program.name, _Writer(*program.finished())
    body = ["valid = True"]
    for stage in writer.stages:
        alone = schedule.domain(stage[0]) is None
        body += writer.statement(stage[0]) if alone else writer.loop(stage)
    body = [*writer.storage.declarations, "", *body, "return finish(valid)"]
    lines = [*writer.products, "", "@kernel", f"def {name}(shared, own, start):", *_indented(body)]
    return Listing(name, "\n".join(lines) + "\n", writer.storage)


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}".rstrip() for line in lines]


def _for(variable: str, length: int, body: list[str]) -> list[str]:
    return [f"for {variable} in range({length}):", *_indented(body)]


def _bare(text: str) -> str:
    """An expression without its outer brackets."""
    return text[1:-1] if text.startswith("(") else text


class _Writer:
    def __init__(self, nodes: list[Node], homes: dict[Node, Node]) -> None:
        self.storage = Storage(homes)
        self.products: list[str] = []
        self.stages = schedule.fuse(nodes)
        stage_of = {node: i for i, stage in enumerate(self.stages) for node in stage}
        self.uses = Counter(view.node for node in nodes for view in node.args)
        self.kept = {  # the nodes that a later stage reads
            view.node
            for node in nodes
            for view in node.args
            if stage_of.get(view.node) != stage_of[node]
        } | homes.keys()
        self.scalars: dict[Node, str] = {}  # results of one element, which stay in variables
        self.at_hand: dict[Node, str] = {}  # the present element of each node in this loop
        self.levels: list[Level] = []

    def statement(self, node: Node) -> list[str]:
        """A node that shares no loop."""
        out, storage = self.storage.array(node), self.storage
        if node.kind == "random":
            calls = node.detail.ctypes
            draw = f"draw({storage.address(calls.next_double)}, {storage.address(calls.state)})"
            return _for("i", node.size, [f"{out}[i] = {draw}"])
        if node.kind == "take":
            table, order = storage.array(node.args[0].node), storage.array(node.detail)
            width = node.size // node.shape[0]
            return _for("i", node.shape[0], [f"copy_row({out}, i, {table}, {order}[i], {width})"])
        a, b = node.args
        sizes = (*a.shape, b.shape[1])
        kind, extra = "small_product", ""
        if is_large(*sizes):
            kind, extra = "blas_product", f", {storage.address(_gemm(node.dtype))}"
        product = storage.fresh("product")
        self.products.append(f"{product} = {kind}({sizes}, {a.strides}, {b.strides})")
        left, right = (self._pointer(view) for view in (a, b))
        seen = (storage.array(v.node) + ".T" * (v.strides[0] == 1 < v.strides[1]) for v in (a, b))
        return [f"{product}({out}, {left}, {right}{extra})  # {' @ '.join(seen)}"]

    def _pointer(self, view: View) -> str:
        name = self.storage.array(view.node)
        return (
            f"array({name}, {view.offset * view.node.dtype.itemsize}, {view.node.dtype})"
            if view.offset
            else name
        )

    def loop(self, stage: list[Node]) -> list[str]:
        """One loop nest for all the nodes of a stage."""
        self.levels, self.at_hand = schedule.nest(stage), {}
        before: list[str] = []  # ahead of the whole nest
        opening: list[str] = []  # just ahead of the innermost loop
        body: list[str] = []
        puts: list[str] = []  # last in the body, since they may overwrite what it reads
        closing: list[str] = []
        for node in stage:
            args = [self._element(view, opening) for view in node.args]
            if node.kind == "map":
                body += self._map(node, args)
            elif node.kind == "guard":
                body.append(f"valid &= {'' if node.detail else '~'}{args[0]}")
            elif node.kind == "put":
                if "[" in args[0]:
                    body.append(f"{(value := self.storage.fresh('new'))} = {_bare(args[0])}")
                    args = [value]
                puts.append(f"{self._target(node)} = {_bare(args[0])}")
            else:
                pieces = self._reduce(node, args[0])
                for lines, piece in zip((before, opening, body, closing), pieces, strict=True):
                    lines += piece
        lines = body + puts
        for depth, level in reversed(list(enumerate(self.levels))):
            lines = [*opening, *_for(COUNTERS[depth], level.length, lines), *closing]
            opening = closing = []
        return before + lines

    def _map(self, node: Node, args: list[str]) -> list[str]:
        given = node.args[-1].node.dtype
        numbers = {"zero": literal(0, given), "one": literal(1, given)}
        text = FORMULAS[node.op].format(*args, type=type_name(node.dtype), **numbers)
        if len(args) == 1 and FORMULAS[node.op].endswith("({0})"):
            text = text.replace(f"({args[0]})", f"({_bare(args[0])})")
        if node.dtype.kind != "f" and node.op in ("add", "subtract", "multiply", "negative"):
            text = f"{type_name(node.dtype)}{text}"  # Numba widens integers, and NumPy does not
        is_small = len(text) <= _LONGEST_INLINED and node.name is None
        if node not in self.kept and self.uses[node] == 1 and is_small:
            self.at_hand[node] = text
            return []
        is_stored = node in self.kept and not self._is_scalar(node)
        name = self.storage.fresh("t" if is_stored else node.name or "t")
        (self.at_hand if self.levels else self.scalars)[node] = name
        return [
            f"{name} = {_bare(text)}",
            *([f"{self._target(node)} = {name}"] if is_stored else []),
        ]

    def _reduce(self, node: Node, element: str) -> tuple[list[str], ...]:
        """The lines to go before the nest, before its innermost loop, in it, and after that."""
        start = literal(STARTS[node.op], node.dtype)
        formula = "plus({0}, {1})" if node.op == "add" else FORMULAS[node.op]

        def add(total: str, term: str, earlier: str = "") -> list[str]:
            return [f"{total} = {_bare(formula.format(earlier or total, term))}"]

        if self._is_scalar(node):
            total = self.scalars[node] = self.storage.fresh(node.name or "total")
            return [f"{total} = {start}"], [], add(total, element), []
        target = self._target(node)
        clear = _for("i", node.size, [f"{self.storage.array(node)}[i] = {start}"])
        strides = schedule.squeezed(node.detail, node.args[0].shape)
        *outer, innermost = (strides[level.axis] for level in self.levels)
        earlier = f"({target} != 0)" if node.dtype == bool else target
        if innermost:
            return clear, [], add(target, element, earlier), []
        total = self.storage.fresh("total")
        if all(outer):
            return [], [f"{total} = {start}"], add(total, element), [f"{target} = {total}"]
        return clear, [f"{total} = {start}"], add(total, element), add(target, total, earlier)

    def _is_scalar(self, node: Node) -> bool:
        return node.size == 1 and node not in self.storage.homes

    def _element(self, view: View, opening: list[str]) -> str:
        node = view.node
        if node.kind == "constant" and node.size == 1:
            number = node.detail.item()
            return (
                literal(number, node.dtype) if is_structural(number) else self.storage.number(node)
            )
        known = self.at_hand.get(node) or self.scalars.get(node)
        if known:
            return known
        element = self._indexed(node, view.shape, view.strides, view.offset)
        steps = schedule.squeezed(view.strides, view.shape)
        if self.levels and not steps[self.levels[-1].axis]:
            # Read once ahead of the innermost loop. Inside, it would keep that from vectorising.
            opening.append(f"{(name := self.storage.fresh('t'))} = {element}")
            element = name
        return f"({element} != 0)" if node.dtype == bool else element

    def _target(self, node: Node) -> str:
        return self._indexed(node, schedule.shape_looped(node), *schedule.written_strides(node))

    def _indexed(self, node: Node, shape: Shape, strides: Shape, offset: int) -> str:
        steps = schedule.squeezed(strides, shape)
        terms = [
            f"{steps[level.axis]} * {COUNTERS[depth]}"
            for depth, level in enumerate(self.levels)
            if steps[level.axis]
        ]
        index = " + ".join([*terms, str(offset)] if offset or not terms else terms)
        return "{}[{}]".format(self.storage.array(node), re.sub(r"(?<![\d-])1 \* ", "", index))


def _gemm(dtype: np.dtype[Any]) -> int:
    from numba.extending import get_cython_function_address

    name = "sgemm" if dtype == np.float32 else "dgemm"
    return int(get_cython_function_address("scipy.linalg.cython_blas", name))
