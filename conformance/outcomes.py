"""What became of each case, and the report of a suite."""

from collections import Counter, defaultdict
from typing import NamedTuple

PASSED, DIFFERS, FAILED, INAPPLICABLE = "passed", "differs", "FAILED", "does not apply"
TARGET = 0.95


class Outcome(NamedTuple):
    """DIFFERS is a failure whose reason is known. It counts against the suite as FAILED does."""

    case: str
    status: str
    reason: str = ""


def failure(case, error):
    """The outcome of a case that raised for no known reason."""
    return Outcome(case, FAILED, f"{type(error).__name__}: {' '.join(str(error).split()):.200}")


def report(title, outcomes):
    """Print the counts and every case that did not pass. Say whether the suite met the target."""
    counts, groups = Counter(), defaultdict(Counter)
    for case, status, reason in outcomes:
        counts[status] += 1
        if reason:
            groups[status, reason][case] += 1
    apply = counts.total() - counts[INAPPLICABLE]
    share = counts[PASSED] / max(apply, 1)
    print(f"\n## {title}\n")
    print(f"{counts[PASSED]} of the {apply} cases that apply pass ({share:.1%}).", end=" ")
    print(f"{counts[INAPPLICABLE]} do not apply.\n")
    print("| Outcome | Count | Reason | Cases |\n|---|---|---|---|")
    for (status, reason), cases in sorted(groups.items()):
        names = ", ".join(f"`{case}`" + f" ×{n}" * (n > 1) for case, n in cases.items())
        print(f"| {status} | {cases.total()} | {reason} | {names} |")
    return share >= TARGET and not counts[FAILED]
