"""An expression as a formula, with its terms and factors in the order that a person would use."""

from typing import Any

import numpy as np
import sympy

from minigrad.derivation.algebra import ONE, Algebra, Expr, Shape, Span, Term
from minigrad.derivation.identities import reduced_count
from minigrad.derivation.notation import has_operator, written
from minigrad.derivation.recording import NoDerivation

HELPERS = ("sigmoid", "softmax", "log_softmax", "logsumexp", "softplus", "relu", "scatter", "assign")
_SPELLINGS = {
    "absolute": "abs({0})",
    "arange": "arange({N})",
    "eye": "eye({N})",
    "tri": "tri({N})",
    "astype": "({0}).astype({dtype})",
    "slogdet": "linalg.slogdet({0})[1]",
    "scatter": "scatter({0}, s_[{index}], {shape})",
    "assign": "assign({0}, s_[{index}], {1})",
}


class Spelling:
    """A labelled symbol is written as a slot. `is_code` asks for what runs, not what reads best."""

    def __init__(self, algebra: Algebra, is_code: bool = False) -> None:
        self.algebra, self.is_code = algebra, is_code
        self.functions: dict[str, str] = {}  # slots for the names of users' operations

    def __call__(self, e: Expr) -> str:
        """The formula for `e`."""
        first, *others = sorted(sympy.Add.make_args(e), key=self._place_in_sum)
        formula = self._product(first)
        for x in others:
            sign, x = ("-", -x) if _is_negative(x) else ("+", x)
            formula = f"{formula} {sign} ({self._product(x)})"
        return formula

    def _place_in_sum(self, e: Expr) -> Any:
        algebra, symbols = self.algebra, e.free_symbols
        has_product = any(algebra.term(x).op == "matmul" for x in symbols - algebra.labels.keys())
        is_scalar = not algebra.shape(e)
        latest = max(map(str, symbols), default="")
        return _is_negative(e), bool(symbols), not has_product, is_scalar, latest, str(e)

    def _place_in_product(self, e: Expr) -> Any:
        base, term = e.as_base_exp()[0], self.algebra.term(e.as_base_exp()[0])
        is_array = bool(term.shape or term.operands) or term.op == "gradient"
        return is_array, term.op not in ("number", "gradient"), base in self.algebra.masks, str(base)

    def _product(self, e: Expr) -> str:
        algebra = self.algebra
        number, e = e.as_coeff_Mul()
        factors, texts = list(sympy.Mul.make_args(e)), {}
        for x in sorted(set(factors) - algebra.labels.keys(), key=str):
            term = algebra.term(x)
            if term.op == "=" and number < 0 and _is_mixed(term.operands[0]):
                number, texts[x] = -number, self(-term.operands[0])  # −(y − p) is p − y
        e = abs(number) * e if not e.is_number else abs(number) * e
        for x in sorted(set(factors) - algebra.labels.keys(), key=str):
            term = algebra.term(x)
            if term.op == "sum" and (count := reduced_count(term)) != 1:
                if sympy.fraction(sympy.fraction(e)[1] / count)[1] == 1:
                    e, texts[x] = e * count, self.definition(x, term._replace(op="mean"))
        above, below = [], []
        coefficient, e = e.as_coeff_Mul()
        for x in sorted(sympy.Mul.make_args(e), key=self._place_in_product) if e != 1 else ():
            is_below = x.is_Pow and x.exp.is_negative
            (below if is_below else above).append(1 / x if is_below else x)
        is_boolean = above and all(x in algebra.masks for x in above) and coefficient.p == 1

        def joined(number: int, factors: list[Expr]) -> list[str]:
            return [str(number)] * (number != 1) + [f"({texts.get(x) or self._factor(x)})" for x in factors]

        top, bottom = joined(coefficient.p, above), joined(coefficient.q, below)
        if self.is_code and is_boolean and (number < 0 or not bottom):
            top.insert(0, "1.0")  # NumPy does not negate booleans, and their sum is an "or"
        # As in (λ / m)·w, numbers are divided before they meet an array.
        arrays = sum(bool(algebra.shape(x)) for x in above)
        is_rate = 0 < arrays < len(above) and bottom and not algebra.shape(*below)
        is_rate = is_rate and not any(algebra.term(x).operands for x in above[:-arrays])
        top, last = (top[:-arrays], top[-arrays:]) if is_rate else (top or ["1"], [])
        fraction = " * ".join(top) + (f" / ({' * '.join(bottom)})" if bottom else "")
        return "-" * bool(number < 0) + " * ".join([fraction, *last])

    def _factor(self, e: Expr) -> str:
        if e.is_Pow:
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
            return ones if e == 1 else f"{ones} * ({self(e)})"
        if not e.is_Symbol:
            return self(e) if e.is_finite is not False and e is not sympy.nan else "nan"
        is_named = e in self.algebra.labels or e not in self.algebra.terms
        return str(e) if is_named else self.definition(e)

    def whole(self, e: Expr, shape: Shape) -> str:
        """The formula for all the elements of a gradient."""
        if e == 0 and shape:
            return f"zeros({self.option(shape)})"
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
                return options["value"] if self.is_code else f"{term.option('value'):.6g}"
            case "reshape":
                return self._reshaped(operands[0], term.shapes[0], term.shape)
            case "transpose" if term.option("axes") == (*range(n := len(term.shape) - 2), n + 1, n):
                return f"({operands[0]}).{'mT' if n else 'T'}"
            case "one_hot":
                rows = f"eye({self.option(term.shape[-1])})[{operands[0]}]"
                return rows if self.is_code else f"onehot({operands[0]})"
            case "einsum":
                letters = f"{','.join(term.option('terms'))}->{term.option('result')}"
                return written(op, [repr(letters), *operands])
            case "concatenate":
                return written(op, [f"({', '.join(operands)},)"], axis=str(term.option("axis")))
            case "norm" | "inv" | "solve" | "det" | "cholesky" if self.is_code:
                return written(f"linalg.{op}", operands, **options)
        if op in _SPELLINGS:
            return _SPELLINGS[op].format(*operands, shape=self.option(term.shape), **options)
        if op in HELPERS or has_operator(op) or hasattr(np, op) or hasattr(np.linalg, op):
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
        return f"reshape({x}, {self.option(new)})"


def _is_negative(e: Expr) -> bool:
    return bool(e.as_coeff_Mul()[0].is_negative)


def _is_mixed(e: Expr) -> bool:
    """Whether it is a difference that reads as well the other way round, as 1 − p does not."""
    return bool(e.is_Add and any(map(_is_negative, e.args)) and not e.as_coeff_Add()[0] > 0)
