"""Checking one exercise from the shell, and grading a class of full submissions on two cores."""

import csv
import os
import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import print_header, print_row, race, seconds

from minigrad.exercises.course import Course

QUICK = "--quick" in sys.argv
CLASSES = [2] if QUICK else [10, 100]
WRONG = 0.2  # the share of answers with a mistake to diagnose


def minigrad(folder, *arguments, status=0):
    command = [sys.executable, "-m", "minigrad", *map(str, arguments)]
    run = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    assert run.returncode == status, run.stderr


def answer(exercise, mistake=None):
    return exercise.edited(mistake.old, mistake.new) if mistake else exercise.solution


def one_check(folder, course):
    print_header("`learn check`, seconds from the shell", "right answer", "wrong answer")
    for name in ("logistic_gradient", "find_the_bug")[: 1 if QUICK else None]:
        exercise, runners = course.find(name), {}
        for status, mistake in enumerate([None, exercise.mistakes[0]]):
            (work := folder / f"{name}{status}").mkdir()
            (work / exercise.path.name).write_text(answer(exercise, mistake), encoding="utf-8")
            runners[work] = partial(minigrad, work, "learn", "check", name, status=status)
        print_row(exercise.name, *race(runners, 1 if QUICK else 3).values())


def a_class(folder, course, size):
    rng, exercises, scores = random.Random(0), course.select(), []
    students = [folder / f"student {number} of {size}" for number in range(size)]
    for student in students:
        student.mkdir()
        mistakes = [rng.choice(e.mistakes) if rng.random() < WRONG else None for e in exercises]
        for exercise, mistake in zip(exercises, mistakes, strict=True):
            (student / exercise.path.name).write_text(answer(exercise, mistake), encoding="utf-8")
        scores.append(mistakes.count(None))
    taken = seconds(lambda: minigrad(folder, "grade", *students, "--csv", "grades.csv"))
    with (folder / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [int(row["score"]) for row in csv.DictReader(file)] == scores
    answers = size * len(exercises)
    print_row(size, answers, answers - sum(scores), taken)


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        one_check(Path(scratch), Course())
        print_header("`grade`: students", "answers", "wrong answers", "seconds")
        for size in CLASSES:
            a_class(Path(scratch), Course(), size)
