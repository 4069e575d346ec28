"""How often gradcheck names the faulty line in students' programs, and how long it takes."""

from timing import print_header, print_row, use_one_thread

use_one_thread()

import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.check.student_programs import PROGRAMS, checked, pasted

counts, times = Counter(), []
for path in PROGRAMS:
    start = time.perf_counter()
    program, report = checked(path)
    seconds, is_buggy = time.perf_counter() - start, program["FAULTY"] is not None
    counts["buggy" if is_buggy else "right"] += 1
    counts["graph kept"] += not any("differences alone" in note for note in report.notes)
    counts["false verdicts"] += report.verdict != ("fail" if is_buggy else "pass")
    for mistake in report.mistakes[:1]:
        times.append(seconds)
        counts["line first"] += mistake.code == program["FAULTY"]
        if mistake.fix:
            counts["fixes"] += 1
            with tempfile.TemporaryDirectory() as folder:
                counts["that pass"] += bool(checked(pasted(path, mistake, folder))[1])
print_header(*counts, "median seconds", "longest")
print_row(*counts.values(), statistics.median(times), max(times))
