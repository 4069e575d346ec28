"""A number in LLVM's hands, with Python's operators, so that formulas read as formulas."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir


def _arithmetic(real: str, whole: str, swap: bool = False) -> Callable[[Number, Any], Number]:
    def apply(self: Number, other: Any) -> Number:
        a, b = self.value, self.like(other).value
        emit = getattr(self.builder, real if self.is_real else whole)
        return Number(self.builder, emit(b, a) if swap else emit(a, b))

    return apply


def _comparison(symbol: str) -> Callable[[Number, Any], Number]:
    def compare(self: Number, other: Any) -> Number:
        builder = self.builder
        emit = builder.fcmp_ordered if self.is_real else builder.icmp_signed
        return Number(builder, emit(symbol, self.value, self.like(other).value))

    return compare


class Number:
    """A float, an integer or a truth value. Each operation on it writes one instruction."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value
        self.is_real = not isinstance(value.type, ir.IntType)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swap=True)
    __truediv__ = _arithmetic("fdiv", "sdiv")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "lshr")
    __lt__, __gt__, equals = _comparison("<"), _comparison(">"), _comparison("==")

    @property
    def info(self) -> np.finfo[Any]:
        """The limits of this float's type."""
        return np.finfo(np.float64 if isinstance(self.value.type, ir.DoubleType) else np.float32)

    def like(self, other: Any) -> Number:
        """`other`, as a constant of this number's type if it is a Python number."""
        if isinstance(other, Number):
            return other
        return Number(self.builder, self.value.type(float(other) if self.is_real else int(other)))

    def choose(self, a: Any, b: Any) -> Number:
        """`a` if this is true and `b` if not, without a branch."""
        model = a if isinstance(a, Number) else b
        chosen = self.builder.select(self.value, model.like(a).value, model.like(b).value)
        return Number(self.builder, chosen)

    def bits(self) -> Number:
        """This float's bits, as an integer."""
        return Number(self.builder, self.builder.bitcast(self.value, ir.IntType(self.info.bits)))

    def from_bits(self, bits: Number) -> Number:
        """The float of this type that has the given bits."""
        return Number(self.builder, self.builder.bitcast(bits.value, self.value.type))

    def llvm(self, name: str, *others: Any) -> Number:
        """Apply one of LLVM's own functions, such as sqrt."""
        args, kind = [self.like(x).value for x in (self, *others)], self.value.type
        signature = ir.FunctionType(kind, [kind] * len(args))
        function = self.builder.module.declare_intrinsic(f"llvm.{name}", [kind], signature)
        return Number(self.builder, self.builder.call(function, args))
