"""The programs in students/, which models wrote and labelled without seeing the checker.

Above `# ---- trial` is the student's code. Below it are the faulty line, a right one, and the call.
"""

import contextlib
import io
import runpy
from pathlib import Path

import minigrad as mg

PROGRAMS = sorted(Path(__file__).with_name("students").glob("*.py"))


def checked(path):
    """A program's variables, and the report on it."""
    with contextlib.redirect_stdout(io.StringIO()):
        program = runpy.run_path(str(path), run_name="student")
        return program, program["check"](mg)


def pasted(path, mistake, folder):
    """A copy of the program, with the offered fix in place of its line."""
    lines = path.read_text(encoding="utf-8").splitlines()
    lines[mistake.line - 1] = lines[mistake.line - 1].replace(mistake.code, mistake.fix)
    (copy := Path(folder) / path.name).write_text("\n".join(lines), encoding="utf-8")
    return copy
