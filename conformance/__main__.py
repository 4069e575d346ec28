"""Run other projects' test suites on minigrad: `python -m conformance [hips] [opinfo]`.

Prints Markdown. The exit status is 0 if, in each suite, at least 95% of the cases that apply pass
and every failure has a known reason.
"""

import argparse
import sys
import warnings
from importlib import import_module

from conformance.outcomes import report

SUITES = {"hips": "HIPS autograd 1.9.1's tests", "opinfo": "PyTorch's OpInfo samples"}

parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
chosen = parser.parse_args().suites or list(SUITES)
if unknown := set(chosen) - SUITES.keys():
    parser.error(f"there is no suite called {min(unknown)}")

warnings.simplefilter("ignore")  # the suites take log(-1) and the like on purpose
verdicts = [report(SUITES[name], import_module(f"conformance.{name}").run()) for name in chosen]
sys.exit(not all(verdicts))
