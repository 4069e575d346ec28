"""How long a derivation takes, and how its source compares with a gradient derived by hand."""

from timing import print_header, print_row, race, seconds, use_one_thread

use_one_thread()

import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.derivation import blind, models
from tests.derivation.scoring import score

FIRST = """
from time import perf_counter
from tests.derivation import models
start = perf_counter()
models.derived(models.{}, m=768, n=8, k=16)
print(perf_counter() - start)
"""


def first_call(name):
    """In a new process, so that it includes the import of SymPy."""
    command = [sys.executable, "-c", FIRST.format(name)]
    return float(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)


def main():
    repeats = 1 if "--quick" in sys.argv else 3
    print_header("Model, on 768 rows", "First call, s", "Later calls, s")
    for f in models.cases():
        first = statistics.median(first_call(f.__name__) for _ in range(repeats))
        later = race({"": partial(models.derived, f, m=768, n=8, k=16)}, repeats)[""]
        print_row(f.__name__, first, later)

    scores = []
    total = seconds(lambda: scores.extend(map(score, blind.CASES)))
    ratios = [derived / by_hand for _, derived, by_hand in scores]
    print_header("Blind losses", "Right", "At most 1.5× by hand", "Median ratio", "All, s")
    right, short = sum(x[0] for x in scores), sum(ratio <= 1.5 for ratio in ratios)
    print_row(len(scores), right, short, statistics.median(ratios), total)


if __name__ == "__main__":
    main()
