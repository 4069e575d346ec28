"""From the steps of a program to the lines of a derivation: one for each name, and its gradient."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy

from minigrad.derivation.algebra import Expr, Span, Term
from minigrad.derivation.identities import Identities, reduced_count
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
    "sqrt": sympy.sqrt,
    "reciprocal": lambda x: 1 / x,
    **dict.fromkeys(("identity", "positive", "copy", "cast", "broadcast"), operator.pos),
}
_UNWRITTEN_OPTIONS = ("shape", "edges", "used", "writable")
_PRODUCTS = ("matmul", "outer", "einsum")
_LONGEST_MERGED = 16


class Line(NamedTuple):
    """The gradient of `of`, by the chain rule, and with the gradients before it written out."""

    symbol: Expr
    of: Expr
    chained: Expr
    merged: Expr


class Lines:
    """`algebra.labels` names the forward values. `chosen` is the shorter form of each gradient."""

    def __init__(self, steps: Sequence[Step], start: int, distributions: Sequence[int] = ()) -> None:
        self.algebra = algebra = Identities()
        self.constants: dict[Expr, Value] = {}
        self.gradients: dict[int, Line] = {}  # by the number of the step
        self._lengths = {n for step in steps for n in step.shape if type(n) is int}
        self.values: list[Expr] = []
        for number, step in enumerate(steps[:start]):
            self.values.append(self._forward(step, number))
            if number in distributions:
                algebra.distributions.add(self.values[-1])
        algebra.is_backward = True
        chained, merged = list(self.values), list(self.values)
        for number, step in enumerate(steps[start:], start):
            if step.op == "gradient":
                both = self._gradient(step, number, chained, merged)
            elif step.op == "constant":
                both = (self._forward(step, number),) * 2
            else:
                both = self._applied(step, chained), self._applied(step, merged)
            chained.append(both[0])
            merged.append(both[1])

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
        if step.op in _ARITHMETIC:
            return _ARITHMETIC[step.op](*operands)
        if algebra.is_backward:
            operands = tuple(map(algebra.simplified, operands))
        op, shape = step.op, self._exact(step.shape)
        shapes = self._exact(step.shapes)
        options = tuple(
            (key, self._exact(x, values, as_typed=True))
            for key, x in step.options.items()
            if key not in _UNWRITTEN_OPTIONS
        )
        term = Term("sum" if op == "mean" else op, shape, operands, shapes, options)
        e = algebra.call(term)
        if step.is_mask and e.is_Symbol:
            algebra.masks.add(e)
        return e / reduced_count(term) if op == "mean" else e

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

    def _gradient(
        self, step: Step, number: int, chained: list[Expr], merged: list[Expr]
    ) -> tuple[Expr, Expr]:
        """Make its line, and give what stands for it in the two forms of later lines."""
        algebra, shape = self.algebra, self._exact(step.shape)
        symbol = algebra.symbol(Term("gradient", shape, options=(("key", number),)))
        g, of = step.operands
        short, long = (algebra.simplified(self._exact(g, table)) for table in (chained, merged))
        algebra.labels[symbol] = ""
        self.gradients[number] = Line(symbol, self.values[of.number], short, long)
        if any(algebra.shape(e) != shape or algebra.is_branch(e) for e in (short, long)):
            return short, long  # a name would hide that it is a mere 1 / m, or that it is masked
        # Nothing cancels through a product of matrices.
        has_product = any(algebra.term(x).op in _PRODUCTS for x in long.free_symbols - algebra.labels.keys())
        return symbol, symbol if has_product or algebra.cost(long) > _LONGEST_MERGED else long

    def shortest(self, results: Sequence[int]) -> dict[Expr, Expr]:
        """A form for each gradient, such that those of `results` take few operations in all."""
        lines, wanted = self.gradients.values(), [self.gradients[i].symbol for i in results]

        def cost(choice: dict[Expr, Expr]) -> float:
            return self.algebra.cost(*wanted, definitions=choice)

        def improved(choice: dict[Expr, Expr]) -> dict[Expr, Expr]:
            for line in reversed(lines):
                if line.chained != line.merged:
                    forms = line.chained, line.merged
                    choice = min((choice | {line.symbol: e} for e in forms), key=cost)
            return choice

        starts = [{line.symbol: line[i] for line in lines} for i in (2, 3)]
        return min((improved(improved(start)) for start in starts), key=cost)
