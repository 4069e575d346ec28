"""An expression as a formula, with its terms and factors in the order that a person would use."""

from typing import Any

import numpy as np
import sympy

from minigrad.derivation.algebra import (
    ONE,
    Algebra,
    Expr,
    Shape,
    Span,
    Term,
    is_difference,
    is_negative,
)
from minigrad.derivation.helpers import HELPERS
from minigrad.derivation.notation import has_operator, written
from minigrad.derivation.recording import NoDerivation

_OF_MATRICES = ("norm", "inv", "solve", "det", "cholesky", "diagonal")
_UNLIKE_NUMPYS = ("sinc", "partition")  # their rules need more than NumPy's function
_SPELLINGS = {
    "absolute": "abs({0})",
    "arange": "arange({N})",
    "eye": "eye({N})",
    "tri": "tri({N})",
    "astype": "asarray({0}, {dtype})",
    "slogdet": "linalg.slogdet({0})[1]",
    **dict.fromkeys(("scatter", "pad"), "scatter({0}, s_[{index}], {shape})"),
    "assign": "assign({0}, s_[{index}], {1})",
}


class Spelling:
    """A labelled symbol is written as a slot. `is_code` asks for what runs, not what reads best."""

    def __init__(self, algebra: Algebra, is_code: bool = False) -> None:
        self.algebra, self.is_code = algebra, is_code
        self.functions: dict[str, str] = {}  # slots for the names of users' operations

    def __call__(self, e: Expr) -> str:
        """The formula for `e`."""
        terms = sympy.Add.make_args(e)
        if not self.is_code:
            terms = [y for x in terms for y in sympy.Add.make_args(self.algebra.opened(x))]
        first, *others = sorted(terms, key=self._place_in_sum)
        formula = self._product(first, is_first=True)
        for x in others:
            sign, x = ("-", -x) if is_negative(x) else ("+", x)
            formula = f"{formula} {sign} ({self._product(x)})"
        return formula

    def _place_in_sum(self, e: Expr) -> Any:
        """As in 1 + X @ w + γ·x + b − y: otherwise in the order of computation."""
        algebra, symbols = self.algebra, e.free_symbols
        has_product = any(algebra.term(x).op == "matmul" for x in symbols - algebra.labels.keys())
        is_offset = algebra.is_plain(e) or algebra.term(e).op == "argument"
        latest = max(map(str, symbols), default="")
        return is_negative(e), bool(symbols), not has_product, is_offset, latest, str(e)

    def _place_in_product(self, e: Expr) -> Any:
        """As in 0.1·λ·∂L/∂a·a·[z > 0]."""
        algebra, base = self.algebra, e.as_base_exp()[0]
        leads = algebra.term(base).op in ("number", "gradient")
        is_call = bool(algebra.term(algebra.opened(base)).operands) and base not in algebra.labels
        return (
            not algebra.is_plain(e),
            not leads,
            bool(algebra.shape(e)),
            base in algebra.masks,
            is_call,
            str(base),
        )

    def _product(self, e: Expr, is_first: bool = False) -> str:
        algebra = self.algebra
        sign, e = ("-", -e) if is_negative(e) else ("", e)
        texts = {}  # for the factors that take in a minus sign, or a division
        for x in sorted(set(sympy.Mul.make_args(e)) - algebra.labels.keys(), key=str, reverse=True):
            term = algebra.term(x)
            if sign and is_difference(algebra.opened(x)):
                sign, texts[x] = "", self(-algebra.opened(x))
            elif term.op == "sum" and sympy.denom(sympy.denom(e) / (n := term.length)) == 1 != n:
                e, texts[x] = e * n, self.definition(x, term._replace(op="mean"))
        number, e = e.as_coeff_Mul()
        factors = sorted(set(sympy.Mul.make_args(e)) - {ONE}, key=self._place_in_product)
        below = [1 / x for x in factors if x.is_Pow and x.exp.is_negative]
        above = [x for x in factors if 1 / x not in below]
        top, bottom = (
            [str(n)] * (n != 1) + [f"({texts.get(x) or self._factor(x)})" for x in side]
            for n, side in ((number.p, above), (number.q, below))
        )
        is_boolean = above and algebra.masks.issuperset(above) and number.p == 1
        if self.is_code and is_first and is_boolean and (sign or not bottom):
            top.insert(0, "1.0")  # NumPy does not negate booleans, and their sum is an "or"
        rate = sum(map(algebra.is_plain, above))  # as in (λ / m)·w
        rest = len(above) - rate if rate and all(map(algebra.is_plain, below)) else 0
        fraction = " * ".join(top[: len(top) - rest] or ["1"])
        fraction += f" / ({' * '.join(bottom)})" * bool(bottom)
        return sign + " * ".join([fraction, *top[len(top) - rest :]])

    def _factor(self, e: Expr) -> str:
        if e.is_Pow:
            term = self.algebra.term(e.base)
            if e.exp == 2 and term.op == "sqrt" and e.base not in self.algebra.labels:
                return self(*term.operands)
            base = self(e.base) if e.base not in self.algebra.masks else self._factor(e.base)
            return f"sqrt({base})" if 2 * e.exp == 1 else f"({base}) ** ({self(e.exp)})"
        if not e.is_Atom:
            return self(e)
        is_test = e in self.algebra.masks and e not in self.algebra.labels and not self.is_code
        return f"[{self._operand(e)}]" if is_test else self._operand(e)

    def _operand(self, e: Expr, shape: Shape | None = None) -> str:
        """`e` as it is handed to a function, which may need all its elements."""
        if shape is not None and self.algebra.shape(e) != shape:
            ones = f"ones({self.option(shape)})"
            return {1: ones, 0: ones.replace("ones", "zeros")}.get(e, f"{ones} * ({self(e)})")
        if not e.is_Symbol:
            return self(e) if e.is_finite is not False and e is not sympy.nan else "nan"
        is_named = e in self.algebra.labels or e not in self.algebra.terms
        return str(e) if is_named else self.definition(e)

    def gradient(self, symbol: Expr, e: Expr) -> str:
        """`e` as the value of `symbol`, with all its elements."""
        shape = self.algebra.terms[symbol].shape
        return self(e) if self.algebra.shape(e) == shape else self._operand(e, shape)

    def definition(self, symbol: Expr, term: Term | None = None) -> str:
        """What `symbol` stands for, though it may have a name."""
        term = term or self.algebra.terms[symbol]
        op, shapes = term.op, term.shapes or (None,) * len(term.operands)
        operands = [self._operand(*pair) for pair in zip(term.operands, shapes, strict=True)]
        options = {key: self.option(x) for key, x in term.options if self._is_shown(key, x)}
        if "index" in options:
            options["index"] = ", ".join(map(self.option, term.option("index")))
        match op:
            case "=":
                return operands[0]
            case "number":
                return (
                    options["value"]
                    if self.is_code or len(options["value"]) < 16
                    else f"{term.option('value'):.6g}"
                )
            case "reshape":
                return self._reshaped(operands[0], term.shapes[0], term.shape)
            case "transpose" if term.option("axes") == (*range(n := len(term.shape) - 2), n + 1, n):
                return f"({operands[0]}).{'mT' if n else 'T'}"
            case "matmul" if len(term.shapes[0]) == 1 and not self.is_code:
                return written(op, [f"({operands[0]}).T", operands[1]])
            case "one_hot":
                rows = f"eye({self.option(term.shape[-1])})[{operands[0]}]"
                return rows if self.is_code else f"onehot({operands[0]})"
            case "einsum":
                letters = f"{','.join(term.option('terms'))}->{term.option('result')}"
                return written(op, [repr(letters), *operands])
            case "concatenate":
                return written(op, [f"({', '.join(operands)},)"], axis=str(term.option("axis")))
        if op in _SPELLINGS:
            return _SPELLINGS[op].format(*operands, shape=self.option(term.shape), **options)
        if op in _OF_MATRICES:
            return written("linalg." * self.is_code + op, operands, **options)
        if op in HELPERS or has_operator(op) or (hasattr(np, op) and op not in _UNLIKE_NUMPYS):
            return written(op, operands, **options)
        if self.is_code:
            raise NoDerivation(f"the operation {op.lstrip('?')!r} has no formula in NumPy")
        self.functions[slot := f"f{symbol}"] = op.lstrip("?")
        return written(slot, operands)

    def _is_shown(self, key: str, x: Any) -> bool:
        return bool(x and self.is_code) if key == "keepdims" else x is not None

    def option(self, x: Any) -> str:
        """A shape, an index or an axis."""
        if isinstance(x, Span):
            ends = x[:2] if x.step is None else x
            return ":".join("" if end is None else self.option(end) for end in ends)
        if isinstance(x, tuple):
            return f"({''.join(f'{self.option(item)}, ' for item in x)})"
        if isinstance(x, sympy.Expr):
            whole = self._operand(x)
            return f"int({whole})" if self.is_code and x.as_coeff_Mul()[0].q > 1 else whole
        return "..." if x is Ellipsis else x.__name__ if isinstance(x, type) else repr(x)

    def _reshaped(self, x: str, old: Shape, new: Shape) -> str:
        if old and tuple(n for n in new if n != ONE) == old:
            return f"({x})[{', '.join('None' if n == ONE else ':' for n in new)}]"
        return f"ravel({x})" if len(new) == 1 else f"reshape({x}, {self.option(new)})"
