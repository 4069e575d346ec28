"""What checking an answer finds."""

import re
from dataclasses import dataclass

UNWRITTEN = "not written"
UNEXPLAINED = "wrong value"


@dataclass(frozen=True)
class Problem:
    """Why an answer does not pass. `kind` is a word or two, by which a class is tallied."""

    kind: str
    why: str
    where: str = ""  # the function
    evidence: str = ""  # the inputs and the numbers, or the student's line


class Rejected(Exception):
    """Ends the check of one answer."""

    def __init__(self, kind: str, why: str, evidence: str = "") -> None:
        super().__init__(why)
        why = re.sub(r"^the ", "The ", why)  # a name such as w keeps its case
        self.problem = Problem(kind, printable(why), evidence=printable(evidence))

    def adding(self, evidence: str) -> "Rejected":
        """The same rejection, with more evidence."""
        problem = self.problem
        return Rejected(problem.kind, problem.why, f"{problem.evidence}\n{evidence}".strip())


@dataclass(frozen=True, repr=False)
class Result:
    """The verdict on one answer. It prints well, and is true only on a pass."""

    exercise: str
    problem: Problem | None = None
    right: tuple[str, ...] = ()  # the functions that passed
    printed: str = ""  # the start of what the answer printed

    def __bool__(self) -> bool:
        return self.problem is None

    @property
    def status(self) -> str:
        """One of "passed", "failed" and "to do"."""
        if self.problem is None:
            return "passed"
        return "to do" if self.problem.kind == UNWRITTEN else "failed"

    @property
    def reason(self) -> str:
        """The problem in one line; empty on a pass."""
        if self.problem is None:
            return ""
        return " ".join(f"{self.problem.kind}: {self.problem.why}".split())

    def __repr__(self) -> str:
        lines = [f"✓ {name}" for name in self.right]
        if problem := self.problem:
            mark = "·" if problem.kind == UNWRITTEN else "✗"
            lines.append(f"{mark} {problem.where or 'the file'}: {problem.kind}")
            lines += [f"  {line}" for line in f"{problem.why}\n{problem.evidence}".splitlines()]
        if self.printed:
            lines += ["Your code printed:", *(f"  {line}" for line in self.printed.splitlines())]
        return "\n  ".join([f"{self.exercise}: {self.status}", *lines])


def printable(text: str) -> str:
    """`text` without the control characters that would drive a terminal or break an encoder."""
    return "".join(c if c.isprintable() or c == "\n" else " " if c.isspace() else "?" for c in text)
