"""From the steps of a program to the lines of a derivation: one for each name, and its gradient."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy
from numpy.lib.array_utils import normalize_axis_tuple

from minigrad.derivation.algebra import Expr, Span, Term
from minigrad.derivation.identities import Identities
from minigrad.derivation.program import Ref, Step
from minigrad.engine import Value

_ARITHMETIC: dict[str, Callable[..., Expr]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "square": lambda x: x**2,
    "reciprocal": lambda x: 1 / x,
    **dict.fromkeys(("identity", "positive", "copy", "cast", "broadcast"), operator.pos),
}
_UNWRITTEN_OPTIONS = ("shape", "edges", "used", "writable")
_PRODUCTS = ("matmul", "outer", "einsum")
_LONGEST_MERGED = 16


class GradientLine(NamedTuple):
    """The gradient of `of` in three `forms`, which write out more and more earlier gradients.

    The first is the chain rule. The second writes out those that are handed to one input alone.
    """

    symbol: Expr
    of: Expr
    forms: list[Expr]


class Lines:
    """`values` has each forward step's expression. Simplifying stops after so many `seconds`."""

    def __init__(
        self, steps: Sequence[Step], start: int, seconds: float, distributions: Sequence[int] = ()
    ) -> None:
        self.algebra = algebra = Identities(seconds)
        self.constants: dict[Expr, Value] = {}
        self.gradients: dict[int, GradientLine] = {}  # by the number of the step
        self._lengths = {n for x in steps for n in (*x.shape, math.prod(x.shape)) if type(n) is int}
        self.values: list[Expr] = []
        for number, step in enumerate(steps[:start]):
            self.values.append(self._forward(step, number))
            if number in distributions:
                algebra.distributions.add(self.values[-1])
        algebra.is_backward = True
        tables = [list(self.values) for _ in range(3)]
        for number, step in enumerate(steps[start:], start):
            if step.op == "gradient":
                forms = self._gradient(step, number, tables)
            elif step.op == "constant":
                forms = [self._forward(step, number)] * 3
            else:
                forms = [self._applied(step, table) for table in tables]
            for table, e in zip(tables, forms, strict=True):
                table.append(e)

    def _forward(self, step: Step, number: int) -> Expr:
        algebra = self.algebra
        if step.op in ("argument", "constant"):
            key = step.name if step.op == "constant" and step.name[0] != "?" else number
            e = algebra.symbol(Term(step.op, self._exact(step.shape), options=(("key", key),)))
            if step.op == "constant":
                self.constants[e] = step.options["value"]
        else:
            e = self._applied(step, self.values)
            is_own = e in algebra.terms and e not in algebra.labels and algebra.terms[e].operands
            if e.is_Add or (step.name and not is_own):
                e = algebra.symbol(Term("=", algebra.shape(e), (e,)))
        if step.name:
            algebra.labels.setdefault(e, step.name)
        if step.is_mask:
            algebra.masks.add(e)
        return e

    def _applied(self, step: Step, values: list[Expr]) -> Expr:
        algebra, operands = self.algebra, self._exact(step.operands, values)
        if step.op == "power" and 2 * operands[1] == 1:
            step, operands = step._replace(op="sqrt"), operands[:1]
        if step.op in _ARITHMETIC:
            return _ARITHMETIC[step.op](*operands)
        if algebra.is_backward:
            operands = tuple(map(algebra.simplified, operands))
        op, shape = step.op, self._exact(step.shape)
        shapes = self._exact(step.shapes)
        options = {
            key: self._exact(x, values, as_typed=True)
            for key, x in step.options.items()
            if key not in _UNWRITTEN_OPTIONS
        }
        if ("keepdims" in options or "softmax" in op) and options["axis"] is not None:
            axes = sorted(normalize_axis_tuple(options["axis"], len(shapes[0]) or 1))
            options["axis"] = (
                None if len(axes) >= len(shapes[0]) else tuple(axes) if axes[1:] else axes[0]
            )
        term = Term("sum" if op == "mean" else op, shape, operands, shapes, tuple(options.items()))
        e = algebra.call(term)
        if step.is_mask and e.is_Symbol:
            algebra.masks.add(e)
        return e / term.length if op == "mean" else e

    def _exact(self, x: Any, values: Sequence[Expr] = (), as_typed: bool = False) -> Any:
        """An operand, a shape or an option in the algebra's terms."""
        if isinstance(x, tuple):
            return tuple(self._exact(item, values, as_typed) for item in x)
        if isinstance(x, slice):
            return Span(*self._exact((x.start, x.stop, x.step), values, as_typed))
        if isinstance(x, Ref):
            return values[x.number]
        if isinstance(x, sympy.Expr):
            return x.xreplace({f: self._exact(float(f)) for f in x.atoms(sympy.Float)})
        if as_typed:
            return x
        return self.algebra.number(x, self._lengths) if type(x) is float else sympy.Integer(int(x))

    def _gradient(self, step: Step, number: int, tables: list[list[Expr]]) -> list[Expr]:
        """Make its line, and give what stands for it in each form of later lines."""
        algebra, shape, (g, of) = self.algebra, self._exact(step.shape), step.operands
        symbol = algebra.symbol(Term("gradient", shape, options=(("key", number),)))
        forms = [algebra.simplified(self._exact(g, table)) for table in tables]
        algebra.labels[symbol] = ""
        self.gradients[number] = GradientLine(symbol, self.values[of.number], forms)
        if any(
            algebra.shape(e) != shape or algebra.is_plain(e) or algebra.is_branch(e) for e in forms
        ):
            return forms  # a name would hide that it is a mere 1 / m, or that it is masked

        def merged(e: Expr) -> Expr:  # nothing cancels through a product of matrices
            ops = {algebra.term(x).op for x in e.free_symbols - algebra.labels.keys()}
            return (
                e
                if ops.isdisjoint(_PRODUCTS) and algebra.operations(e) <= _LONGEST_MERGED
                else symbol
            )

        return [symbol, symbol if step.options.get("forks") else merged(forms[1]), merged(forms[2])]

    def shortest(self, results: Sequence[int]) -> dict[Expr, Expr]:
        """A form for each gradient, such that those of `results` take few operations in all."""
        lines, wanted = self.gradients.values(), [self.gradients[i].symbol for i in results]

        def cost(choice: dict[Expr, Expr]) -> float:
            return self.algebra.operations(*wanted, definitions=choice)

        def improved(choice: dict[Expr, Expr]) -> dict[Expr, Expr]:
            for line in reversed(lines):
                if len(forms := dict.fromkeys(line.forms)) > 1 and self.algebra.has_time():
                    choice = min((choice | {line.symbol: e} for e in forms), key=cost)
            return choice

        return min(
            (improved({line.symbol: line.forms[i] for line in lines}) for i in range(3)), key=cost
        )
