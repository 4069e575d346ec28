"""What SymPy cannot know: that sums and products are linear, and what masks and softmaxes do."""

import math
from collections.abc import Callable, Collection

import sympy

from minigrad.derivation.algebra import ONE, Expr, Span, Term, is_difference, is_negative
from minigrad.derivation.simplify import Simplifier


class Identities(Simplifier):
    """Each `_of_` method rewrites one operation, or gives None to leave it as it is."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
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

        outside, e = _parted(self.bracketed(e), is_constant)
        if self.is_backward and is_negative(outside) and is_difference(inside := self.opened(e)):
            return -outside, self.symbol(Term("=", self.shape(e), (-inside,)))
        return outside, e

    def _of_sum(self, term: Term, e: Expr) -> Expr:
        [shape], axes = term.shapes, term.axes
        # What is taken out must line up with the result, as it does if the axes are kept or lead.
        is_aligned = term.option("keepdims") or axes == list(range(-len(shape), 0))[: len(axes)]
        outside, e = self._split(e, axes if is_aligned else ())
        if len(self.shape(outside)) > len(term.shape):
            outside, e = ONE, outside * e
        inner = self.term(e)
        if e == 1:
            return outside * term.length
        is_normal = inner.op == "softmax" and inner.axes == axes
        is_normal |= axes == [-1] and (e in self.distributions or inner.op == "one_hot")
        if is_normal and inner.shape == shape:
            return outside
        whole = self.symbol(term._replace(operands=(e,)))
        opened = self.unfolded(e, e in self.labels)
        if self.is_backward and (opened.is_Add or (opened != e and e in self.labels)):
            parts = sympy.Add(*(self._of_sum(term, x) for x in sympy.Add.make_args(opened)))
            whole = min(whole, self.simplified(parts), key=self.cost)
        return outside * whole

    def _of_matmul(self, term: Term, a: Expr, b: Expr) -> Expr:
        number, a = self._split(a)
        number, b = self._split(number * self.bracketed(b))
        term, left, right = term._replace(operands=(a, b)), self.term(a), self.term(b)
        if "eye" in (left.op, right.op):
            return number * (b if left.op == "eye" else a)
        are_vectors = all(x.op == "reshape" and len(x.shapes[0]) == 1 for x in (left, right))
        if are_vectors and left.shape[1:] == (1,) and right.shape[:-1] == (1,):
            term = Term(
                "outer", term.shape, left.operands + right.operands, left.shapes + right.shapes
            )
        return number * self.symbol(term)

    def _of_transpose(self, term: Term, e: Expr) -> Expr:
        outside, e = self._split(e)
        inner = self.term(e)
        if inner.op == "transpose" and inner.option("axes") == term.option("axes") == (1, 0):
            return outside * inner.operands[0]
        if inner.op == "matmul" and e not in self.labels and list(map(len, inner.shapes)) == [2, 2]:
            flipped = [
                self.call(Term("transpose", shape[::-1], (x,), (shape,), term.options))
                for x, shape in zip(inner.operands[::-1], inner.shapes[::-1], strict=True)
            ]
            shapes = tuple(shape[::-1] for shape in inner.shapes[::-1])
            return outside * self.call(Term("matmul", term.shape, tuple(flipped), shapes))
        return outside * (e if e == 1 else self.symbol(term._replace(operands=(e,))))

    def _of_reshape(self, term: Term, e: Expr) -> Expr:
        outside, e = self._split(e)
        if e == 1 or term.shapes[0] == term.shape:
            return outside * e
        if e.is_Pow and e.exp.is_number:
            return outside * self._of_reshape(term, e.base) ** e.exp
        if e not in self.labels and (inner := self.term(e)).shape == term.shapes[0]:
            if inner.op == "reshape":
                return outside * self.call(inner._replace(shape=term.shape))
            if inner.op == "sum" and term.shape in (inner.reduced(True), inner.reduced(False)):
                options = (
                    ("axis", inner.option("axis")),
                    ("keepdims", term.shape == inner.reduced(True)),
                )
                return outside * self.call(inner._replace(shape=term.shape, options=options))
        return outside * self.symbol(term._replace(operands=(e,), options=()))

    def _of_where(self, term: Term, test: Expr, a: Expr, b: Expr) -> Expr | None:
        if test.is_number or a == b:
            return a if test != 0 else b
        if not self.is_backward:
            return None
        a, b = self.bracketed(a), self.bracketed(b)
        if a == 0 or b == 0:  # an array may be infinite where it is not taken, so it stays inside
            common, _ = _parted(a + b, self.is_plain)
        else:
            common, _ = _parted(a, sympy.Mul.make_args(b).__contains__)
        return common * super().call(term._replace(operands=(test, a / common, b / common)))

    def _of_exp(self, term: Term, e: Expr) -> Expr | None:
        """exp(z − log Σeᶻ) is a softmax, and of two terms a sigmoid."""
        for opened in self._readings(e):
            for x in sorted(opened.free_symbols, key=str):
                inner = self.term(x)
                inner = self.term(inner.operands[0]) if inner.op == "reshape" else inner
                logits = [z for z in inner.operands if opened + x in self._readings(z)]
                is_row = inner.op == "logsumexp" and self.shape(x) in ((), inner.reduced(True))
                is_log = inner.op == "log_softmax" and opened == x == self.symbol(inner)
                if (is_row and logits) or is_log:
                    axis = (("axis", inner.option("axis")),)
                    return self.call(
                        Term("softmax", inner.shapes[0], inner.operands, inner.shapes, axis)
                    )
                if inner.op == "logaddexp" and logits:
                    return self.call(Term("sigmoid", (), (2 * logits[0] - sum(inner.operands),)))
        return None

    def _readings(self, e: Expr) -> tuple[Expr, Expr]:
        return self.unfolded(e), self.unfolded(e, 1)

    def _of_softmax(self, term: Term, z: Expr) -> Expr:
        """A shift of each row changes nothing."""
        parts = sympy.Add.make_args(self.opened(z))
        varying = [x for x in parts if self._split(x, term.axes)[1] != 1]
        return self.symbol(
            term._replace(operands=(z if len(varying) == len(parts) else sympy.Add(*varying),))
        )

    _of_log_softmax = _of_softmax

    def _of_bitwise_and(self, term: Term, *tests: Expr) -> Expr | None:
        """A clip on one side has an infinite bound on the other."""
        infinity = self.number(math.inf)
        for test, other in (tests, tests[::-1]):
            op, _, sides, *_ = self.term(test)
            if op == "less_equal" and (sides[0] == -infinity or sides[1] == infinity):
                return other
        return None

    def _of_select(self, term: Term, g: Expr, mask: Expr, out: Expr, x: Expr) -> Expr:
        inner = self.term(out)
        is_ramp = inner.op == "relu" or (inner.op == "maximum" and 0 in inner.operands)
        if is_ramp and sympy.S(g.as_powers_dict().get(out, 0)).is_positive:
            return g  # it is 0 already wherever the mask is
        if inner.op in ("maximum", "minimum") and mask not in self.under:
            for other, equal in self.under.items():
                if out in equal:  # what one input does not get, the other does
                    return g * (1 - other)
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
        index = index[index[0] is ... :]
        is_one_a_row = len(term.shape) == 2 and [self.term(x).shape for x in index] == [rows] * 2
        if not is_one_a_row or self.term(index[0]).op != "arange":
            return outside * self.symbol(term._replace(operands=(g,), shapes=(self.shape(g),)))
        one_hot = self.symbol(Term("one_hot", term.shape, index[1:], (rows,)))
        if index[0] == index[1] and term.shape == rows * 2:
            one_hot = self.symbol(Term("eye", term.shape, options=(("N", rows[0]),)))
        for x in sorted(g.free_symbols, key=str):  # a probability that was picked is p there
            pick = self.term(x)
            is_picked = pick.op == "index" and pick.option("index") == index and not (g * x).has(x)
            if is_picked and self.term(pick.operands[0]).op == "softmax":
                g, one_hot = g * x, one_hot / pick.operands[0]
        return outside * one_hot * self.call(Term("reshape", (*rows, ONE), (g,), (rows,)))


def _parted(e: Expr, is_first: Callable[[Expr], bool]) -> tuple[Expr, Expr]:
    first, second = sympy.sift(sympy.Mul.make_args(e), is_first, binary=True)
    return sympy.Mul(*first), sympy.Mul(*second)


def _only_adds_axes(index: tuple[object, ...]) -> bool:
    return all(part in (None, ..., Span(None, None, None)) for part in index)
