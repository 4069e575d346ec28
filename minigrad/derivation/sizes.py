"""Sizes as symbols. `len(y)` is a plain int, so compare runs at other sizes: 1/5, 1/106 is 1/m."""

import dis
import math
from collections.abc import Collection, Mapping
from itertools import product
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
import sympy

_POWERS = [sympy.Rational(k, 2) for k in (2, -2, 1, -1, 4, -4)]


class Size(NamedTuple):
    """An axis has the length `length` in the first run, and `other` in a run of its own."""

    symbol: Any
    length: int
    other: int


class Unlike(Exception):
    """No formula in this size covers both runs."""

    def __init__(self, size: Size) -> None:
        self.size = size


def has_threshold(codes: Collection[CodeType]) -> bool:
    """Whether code may turn at a size, as at `len(X) > 1000`, which trials could miss."""

    def turns(code: CodeType) -> bool:
        steps = [step for step in dis.get_instructions(code) if step.opname != "TO_BOOL"]
        clamps = any(x.opname == "LOAD_GLOBAL" and x.argval in ("min", "max") for x in steps)
        return clamps or any(
            step.argval in ("<", "<=", ">", ">=") and "JUMP" in after.opname and before.argval != 0
            for before, step, after in zip(steps, steps[1:], steps[2:], strict=False)
        )

    reads_sizes = any({"len", "shape", "size"} & {*code.co_names} for code in codes)
    return reads_sizes and any(map(turns, codes))


def generalised(first: Any, others: Mapping[Size, Any]) -> Any:
    """`first`, with a formula in the sizes for each number in it that differs in `others`."""
    if type(first) in (int, float):
        return _formula(first, others)
    parts = _parts(first)
    for size, other in others.items():
        if type(other) is not type(first):
            raise Unlike(size)
        if not (
            np.array_equal(first, other) if parts is None else len(parts) == len(_parts(other))
        ):
            raise Unlike(size)
    if parts is None:
        return first
    found = [
        generalised(part, {size: _parts(other)[i] for size, other in others.items()})
        for i, part in enumerate(parts)
    ]
    if isinstance(first, slice):
        return slice(*found)
    return getattr(first, "_make", type(first))(found)


def _parts(x: Any) -> Any:
    if isinstance(x, slice):
        return x.start, x.stop, x.step
    return list(x.items()) if isinstance(x, dict) else x if isinstance(x, tuple | list) else None


def _formula(number: float, others: Mapping[Size, Any]) -> Any:
    """A product of powers such as 1 / (2m), √d or 1 / (m − 1), or a sum such as m + n."""
    for size, other in others.items():
        if type(other) not in (int, float):
            raise Unlike(size)
    changed = {size: x for size, x in others.items() if x != number and not math.isnan(x)}
    factors = {size: _factor(size, x / number) if number else None for size, x in changed.items()}
    lengths = {size.symbol: size.length for size in changed}
    if None not in factors.values():
        shape = sympy.Mul(*factors.values())
        return shape * sympy.Float(number / float(shape.subs(lengths))) if changed else number
    total = sympy.Float(number)
    for size, x in changed.items():
        slope = (x - number) / (size.other - size.length)
        if slope % 1:
            raise Unlike(size)
        total += int(slope) * (size.symbol - size.length)
    return total


def _factor(size: Size, ratio: float) -> Any:
    for less, power in product((0, 1, 2), _POWERS):
        if size.length > less:
            growth = (size.other - less) / (size.length - less)
            if math.isclose(growth ** float(power), ratio, rel_tol=1e-10):
                return (size.symbol - less) ** power
    return None
