"""Grading a class: a folder for each student, and a process for each core."""

import glob
import os
import signal
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from minigrad.exercises.child import Limits, processes
from minigrad.exercises.course import Exercise
from minigrad.exercises.judge import UNTOUCHED, check_file
from minigrad.exercises.results import UNWRITTEN, Problem, Result, printable


@dataclass(frozen=True)
class Grade:
    """One student's results, in the order of the exercises."""

    student: str
    results: dict[Exercise, Result]

    @property
    def points(self) -> list[float]:
        """What each exercise earned."""
        return [exercise.points * bool(result) for exercise, result in self.results.items()]

    @property
    def possible(self) -> float:
        """The highest score."""
        return sum(exercise.points for exercise in self.results)


@contextmanager
def grading(
    folders: Sequence[Path], exercises: Sequence[Exercise], limits: Limits, jobs: int | None = None
) -> Iterator[Iterator[Grade]]:
    """The grade of each folder, in order, as it is finished. Leaving the block stops the work."""
    for exercise in exercises:
        _ = exercise.checks  # a broken course is the teacher's error, before any student's
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(jobs or cores or 1, len(folders), 61)  # Windows can wait for no more
    pool = ProcessPoolExecutor(workers, processes(), _leave_ctrl_c_to_the_parent)
    try:
        check = partial(_check_submission, limits)
        tasks = [[pool.submit(check, folder, e) for e in exercises] for folder in folders]
        yield (
            Grade(student, {e: task.result() for e, task in zip(exercises, row, strict=True)})
            for student, row in zip(_students(folders), tasks, strict=True)
        )
    finally:
        pool.shutdown(cancel_futures=True)


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _students(folders: Sequence[Path]) -> list[str]:
    """The folders' names, or their paths where names are shared, as in */homework."""
    names = [folder.name or folder.resolve().name for folder in folders]
    if len(set(names)) < len(names):
        names = [folder.as_posix() for folder in folders]
    return [printable(name).replace("\n", " ") for name in names]


def _check_submission(limits: Limits, folder: Path, exercise: Exercise) -> Result:
    name, untouched = exercise.path.name, None
    try:
        # Unzipping adds a folder or two, and so does `learn start` run again inside the first.
        for depth in range(3):
            copies = list(folder.glob("*/" * depth + glob.escape(name)))
            if len(copies) > 1:
                why = f"{len(copies)} subfolders hold a {name}. For a class, grade FOLDER/*."
                return Result(exercise.name, {"": Problem("missing file", why)})
            if copies:
                result = check_file(exercise, copies[0], limits)
                if result.problem != UNTOUCHED:
                    return result
                untouched = result
        return check_file(exercise, folder / name, limits) if untouched is None else untouched
    except Exception as error:  # a fault of the exercise's own costs one answer, not the run
        return Result(exercise.name, {"": Problem("not checked", printable(repr(error)))})


def commonest_mistakes(grades: Sequence[Grade]) -> list[tuple[int, Result]]:
    """How many students made each kind of mistake in each function, with one example."""
    counts: Counter[tuple[str, ...]] = Counter()
    examples: dict[tuple[str, ...], Result] = {}
    for result in (result for grade in grades for result in grade.results.values()):
        if (problem := result.problem) and problem.kind not in (UNWRITTEN, "missing file"):
            key = result.exercise, problem.where, problem.kind
            counts[key] += 1
            examples.setdefault(key, result)
    return [(count, examples[key]) for key, count in counts.most_common()]
