"""A gradient checker that names the mistake. Read `verdict` first; the other files serve it."""

from minigrad.check.report import ArgumentReport, Element, Kind, Mistake, Report, Verdict
from minigrad.check.verdict import gradcheck

__all__ = ["ArgumentReport", "Element", "Kind", "Mistake", "Report", "Verdict", "gradcheck"]
