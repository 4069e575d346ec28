"""Arrays in few words: the numbers when small, a summary when large."""

import numpy as np

from minigrad.engine import Value

_MOST_IN_A_LINE = 9


def number(x: Value, digits: int = 4) -> str:
    """One number, to `digits` significant digits."""
    x = float(x) + 0.0  # −0 + 0 is 0
    if not np.isfinite(x):
        return "NaN" if np.isnan(x) else "∞" if x > 0 else "-∞"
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
    """The least, mean and greatest element."""
    if not array.size:
        return {}
    return {"min": array.min(), "mean": array.mean(dtype=np.float64), "max": array.max()}


def in_a_line(array: Value) -> str:
    """The numbers, or their summary. A column is written as a list."""
    if array.size > _MOST_IN_A_LINE or not array.size:
        summary = ", ".join(f"{name} {number(x)}" for name, x in statistics(array).items())
        return f"{array.shape} array: {summary or 'empty'}"
    if array.ndim == 0:
        return number(array)
    items = array[:, 0] if array.shape[1:] == (1,) else array
    return f"[{', '.join(map(in_a_line, items))}]"
