"""Explain a wrong gradient."""

from __future__ import annotations

from minigrad.check.report import Mistake
from minigrad.check.survey import Survey


def diagnose(survey: Survey, index: int) -> list[Mistake]:
    """The explanations of one argument's wrong gradient, likeliest first."""
    name = survey.problem.names[index]
    if index not in survey.tables:
        return [Mistake("shape", name, f"Your gradient for {name} has the wrong shape.", name)]
    return [Mistake("unknown", name, f"No known mistake explains your gradient for {name}.", name)]
