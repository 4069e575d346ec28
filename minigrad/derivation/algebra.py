"""Array expressions in SymPy. It does the elementwise arithmetic; any other call is one symbol."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import sympy

Expr: TypeAlias = Any
Shape: TypeAlias = tuple[Any, ...]
ONE = sympy.S.One


class Span(NamedTuple):
    """A slice that can be hashed."""

    start: Any
    stop: Any
    step: Any


class Term(NamedTuple):
    """What a symbol stands for. The operation "=" only puts brackets round its operand.

    Broadcasting is left implicit, so an operand may be smaller than its entry in `shapes`.
    Operations that act on each element alone have no `shapes`.
    """

    op: str
    shape: Shape
    operands: tuple[Expr, ...] = ()
    shapes: tuple[Shape, ...] = ()
    options: tuple[tuple[str, Any], ...] = ()

    def option(self, key: str) -> Any:
        """The value of one option, or None."""
        return dict(self.options).get(key)

    @property
    def axes(self) -> list[int]:
        """The axes that a reduction runs along, counted from the end."""
        axis, n = self.option("axis"), len(self.shapes[0])
        return [i - n for i in (range(n) if axis is None else np.ravel(axis).tolist())]

    @property
    def length(self) -> Expr:
        """How many elements go into each of a reduction's results."""
        return sympy.Mul(*(self.shapes[0][i] for i in self.axes))

    def reduced(self, keepdims: bool) -> Shape:
        """The shape of a reduction's result."""
        axes = enumerate(self.shapes[0], -len(self.shapes[0]))
        return tuple(
            ONE if i in self.axes else n for i, n in axes if keepdims or i not in self.axes
        )


class Algebra:
    """The symbols of one derivation. Equal terms share a symbol, so forward values are reused."""

    def __init__(self) -> None:
        self.terms: dict[Expr, Term] = {}
        self.symbols: dict[Term, Expr] = {}
        self.labels: dict[Expr, str] = {}  # for those that are written by name
        self.masks: set[Expr] = set()  # the arrays of booleans

    def symbol(self, term: Term) -> Expr:
        """The symbol for `term`. Later ones sort later."""
        if term not in self.symbols:
            self.symbols[term] = sympy.Symbol(f"x{len(self.terms):05}")
            self.terms[self.symbols[term]] = term
        return self.symbols[term]

    def call(self, term: Term) -> Expr:
        """The expression for `term`. An elementwise one takes the shape of its operands."""
        is_elementwise = term.operands and not term.shapes
        return self.symbol(
            term._replace(shape=self.shape(*term.operands)) if is_elementwise else term
        )

    def term(self, e: Expr) -> Term:
        """What `e` stands for. Arithmetic and sizes have no operation."""
        return self.terms.get(e) or Term("", ())

    def shape(self, *exprs: Expr) -> Shape:
        """The shape to which `exprs` broadcast."""
        shapes = [self.term(x).shape for e in exprs for x in e.free_symbols]
        return tuple(
            next((s[-i] for s in shapes if len(s) >= i and s[-i] != 1), ONE)
            for i in range(max(map(len, shapes), default=0), 0, -1)
        )

    def number(self, x: float, lengths: Iterable[int] = ()) -> Expr:
        """A fraction if it reads as one. Another number is a symbol, and stays as it was typed."""
        if math.isfinite(x):
            near = Fraction(x).limit_denominator(max([1000, *lengths]))
            is_plain = near.denominator in (1, 2, 4, *lengths) or len(f"{x:.12g}") > 12
            if is_plain and math.isclose(near, x, rel_tol=1e-13) and abs(x) < 1e6:
                return sympy.Rational(near.numerator, near.denominator)
        typed = self.symbol(Term("number", (), options=(("value", float(f"{abs(x):.16g}")),)))
        return -typed if x < 0 else typed

    def bracketed(self, e: Expr) -> Expr:
        """One symbol for a sum, or for its negative, so that SymPy does not multiply it out."""
        if not e.is_Add:
            return e
        content, e = e.primitive()
        term, minus = (Term("=", self.shape(e), (x,)) for x in (e, -e))
        # 1 − p and p − y: the number leads, or else what was computed last.
        lead = e.as_coeff_Add()[0] or max(
            e.args, key=lambda x: sorted(map(str, x.free_symbols))[::-1]
        )
        if term not in self.symbols and (minus in self.symbols or is_negative(lead)):
            return -content * self.symbol(minus)
        return content * self.symbol(term)

    def opened(self, e: Expr) -> Expr:
        """What is in the brackets that `e` stands for, or else `e`."""
        term = self.term(e)
        return term.operands[0] if term.op == "=" and e not in self.labels else e

    def unfolded(self, e: Expr, names: int = 0) -> Expr:
        """`e` with its brackets opened, and with so many levels of names written out."""
        return e.xreplace(
            {
                x: self.unfolded(self.terms[x].operands[0], names - (x in self.labels))
                for x in e.free_symbols
                if self.term(x).op == "=" and (names or x not in self.labels)
            }
        )

    def parts(self, *exprs: Expr, definitions: Mapping[Expr, Expr] = {}) -> list[Expr]:
        """Every subexpression, once. It looks into a name only if that is among `definitions`."""
        found: dict[Expr, None] = {}
        waiting = list(exprs)
        while waiting:
            if (e := waiting.pop()) not in found:
                found[e] = None
                waiting += [definitions[e]] if e in definitions else self._inside(e)
        return list(found)

    def _inside(self, e: Expr) -> list[Expr]:
        if e.is_Add:  # a − b is one operation
            return [-x if is_negative(x) else x for x in e.args]
        return [] if e in self.labels else [*e.args, *self.term(e).operands]

    def operations(self, *exprs: Expr, definitions: Mapping[Expr, Expr] = {}) -> float:
        """How many operations `exprs` take."""
        return sum(map(self._own_cost, self.parts(*exprs, definitions=definitions)))

    def cost(self, e: Expr) -> tuple[float, int]:
        """What a simpler form has fewer of: operations, and then mentions of arrays."""
        return self.operations(e), self._mentions(e)

    def _own_cost(self, e: Expr) -> float:
        if e.is_Add:
            reciprocals = sum(x.is_Pow and x.exp == -1 for x in self._inside(e))
            fractions = sum(not self.is_plain(sympy.denom(x)) for x in e.args)  # one reads better
            return len(e.args) - 1 + reciprocals + fractions / 8 + all(map(is_negative, e.args)) / 2
        if e.is_Mul:  # its sign and its plain numbers, as in 2λ / m, come to one factor at most
            factors = [x for x in e.args if not self.is_plain(x)]
            number = sympy.Mul(*(x for x in e.args if x not in factors))
            for x in set(factors) - self.labels.keys():  # a mean divides, and y − p changes sign
                if self.term(x).op == "sum" and abs(number * self.terms[x].length) == 1:
                    number *= self.terms[x].length
                number = abs(number) if number == -1 and is_difference(self.opened(x)) else number
            return max(len(factors) - 1 + {1: 0, -1: 0.5}.get(number, 1), 0)
        if e.is_Pow:
            return 0 if e.exp == -1 or self.is_plain(e) else 1 + (e.exp == 3)
        return e not in self.labels and self.term(e).op not in ("", "=", "number", "reshape")

    def _mentions(self, e: Expr) -> int:
        return (
            sum(map(self._mentions, inside))
            if (inside := self._inside(e))
            else not self.is_plain(e)
        )

    def is_plain(self, e: Expr) -> bool:
        """Whether it is made of numbers, sizes and arguments such as λ alone."""
        terms = map(self.term, e.free_symbols)
        return not any(x.shape or x.operands or x.op == "gradient" for x in terms)


def is_negative(e: Expr) -> bool:
    """Whether it is written with a minus sign before it."""
    return bool(e.as_coeff_Mul()[0].is_negative)


def is_difference(e: Expr) -> bool:
    """Whether it is a sum that can take in a minus sign: −(y − p) is p − y."""
    return e.is_Add and any(map(is_negative, e.args))
