"""Graphs and factors in a tutor's words."""

from __future__ import annotations

import math

import numpy as np

from minigrad.check.diagnosis.evidence import Evidence, Site, batch_size, data_arrays
from minigrad.check.tape import Tape
from minigrad.core import Tensor, Value

_SYMBOLS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "matmul": "@",
    "power": "**",
}
_LONGEST = 44


def formula(tape: Tape, x: Value) -> str:
    """The expression that made `x`, in as much detail as fits into a sentence."""
    texts = (_spell(tape, x, depth) for depth in (5, 4, 3, 2))
    return next((text for text in texts if len(text) <= _LONGEST), _spell(tape, x, 1))


def _spell(tape: Tape, x: Value, depth: int, bracket: bool = False) -> str:
    name = next((key for key, arg in tape.named.items() if arg is x and type(x) is not int), None)
    if name := name or (x.name if isinstance(x, Tensor) else None):
        return name
    if not isinstance(x, Tensor) or x.op is None:
        value = x._value if isinstance(x, Tensor) else x
        return f"{value:.4g}" if np.ndim(value) == 0 else "[...]"
    step = tape.step_of(x)
    assert step.op is not None
    op, first = step.op.name, step.inputs[0]
    if op == "identity":
        return _spell(tape, first, depth, bracket)
    if op == "negative" and getattr(first, "op", None) is step.op:
        return _spell(tape, first.inputs[0], depth, bracket)
    if depth == 0:
        return "..."
    inside = op in _SYMBOLS or op in ("negative", "index")
    parts = [_spell(tape, part, depth - 1, inside) for part in step.inputs[:3]]
    if op in _SYMBOLS:
        text = f" {_SYMBOLS[op]} ".join(parts)
        return f"({text})" if bracket else text
    call = f"{op}({', '.join(parts)})"
    return {"negative": f"-{parts[0]}", "index": f"{parts[0]}[...]"}.get(op, call)


def step_name(evidence: Evidence, site: Site) -> str:
    """Such as "`relu(X @ W)`", or "each relu"."""
    if len({edge.number for edge in site}) > 1:
        return f"each {site[0].op.name}"
    return f"`{formula(evidence.tapes[0], evidence.node(site[0]))}`"


def near(a: float, b: float) -> bool:
    """Whether a fitted number is the round one."""
    return math.isclose(a, b, rel_tol=1e-4)


def too_large(evidence: Evidence, factor: float) -> str:
    """Such as "5 times too large, and the batch has 5 rows: the 1/m of the mean is missing"."""
    if near(factor, 1):
        return f"{factor:.8g} times the true one"
    times = max(factor, 1 / factor)
    return f"{times:.6g} times too {'large' if factor > 1 else 'small'}{cause(evidence, factor)}"


def cause(evidence: Evidence, factor: float) -> str:
    """The end of a sentence that says where `factor` may come from, or ""."""
    return next((why for number, why in _causes(evidence) if near(factor, number)), "")


def _causes(evidence: Evidence) -> list[tuple[float, str]]:
    """The factors that this problem's own numbers would account for."""
    causes = [
        (2.0, ": a 1/2 is missing, or a 2 is counted twice"),
        (0.5, ": a 2, as from a square, is missing, or a 1/2 is left over"),
    ]
    if m := batch_size(evidence.survey):
        rows = f", and the batch has {m} rows: "
        causes = [
            (m, rows + "the 1/m of the mean is missing"),
            (1 / m, rows + "it is divided by m once too often"),
            *causes,
            (m / (m - 1), rows + "it is divided by m - 1, not by m"),
            (2 * m, rows + "both a 1/m and a 1/2 are missing"),
            (m / 2, rows + "both a 1/m and a 2 are missing"),
        ]
        arrays = data_arrays(evidence.survey) + evidence.problem.start
        for n in sorted({n for x in arrays for n in x.shape} - {0, 1, m}):
            causes.append((m / n, rows + f"it is divided by {n}, the length of another axis"))
            causes.append((1 / n, f": perhaps it is also divided by the axis of length {n}"))
            causes.append((n, f": perhaps the mean also runs over an axis of length {n}"))
    for i, x in evidence.problem.data.items():
        if np.ndim(x) == 0 and x:
            title = evidence.problem.titles[i]
            causes.append((1 / float(x), f": the factor {title} is missing"))
            causes.append((float(x), f": it has a factor {title} too many"))
    return causes
