"""Arrays in few words: the numbers when small, a summary when large."""

import math

import numpy as np

from minigrad.engine import Value

_MOST_IN_A_LINE = 9


def number(x: Value, digits: int = 4) -> str:
    """One number, to `digits` significant digits."""
    x = float(x) + 0.0  # −0 + 0 is 0
    if not math.isfinite(x):
        return "NaN" if math.isnan(x) else "∞" if x > 0 else "-∞"
    if 10 ** (digits - 1) <= abs(x) < 1e6:
        return f"{x:.0f}"
    mantissa, _, exponent = f"{x:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def constant(x: Value) -> str:
    """A number that the user typed, as Python: in full unless it is as long as 1 / 3 is."""
    typed = str(x + 0).removesuffix(".0")
    return typed if len(typed) < 16 else number(x)


@np.errstate(all="ignore")
def statistics(array: Value) -> dict[str, float]:
    """The least, mean and greatest element, leaving out NaNs unless there is nothing else."""
    if not array.size:
        return {}
    if math.isnan(least := array.min()) and (rest := array[~np.isnan(array)]).size:
        return statistics(rest)
    return {"min": least, "mean": array.sum(dtype=np.float64) / array.size, "max": array.max()}


@np.errstate(all="ignore")
def norm(array: Value) -> float:
    """The Euclidean norm, even where the squares would overflow or vanish."""
    top = float(np.abs(array).max(initial=0))
    return top * float(np.linalg.norm(array / top)) if 0 < top < math.inf else top


def first_of(mask: Value) -> str:
    """The index of the first true element, and how many there are. For a scalar, ""."""
    index = ", ".join(map(str, np.unravel_index(mask.argmax(), mask.shape)))
    return f"at [{index}], {mask.sum():,} of {mask.size:,}" if mask.ndim else ""


def nans(array: Value) -> str:
    """Where the NaNs of `array` start and how many they are, or ""."""
    return f"NaN {first_of(np.isnan(array))}" if array.size and math.isnan(array.min()) else ""


def summary(array: Value) -> str:
    """Its statistics and its NaNs."""
    found = ", ".join(f"{name} {number(x)}" for name, x in statistics(array).items())
    return "; ".join(filter(None, (found, nans(array)))) or "empty"


def in_a_line(array: Value) -> str:
    """The numbers, or their summary. A column is written as a list."""
    if array.size > _MOST_IN_A_LINE or not array.size:
        return f"{array.shape} array: {summary(array)}"
    if array.ndim == 0:
        return number(array)
    items = array[:, 0] if array.shape[1:] == (1,) else array
    return f"[{', '.join(map(in_a_line, items))}]"
