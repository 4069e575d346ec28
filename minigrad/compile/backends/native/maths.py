"""Elementwise functions with no branch or library call in them, so that their loops vectorise.

Each is within a few units in the last place, and treats infinities and NaN as NumPy does.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding
from numba import types

from minigrad.compile.backends.native.number import Number
from minigrad.compile.backends.native.pointers import emits

# log 2 in two parts. The first has so few digits that its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 355 / 512, -2.1219444005469058277e-4


def _function(formula: Callable[..., Number]) -> Any:
    """Make `formula` callable in a kernel. Its result has the type of its last argument."""

    def write(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return formula(*(Number(builder, arg) for arg in args)).value

    def signature(*given: Any) -> Any:
        kinds = [types.unliteral(kind) for kind in given]
        return kinds[-1](*kinds), write

    typers: list[Callable[..., Any]] = [
        lambda _, x: signature(x),
        lambda _, a, b: signature(a, b),
        lambda _, c, a, b: signature(c, a, b),
    ]
    return emits(typers[formula.__code__.co_argcount - 1])


def _polynomial(x: Number, coefficients: Sequence[Any]) -> Number:
    """Σ cᵢxⁱ, in pairs (Estrin's scheme), so that few steps wait for one another."""
    if len(coefficients) == 1:
        return x.like(coefficients[0])
    pairs = [coefficients[i : i + 2] for i in range(0, len(coefficients), 2)]
    return _polynomial(x * x, [x * c[1] + c[0] if len(c) == 2 else c[0] for c in pairs])


def _split_exp(x: Number) -> tuple[Number, Number, Number]:
    """q and two powers of two, with eˣ = (1 + q)·a·b. One power alone could overflow too early."""
    info = x.info
    limit = (info.nmant + 2 - info.minexp) * math.log(2)
    x = (x > limit).choose(limit, x)
    x = (x < -limit).choose(-limit, x)
    rounder = x.like(1.5 * 2**info.nmant)  # adding it leaves the nearest integer in the low bits
    shifted = x * (1 / math.log(2)) + rounder
    k = shifted - rounder
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    series = [1 / math.factorial(n) for n in range(2, 14 if info.bits == 64 else 8)]
    exponents = shifted.bits() - rounder.bits() + 2 * (info.maxexp - 1)
    half = exponents >> 1
    a, b = x.from_bits(half << info.nmant), x.from_bits((exponents - half) << info.nmant)
    return r * r * _polynomial(r, series) + r, a, b


def _exp(x: Number) -> Number:
    q, a, b = _split_exp(x)
    return (q * a + a) * b


def _expm1(x: Number) -> Number:
    q, a, b = _split_exp(x)
    return (x > 40).choose((q * a + a) * b, q * (a * b) + (a * b - 1))


def _tanh(x: Number) -> Number:
    q, a, b = _split_exp(x.llvm("fabs") * -2)
    below_one = q * (a * b) + (a * b - 1)
    return (below_one / (below_one + 2)).llvm("copysign", x)


def _split_log(x: Number) -> tuple[Number, Number]:
    """f and k with x = (1 + f)·2ᵏ, and 1 + f between √½ and √2."""
    info, one = x.info, x.like(1)
    biased = (x.bits() + (one.bits() - x.like(math.sqrt(0.5)).bits())) >> info.nmant
    fraction = x.from_bits(x.bits() - (biased << info.nmant) + one.bits())
    whole = x.like(2**info.nmant)
    return fraction - 1, x.from_bits(whole.bits() + biased) - (2**info.nmant + info.maxexp - 1)


def _log_of_parts(f: Number, k: Number) -> Number:
    """k·log 2 + log(1 + f), from log(1 + f) = 2·artanh(s), where s = f / (2 + f)."""
    s = f / (f + 2)
    series = [2 / n for n in range(3, 23 if f.info.bits == 64 else 11, 2)]
    return k * math.log(2) + (f - s * (f - s * s * _polynomial(s * s, series)))


def _at_the_ends(x: Number, logarithm: Number) -> Number:
    outside = x.equals(0).choose(-math.inf, x.like(math.nan))
    return (x > 0).choose((x < math.inf).choose(logarithm, x), outside)


def _log(x: Number) -> Number:
    is_subnormal = x < x.info.smallest_normal
    f, k = _split_log(is_subnormal.choose(x * 2**60, x))
    return _at_the_ends(x, _log_of_parts(f, is_subnormal.choose(k - 60, k)))


def _finite_log1p(x: Number) -> Number:
    f, k = _split_log(x + 1)
    return _log_of_parts(k.equals(0).choose(x, f), k)


def _logaddexp(a: Number, b: Number) -> Number:
    gap = a.equals(b).choose(0, (a - b).llvm("fabs"))  # equal infinities have no difference
    return (a > b).choose(a, b) + _finite_log1p(_exp(gap * -1)) + gap.equals(gap).choose(0, gap)


def _plus(total: Number, term: Number) -> Number:
    """A sum whose terms may be added in any order."""
    result = total + term
    if result.is_real:
        result.value.flags.append("reassoc")
    return result


def _extreme(name: str, a: Number, b: Number, b_wins: Number) -> Number:
    if a.is_real and binding.llvm_version_info >= (17,):  # only this form vectorises as a reduction
        return a.llvm(name, b)
    return b.equals(b).choose(b_wins.choose(b, a), b)


exp, expm1, tanh = _function(_exp), _function(_expm1), _function(_tanh)
log, logaddexp, plus = _function(_log), _function(_logaddexp), _function(_plus)
log1p = _function(lambda x: _at_the_ends(x + 1, _finite_log1p(x)))
sqrt = _function(lambda x: x.llvm("sqrt"))
absolute = _function(lambda x: x.llvm("fabs") if x.is_real else (x < 0).choose(0 - x, x))
where = _function(lambda condition, a, b: condition.choose(a, b))
maximum = _function(lambda a, b: _extreme("maximum", a, b, b > a))
minimum = _function(lambda a, b: _extreme("minimum", a, b, b < a))
