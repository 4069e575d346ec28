"""Try several ways to write an expression, and keep the one with the fewest operations."""

import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import sympy

from minigrad.derivation.algebra import ONE, Algebra, Expr, Term

# Factoring takes exponential time in general. Past these limits an expression stays as it is.
_MOST_TERMS, _MOST_SYMBOLS, _HIGHEST_POWER, _MOST_CASES = 40, 12, 8, 4
_COMPARISONS = {"greater": 1, "greater_equal": 1, "less": -1, "less_equal": -1}


class Simplifier(Algebra):
    """`under` says, for a mask, which values equal which where it is 1."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.under: dict[Expr, dict[Expr, Expr]] = {}
        self._deadline = time.thread_time() + seconds  # so that a busy machine finds the same
        self._known: dict[Expr, Expr] = {}

    def has_time(self) -> bool:
        """Whether to go on looking for shorter forms."""
        return time.thread_time() < self._deadline

    def simplified(self, e: Expr) -> Expr:
        """The shortest form that was found for `e`."""
        if e not in self._known and self.has_time():
            self._known[e] = e  # to end any recursion
            best = self._by_cases(e)
            best = min(self._forms(e), key=self.cost) if best is None else best
            self._known[e] = min([best, *self._by_sign(best)], key=self.cost)
        return self._known.get(e, e)

    def _forms(self, e: Expr) -> Iterator[Expr]:
        if e.is_Add:
            e = sympy.Add(*map(self.simplified, e.args))
            yield e
        opened = self.unfolded(e)
        equal = {x: self._complement(x) for x in sorted(opened.free_symbols, key=str)}
        for factor in sympy.Mul.make_args(self._gathered(opened)):
            equal |= self.under.get(factor, {})
        for form in dict.fromkeys((e, opened, opened.xreplace(equal), self.unfolded(e, 1))):
            yield self._gathered(form)
            is_small = _terms(form) <= _MOST_TERMS and len(form.free_symbols) <= _MOST_SYMBOLS
            if is_small and form.has(sympy.Add):
                yield self._gathered(_multiplied_out(form))
                yield self._gathered(sympy.factor(form))

    def _complement(self, x: Expr) -> Expr:
        """σ(−z) is 1 − σ(z)."""
        term = self.term(x)
        if term.op != "sigmoid" or not term.operands[0].could_extract_minus_sign():
            return x
        return 1 - self.call(term._replace(operands=(-term.operands[0],)))

    def _gathered(self, e: Expr) -> Expr:
        """`e` with common factors taken out of its sums, and with names for what has one."""
        e = self._numbers_folded(e)
        if e.is_Pow:
            e = self.bracketed(self._gathered(e.base)) ** e.exp
        elif e.is_Mul:
            e = sympy.Mul(*(self.bracketed(self._gathered(x)) for x in e.args))
        elif e.is_Add:
            e = self._numbers_folded(sympy.Add(*map(self._gathered, e.args)))
            return min(e, self.bracketed(e), self._with_common_factor(e), key=self.cost)
        for name in self.labels if e.args else ():
            known = self.terms[name].operands[0] if self.terms[name].op == "=" else ONE
            arrays = {x for x in known.free_symbols if not self.is_plain(x)}
            if (known.is_Mul or known.is_Pow) and arrays and arrays <= e.free_symbols:
                e = min(e, self._numbers_folded(e / known * name), key=self.cost)
        return e

    def _numbers_folded(self, e: Expr) -> Expr:
        """0.9·x + 0.1·x is x. SymPy sees such numbers as symbols."""
        terms = {x: self.term(x) for x in e.free_symbols}
        typed = {x: term.option("value") for x, term in terms.items() if term.op == "number"}
        totals: dict[Expr, Any] = defaultdict(float)
        for x in sympy.Add.make_args(e) if typed else ():
            number, rest = x.as_independent(
                *terms.keys() - typed.keys(), sympy.Dummy(), as_Add=False
            )
            totals[rest] += float(number.xreplace(typed))
        return sympy.Add(*(self.number(n) * x for x, n in totals.items())) if typed else e

    def _with_common_factor(self, e: Expr) -> Expr:
        """Take out of a sum the factor that most terms have, as in Horner's scheme."""
        powers = {
            x: {
                (base, bool(p.is_negative)): p
                for base, p in x.as_coeff_Mul()[1].as_powers_dict().items()
                if base != 1
            }
            for x in sympy.Add.make_args(e)
        }
        counts = Counter(key for found in powers.values() for key in found)
        key = max(sorted(counts, key=str), key=counts.__getitem__, default=None)
        if key is None or counts[key] < 2:
            return e
        some = [x for x in e.args if key in powers[x]]
        common = key[0] ** min(
            (powers[x][key] for x in some),
            key=lambda p: p.as_coeff_Add()[0] * (-1 if key[1] else 1),
        )
        inside = self._gathered(
            sympy.Add(*(sympy.powsimp(x / common) if common.is_Pow else x / common for x in some))
        )
        return common * self.bracketed(inside) + self._gathered(e - sympy.Add(*some))

    def is_branch(self, x: Expr) -> bool:
        """Whether it is the gradient of one branch of a `where`, or a multiple of that."""
        terms = (self.term(y) for y in sympy.Mul.make_args(x) if y not in self.labels)
        return any(term.op == "where" and 0 in term.operands for term in terms)

    def _by_cases(self, e: Expr) -> Expr | None:
        """One `where` round it all, so that the branch not taken cannot give 0 × ∞."""
        opened = self.unfolded(e)
        cases = sorted(filter(self.is_branch, opened.free_symbols), key=str)
        if not 0 < len(cases) <= _MOST_CASES or e in cases:
            return None
        test = self.terms[cases[0]].operands[0]
        a, b = (self.simplified(self._given(opened, test, branch)) for branch in (1, 2))
        return self.call(Term("where", (), (test, a, b)))

    def _given(self, e: Expr, test: Expr, branch: int) -> Expr:
        """`e`, where every `where` on this test takes this branch."""
        terms = {x: self.term(x) for x in e.free_symbols - self.labels.keys()}
        alike = (x for x, term in terms.items() if term.op == "where" and term.operands[0] == test)
        return e.xreplace({x: self._given(terms[x].operands[branch], test, branch) for x in alike})

    def _by_sign(self, e: Expr) -> Iterator[Expr]:
        """A stable formula in |z| comes to the same on both sides of 0, and then has no kink."""
        for x in self.parts(e):
            if self.term(x).op == "sign" and x not in self.labels:
                [z] = self.terms[x].operands
                above, below = (self.simplified(self._signed(e, z, sign)) for sign in (ONE, -ONE))
                if self.simplified(above - below) == 0:
                    yield above

    def _signed(self, e: Expr, z: Expr, sign: Expr) -> Expr:
        """`e`, where `z` has this sign."""
        found = {}
        for x in sorted(e.free_symbols - z.free_symbols, key=str):
            op, _, operands, shapes, _ = term = self.term(x)
            if operands == (z,) and op in ("sign", "absolute"):
                found[x] = sign * z if op == "absolute" else sign
            elif operands in ((z, 0), (0, z)) and op in _COMPARISONS:
                found[x] = (1 + sign * _COMPARISONS[op] * (1 if operands[0] == z else -1)) / 2
            elif operands and not shapes:
                new = tuple(self._signed(y, z, sign) for y in operands)
                if new != operands:
                    found[x] = new[0] if op == "=" else self.call(term._replace(operands=new))
        return e.xreplace(found)


def _multiplied_out(e: Expr) -> Expr:
    """A sum of products. Unlike SymPy's `expand`, it leaves denominators and powers alone."""
    if not (e.is_Add or e.is_Mul):
        return e
    parts = [_multiplied_out(x) for x in e.args]
    if e.is_Add:
        return sympy.Add(*parts)
    products = itertools.product(*map(sympy.Add.make_args, parts))
    return sympy.Add(*(sympy.Mul(*factors) for factors in products))


def _terms(e: Expr) -> float:
    """A bound on the number of terms that `e` has when it is multiplied out."""
    if e.is_Pow:
        power = abs(e.exp.as_coeff_Add()[0].p) or 1
        return math.inf if power > _HIGHEST_POWER else min(_terms(e.base), 1e6) ** power
    counts = [_terms(x) for x in e.args]
    return sum(counts) if e.is_Add else math.prod(counts)
