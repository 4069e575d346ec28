"""Array expressions in SymPy. It does the elementwise arithmetic; any other call is one symbol."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import sympy

Expr: TypeAlias = Any
Shape: TypeAlias = tuple[Any, ...]
ONE, ZERO = sympy.S.One, sympy.S.Zero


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
        return self.symbol(term._replace(shape=self.shape(*term.operands)) if is_elementwise else term)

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
        """A fraction if it reads as one. Another number is a symbol, so it stays as it was typed."""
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
        lead = e.as_coeff_Add()[0] or max(e.args, key=lambda x: sorted(map(str, x.free_symbols))[::-1])
        if term not in self.symbols and (minus in self.symbols or lead.as_coeff_Mul()[0] < 0):
            return -content * self.symbol(minus)
        return content * self.symbol(term)

    def unfolded(self, e: Expr, names: int = 0) -> Expr:
        """`e` with its brackets opened, and with so many levels of names written out."""
        return e.xreplace(
            {
                x: self.unfolded(self.terms[x].operands[0], names - (x in self.labels))
                for x in e.free_symbols
                if self.term(x).op == "=" and (names or x not in self.labels)
            }
        )

    def parts(self, exprs: Iterable[Expr], definitions: Mapping[Expr, Expr] = {}) -> dict[Expr, None]:
        """Every subexpression, once. It looks into a name only if that is among `definitions`."""
        found: dict[Expr, None] = {}
        waiting = list(exprs)
        while waiting:
            if (e := waiting.pop()) not in found:
                found[e] = None
                if e in definitions:
                    waiting.append(definitions[e])
                elif e not in self.labels:
                    waiting += [*e.args, *self.term(e).operands]
        return found

    def cost(self, *exprs: Expr, definitions: Mapping[Expr, Expr] = {}) -> float:
        """How many operations `exprs` take. Those on single numbers count for little."""
        return sum(map(self._own_cost, self.parts(exprs, definitions)))

    def _own_cost(self, e: Expr) -> float:
        count: float = len(e.args) - 1
        if e.is_Add:  # a − b is one operation, and 1 / a + b two
            count -= 0.5 * min(count, sum(x.is_Mul and x.args[0] == -1 and all(map(self.shape, x.args[1:])) for x in e.args))
            count += sum(x.is_Pow and x.exp == -1 for x in e.args)
        elif e.is_Mul and self.shape(e):  # its numbers are multiplied together first
            numbers = [x for x in e.args if not self.shape(x)]
            count -= len(numbers) - (0.5 if numbers == [-1] else bool(numbers))
        elif e.is_Pow:
            count = e.exp != -1
        elif not e.args:
            return e not in self.labels and self.term(e).op not in ("", "=", "number", "reshape")
        # Of two forms that take equally many, the shorter wins.
        return count * (1 if self.shape(e) else 0.25) + len(e.args) / 1000
