"""A class's grades for people, for spreadsheets and for Gradescope."""

import csv
import io
import json
from collections.abc import Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

from minigrad.exercises.grading import Grade, commonest_mistakes
from minigrad.files import spreadsheet_text

MARKS = {"passed": ("✓", "green"), "failed": ("✗", "red"), "to do": ("·", "dim")}
_MISTAKES_SHOWN = 10


def class_table(grades: Sequence[Grade]) -> Table:
    """A row for each student, with a mark for each exercise, in groups of five."""
    student, score = Column("Student", overflow="fold"), Column("Score", justify="right")
    exercises = Column("Exercises", overflow="fold")
    legend = "   ".join(f"{mark} {status}" for status, (mark, _) in MARKS.items())
    table = Table(student, score, exercises, box=box.SIMPLE_HEAD, caption=legend)
    for grade in grades:
        marks = Text()
        for number, result in enumerate(grade.results.values()):
            marks.append(" " * (number > 0 and number % 5 == 0)).append(*MARKS[result.status])
        table.add_row(Text(grade.student), f"{sum(grade.points):g}/{grade.possible:g}", marks)
    return table


def tally_table(grades: Sequence[Grade]) -> Table:
    """The mistakes that most students made."""
    columns = Column("Students", justify="right"), Column("Where", overflow="fold"), "For example"
    table = Table(*columns, box=box.SIMPLE_HEAD, title="The commonest mistakes")
    for count, result in commonest_mistakes(grades)[:_MISTAKES_SHOWN]:
        where = f"{result.exercise}\n{result.problem and result.problem.where}".strip()
        table.add_row(str(count), Text(where), Text(result.reason))
    return table


def as_csv(grades: Sequence[Grade]) -> bytes:
    """A row for each student: the score, each exercise's points, and why any were lost."""
    names = [spreadsheet_text(exercise.name) for exercise in grades[0].results]
    rows = [["student", "score", "out of", *names, "reasons"]]
    for grade in grades:
        numbers = [f"{x:g}" for x in (sum(grade.points), grade.possible, *grade.points)]
        reasons = " | ".join(f"{r.exercise}: {r.reason}" for r in grade.results.values() if not r)
        rows.append([spreadsheet_text(grade.student), *numbers, spreadsheet_text(reasons)])
    text = io.StringIO()
    # Quotes keep a cell whole where the separator is a semicolon.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode("utf-8-sig")  # by its mark Excel knows UTF-8


def as_gradescope(grade: Grade) -> str:
    """The results.json of one submission."""
    tests = [
        {
            "name": f"{exercise.name}: {exercise.title}",
            "score": points,
            "max_score": exercise.points,
            "status": "passed" if result else "failed",
            "output": str(result),
        }
        for (exercise, result), points in zip(grade.results.items(), grade.points, strict=True)
    ]
    formats = {"test_name_format": "text", "test_output_format": "text"}
    return json.dumps({"score": sum(grade.points), **formats, "tests": tests}, indent=2)
