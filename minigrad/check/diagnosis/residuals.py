"""Mistakes that show in the difference itself, with or without a graph."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from minigrad.check.diagnosis.evidence import Column, Evidence
from minigrad.check.diagnosis.factors import scaled
from minigrad.check.report import Mistake


def not_finite(evidence: Evidence) -> Iterator[Mistake]:
    """The gradient holds a NaN or an infinity."""
    if (~np.isfinite(evidence.claimed) & np.isfinite(evidence.true)).any():
        text = (
            f"Your gradient for {evidence.name} holds a NaN or an infinity where the true one is "
            "finite. Look for 0 / 0, 0 * inf, log(0) or an exp that overflows."
        )
        yield evidence.mistake("unknown", text)


def flat(evidence: Evidence) -> Iterator[Mistake]:
    """f does not move with the argument, as when it reads a global in its place."""
    if not evidence.survey.tables[evidence.index].reference.any():
        text = (
            f"f does not change with {evidence.name}, yet your gradient for it is not zero. "
            "Does f read a global or an attribute in place of its argument?"
        )
        yield evidence.mistake("extra", text)


def one_triangle(evidence: Evidence) -> Iterator[Mistake]:
    """f reads half of a symmetric matrix, and the gradient is for a change to both halves."""
    survey, name = evidence.survey, evidence.name
    shape = survey.problem.start[evidence.index].shape
    table = survey.tables[evidence.index]
    if len(shape) == 2 and shape[0] == shape[1] > 1 and len(table.elements) == shape[0] ** 2:
        true, claimed = (
            x[0, : shape[0] ** 2].reshape(shape) for x in (table.reference, table.claimed)
        )
        is_half = np.triu(true, 1).any() != np.tril(true, -1).any()
        if is_half and np.allclose((true + true.T) / 2, claimed, 1e-5, 1e-9 * abs(true).max()):
            text = (
                f"f reads only one triangle of {name}, as cholesky and eigh do. Your gradient is "
                f"right for a symmetric change: write ({name} + {name}.T) / 2 in f, and pass "
                "nearby=0."
            )
            yield evidence.mistake("shape", text)


def _elements(evidence: Evidence) -> str:
    """The wrong elements by name, or "" if that is all of them."""
    if evidence.wrong.all():
        return ""
    columns = np.searchsorted(evidence.survey.tables[evidence.index].elements, evidence.elements)
    labels = [evidence.survey.label(evidence.index, k) for k in columns[evidence.wrong]]
    return ", ".join(labels[:3]) + " and others" * (len(labels) > 3)


def _where_wrong(evidence: Evidence, column: Column) -> Column:
    return lambda row: column(row) * evidence.wrong


def some_elements(evidence: Evidence) -> Iterator[Mistake]:
    """Some elements are zero, or off by one factor, and the others are right."""
    numbers = evidence.fit(_where_wrong(evidence, evidence.truth))
    if numbers is not None and (elements := _elements(evidence)):
        yield from scaled(evidence, 1 + float(numbers[0]), f"the slope in {elements}")


def penalty(evidence: Evidence) -> Iterator[Mistake]:
    """The difference is the gradient of an L2 or an L1 penalty, or is one number."""
    name, elements = evidence.name, _elements(evidence)
    forms: list[tuple[str, str, Column]] = [
        (f" * {name}", "an L2 penalty", evidence.values),
        # No point changes a sign, so where all signs are alike this is all that is known.
        ("", "a constant", lambda row: np.ones(len(evidence.elements))),
        (f" * sign({name})", "an L1 penalty", lambda row: np.sign(evidence.values(row))),
    ]
    for form, what, column in forms:
        if (numbers := evidence.fit(_where_wrong(evidence, column))) is None:
            continue
        rate, yours = float(numbers[0]), f"Your gradient for {name}"
        at = f" at {elements}" if elements else ""
        place = f"in the terms{at}"
        # The search by terms has ruled out those of f, except where it could not tell them apart.
        could_split = bool(evidence.tapes) or any(map(np.ndim, evidence.problem.data.values()))
        if rate < 0 and form and (elements or not evidence.tapes):
            text = f"{yours} lacks {-rate:.6g}{form}{at}: {what} in f is left out."
            yield evidence.mistake("missing", text, place)
        else:
            text = f"{yours} has an extra term {rate:.6g}{form}{at}: {what} that f does not have"
            advice = " there. A bias is usually not regularised." if form else "."
            is_bias = evidence.wrong.sum() == 1 or name.lower().startswith("b")
            yield evidence.mistake("extra", text + (advice if is_bias else "."), place)
        if not could_split:
            text = f"If f has {what} on {name}, your gradient has it with a wrong factor or sign."
            yield evidence.mistake("scale", text, place)
        return
