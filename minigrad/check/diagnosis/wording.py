"""Graphs and factors in a tutor's words."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from itertools import product

import numpy as np

from minigrad.autodiff.tape import identity_of
from minigrad.check.arguments import outer_variables
from minigrad.check.diagnosis.evidence import Evidence, Site, batch_size, data_arrays
from minigrad.derivation.constants import origin_of
from minigrad.derivation.notation import as_code, has_operator, written
from minigrad.engine import Node, Op

_LONGEST = 52


def formula(evidence: Evidence, x: Node) -> str:
    """The expression that made `x`, in as much detail as fits into a sentence."""
    tape, names = evidence.tapes[0], dict[str, str]()

    def slot(name: str) -> str:
        names[key := f"x{len(names)}"] = name
        return key

    def spell(node: Node, depth: int) -> str:
        if name := _name(evidence, node, is_inner=node is not x or node.op is None):
            return slot(name)
        if node.op is None:
            variables = {**outer_variables(evidence.problem.f), **tape.named, **tape.variables}
            # NumPy computes 1 − y and λ / (2m) before minigrad sees them, so go by their values.
            if np.ndim(node.value) == 0:
                numbers = {slot(k): v for k, v in variables.items() if isinstance(v, int | float)}
                return _number(node.value, numbers, batch_size(evidence.survey))
            if origin := origin_of(node.value, variables):
                return re.sub(r"\bx\b", slot(origin[1]), origin[0])
            return slot(f"array[{'×'.join(map(str, node.value.shape))}]")
        step = tape.step_of(node)
        op, first = step.op.name, step.inputs[0]
        if op in ("identity", "copy"):
            return spell(first, depth)
        if op == "negative" and first.op is step.op:
            return spell(first.inputs[0], depth)
        if depth == 0:
            return "..."
        parts = [spell(part, depth - 1) for part in step.inputs[:3]]
        is_built_in = has_operator(op) and type(step.op) is Op
        return written(op, parts, index="...") if is_built_in else written(slot(op), parts)

    for depth in (5, 4, 3, 2, 1):
        if len(text := as_code(spell(x, depth), names)) <= _LONGEST:
            break
    return text


def _name(evidence: Evidence, x: Node, is_inner: bool) -> str | None:
    tape, own = evidence.tapes[0], identity_of(x)
    variables = reversed(tape.variables.items()) if is_inner and np.ndim(x.value) else ()
    return (
        next((key for key, arg in tape.named.items() if identity_of(arg) == own), None)
        or (x.tag.name if x.tag else None)
        or next((key for key, v in variables if identity_of(v) == own and key.lstrip("_")), None)
    )


def _number(value: float, variables: Mapping[str, float], m: int) -> str:
    numbers = {name: x for name, x in variables.items() if x != 1}
    forms = {"{}": 1, "{} / m": m, "{} / (2 * m)": 2 * m} if m else {"{}": 1}
    if value % 0.5:  # 1, 2 and 1/2 match something too often by chance
        for (name, x), (form, divisor) in product({**numbers, "1": 1}.items(), forms.items()):
            if math.isclose(value * divisor, x, rel_tol=1e-14):
                return form.format(name)
    return f"{value:.4g}"


def step_name(evidence: Evidence, site: Site) -> str:
    """Such as "`relu(X @ W)`", or "each relu"."""
    if len({edge.number for edge in site}) > 1:
        return f"each {site[0].op.name}"
    return f"`{formula(evidence, evidence.node(site[0]))}`"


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
    m, data = batch_size(evidence.survey), data_arrays(evidence.survey)
    tables = [x.shape for x in data if x.ndim > 1 and m in x.shape]
    is_shared = sum(m in x.shape for x in data) > 1
    if m and not is_shared and any(m in x.shape for x in evidence.problem.start):
        length = f", and {m} is the length of an axis: a division by it is "
        causes += [
            (m, length + "missing here, or is too many in f"),
            (1 / m, length + "too many here"),
        ]
    elif m:
        is_across = any(shape[0] != m for shape in tables)
        rows = f", and the batch has {m} {'samples' if is_across else 'rows'}: "
        causes = [
            (m, rows + "the 1/m of the mean is missing"),
            (1 / m, rows + "it is divided by m once too often"),
            *causes,
            (m / (m - 1), rows + "it is divided by m - 1, not by m"),
            (2 * m, rows + "both a 1/m and a 1/2 are missing"),
            (m / 2, rows + "both a 1/m and a 2 are missing"),
        ]
        arrays = data + evidence.problem.start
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
