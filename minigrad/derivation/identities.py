"""What SymPy cannot know: that sums and products are linear, and what masks and softmaxes do."""

from collections.abc import Callable, Collection

import sympy

from minigrad.derivation.algebra import ONE, Expr, Shape, Span, Term
from minigrad.derivation.simplify import Simplifier


class Identities(Simplifier):
    """Each `_of_` method rewrites one operation, or gives None to leave it as it is."""

    def __init__(self) -> None:
        super().__init__()
        self.distributions: set[Expr] = set()  # the arguments whose rows add up to 1
        self.is_backward = False  # the forward pass stays close to what the user wrote

    def call(self, term: Term) -> Expr:
        """The expression for `term`: by an identity if one applies, or else its own symbol."""
        identity = getattr(self, f"_of_{term.op}", None)
        found = identity and identity(term, *term.operands)
        return super().call(term) if found is None else found

    def _split(self, e: Expr, axes: Collection[int] = ()) -> tuple[Expr, Expr]:
        """The factors of `e` that are numbers, or are constant along `axes`, and the rest."""

        def is_constant(x: Expr) -> bool:
            shape = self.shape(x)
            return all(-i > len(shape) or shape[i] == 1 for i in axes) if axes else not shape

        return _parted(self.bracketed(e), is_constant)

    def _of_sum(self, term: Term, e: Expr) -> Expr:
        [shape], axes = term.shapes, _axes(term)
        outside, e = self._split(e, axes if term.option("keepdims") else ())
        inner = self.term(e)
        if e == 1:
            return outside * reduced_count(term)
        is_normal = inner.op == "softmax" and _axes(inner) == axes
        is_normal |= axes == [-1] and (e in self.distributions or inner.op == "one_hot")
        if is_normal and inner.shape == shape:
            return outside
        whole = self.symbol(term._replace(operands=(e,)))
        opened = self.unfolded(e, e in self.labels)
        if self.is_backward and opened.is_Add:
            parts = sympy.Add(*(self._of_sum(term, x) for x in opened.args))
            whole = min(whole, self.simplified(parts), key=self.cost)
        return outside * whole

    def _of_matmul(self, term: Term, a: Expr, b: Expr) -> Expr:
        (first, a), (second, b) = self._split(a), self._split(b)
        term, left, right = term._replace(operands=(a, b)), self.term(a), self.term(b)
        are_vectors = all(x.op == "reshape" and len(x.shapes[0]) == 1 for x in (left, right))
        if are_vectors and left.shape[1:] == (1,) and right.shape[:-1] == (1,):
            term = Term("outer", term.shape, left.operands + right.operands, left.shapes + right.shapes)
        return first * second * self.symbol(term)

    def _of_transpose(self, term: Term, e: Expr) -> Expr:
        outside, e = self._split(e)
        inner = self.term(e)
        if inner.op == "transpose" and inner.shape == term.shapes[0]:
            if [inner.option("axes")[i] for i in term.option("axes")] == sorted(term.option("axes")):
                return outside * inner.operands[0]
        return outside * (e if e == 1 else self.symbol(term._replace(operands=(e,))))

    def _of_reshape(self, term: Term, e: Expr) -> Expr:
        outside, e = self._split(e)
        if e == 1 or term.shapes[0] == term.shape:
            return outside * e
        if e not in self.labels and (inner := self.term(e)).shape == term.shapes[0]:
            if inner.op == "reshape":
                return outside * self.call(inner._replace(shape=term.shape))
            if inner.op == "sum" and term.shape == _kept(inner):
                options = tuple((dict(inner.options) | {"keepdims": True}).items())
                return outside * self.call(inner._replace(shape=term.shape, options=options))
        return outside * self.symbol(term._replace(operands=(e,), options=()))

    def _of_where(self, term: Term, test: Expr, a: Expr, b: Expr) -> Expr | None:
        if test.is_number or a == b:
            return a if test != 0 else b
        if not self.is_backward:
            return None
        a, b = self.bracketed(a), self.bracketed(b)
        if a == 0 or b == 0:  # an array may be infinite where it is not taken, so it stays inside
            common, _ = _parted(a + b, lambda x: not self.terms.keys() & x.free_symbols)
        else:
            common, _ = _parted(a, sympy.Mul.make_args(b).__contains__)
        return common * super().call(term._replace(operands=(test, a / common, b / common)))

    def _of_exp(self, term: Term, e: Expr) -> Expr | None:
        """exp(z − log Σeᶻ) is a softmax, and of two terms a sigmoid."""
        for opened in (self.unfolded(e), self.unfolded(e, 1)):
            for x in sorted(opened.free_symbols, key=str):
                inner = self.term(x)
                inner = self.term(inner.operands[0]) if inner.op == "reshape" else inner
                logits = [z for z in inner.operands if opened + x in (self.unfolded(z), self.unfolded(z, 1))]
                is_row = inner.op == "logsumexp" and logits and self.shape(x) in ((), _kept(inner))
                if is_row or (inner.op == "log_softmax" and opened == x == self.symbol(inner)):
                    return self.call(inner._replace(op="softmax", shape=inner.shapes[0], options=(("axis", inner.option("axis")),)))
                if inner.op == "logaddexp" and logits:
                    return self.call(Term("sigmoid", (), (2 * logits[0] - sum(inner.operands),)))
        return None

    def _of_select(self, term: Term, g: Expr, mask: Expr, out: Expr, x: Expr) -> Expr:
        inner = self.term(out)
        is_ramp = inner.op == "relu" or (inner.op == "maximum" and 0 in inner.operands)
        if is_ramp and sympy.S(g.as_powers_dict().get(out, 0)).is_positive:
            return g  # it is 0 already wherever the mask is
        self.under[mask] = {out: x}
        return g * mask

    def _of_index(self, term: Term, e: Expr) -> Expr | None:
        index = term.option("index")
        if _only_adds_axes(index):
            return self.call(term._replace(op="reshape"))
        if self.term(e).op == "eye" and len(index) == 1 and self.term(index[0]).shape:
            return self.symbol(Term("one_hot", term.shape, index, (term.shape[:-1],)))
        return None

    def _of_scatter(self, term: Term, g: Expr) -> Expr:
        """The gradient of p[arange(m), y] is g in each row, times the one-hot rows of y."""
        index, rows = term.option("index"), term.shape[:1]
        if _only_adds_axes(index):
            return self.call(term._replace(op="reshape"))
        outside, g = self._split(g)
        is_one_a_row = len(term.shape) == 2 and [self.term(x).shape for x in index] == [rows] * 2
        if not is_one_a_row or self.term(index[0]).op != "arange":
            return outside * self.symbol(term._replace(operands=(g,), shapes=(self.shape(g),)))
        one_hot = self.symbol(Term("one_hot", term.shape, index[1:], (rows,)))
        for x in sorted(g.free_symbols, key=str):  # a probability that was picked is p there
            if (pick := self.term(x)).op == "index" and pick.option("index") == index:
                if self.term(p := pick.operands[0]).op == "softmax" and (g * x).free_symbols < g.free_symbols:
                    g, one_hot = g * x, one_hot / p
        return outside * one_hot * self.call(Term("reshape", (*rows, ONE), (g,), (rows,)))


def reduced_count(term: Term) -> Expr:
    """How many elements go into each of a reduction's results."""
    return sympy.Mul(*(term.shapes[0][i] for i in _axes(term)))


def _axes(term: Term) -> list[int]:
    """The axes that a reduction runs along, counted from the end."""
    axis, n = term.option("axis"), len(term.shapes[0])
    axes = range(n) if axis is None else axis if isinstance(axis, tuple) else [axis]
    return sorted(i % n - n for i in axes) if n else []


def _kept(term: Term) -> Shape:
    """The shape of a reduction with `keepdims`."""
    [shape] = term.shapes
    return tuple(ONE if i - len(shape) in _axes(term) else n for i, n in enumerate(shape))


def _parted(e: Expr, is_first: Callable[[Expr], bool]) -> tuple[Expr, Expr]:
    first, second = sympy.sift(sympy.Mul.make_args(e), is_first, binary=True)
    return sympy.Mul(*first), sympy.Mul(*second)


def _only_adds_axes(index: tuple[object, ...]) -> bool:
    return all(part in (None, ..., Span(None, None, None)) for part in index)
