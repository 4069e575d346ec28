"""`minigrad grade`: grade students' folders."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from minigrad.cli.learn import CourseFolder, Only
from minigrad.files import write_atomically


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(grade)


def grade(
    folders: Annotated[list[Path], typer.Argument(help="One folder for each student.")],
    csv: Annotated[Path | None, typer.Option(help="Write a row for each folder.")] = None,
    gradescope: Annotated[Path | None, typer.Option(help="Write one results.json.")] = None,
    course: CourseFolder = None,
    only: Only = None,
    seconds: Annotated[float, typer.Option(help="The time limit for one answer.")] = 5.0,
    jobs: Annotated[int | None, typer.Option(min=1, help="Answers to run at once.")] = None,
) -> None:
    """Grade students' exercises. Their code runs with your rights: this is no sandbox."""
    from rich.console import Console
    from tqdm import tqdm

    from minigrad.exercises import reports
    from minigrad.exercises.child import Limits
    from minigrad.exercises.course import Course
    from minigrad.exercises.grading import grading

    folders = _without_files(folders)
    if gradescope and len(folders) > 1:
        raise ValueError(f"Gradescope's results.json is for one folder, not {len(folders)}")
    for output, suffix in ((csv, ".csv"), (gradescope, ".json")):
        if output is not None:
            _require_writable(output, suffix)

    with grading(folders, Course(course).select(only), Limits(seconds), jobs) as finished:
        grades = list(tqdm(finished, "Grading", len(folders), leave=False, unit=" students"))

    console = Console()
    console.print(reports.class_table(grades))
    if len(grades) == 1:
        for result in grades[0].results.values():
            if result.status == "failed":
                print(result)
    elif (tally := reports.tally_table(grades)).row_count:
        console.print(tally)
    if csv:
        print("Wrote", write_atomically(csv, reports.as_csv(grades)))
    if gradescope:
        print("Wrote", write_atomically(gradescope, reports.as_gradescope(grades[0])))
    if all(r.reason.startswith("missing file") for g in grades for r in g.results.values()):
        print("No answers were found. Are the folders and --course right?", file=sys.stderr)


def _require_writable(output: Path, suffix: str) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: name a file in a folder that exists")
    if output.is_file() and output.suffix.lower() != suffix:  # as after `--csv class/*`
        raise FileExistsError(f"{output} is not a {suffix} file, so it will not be replaced")


def _without_files(paths: list[Path]) -> list[Path]:
    """The folders among `paths`. A pattern such as class/* also matches stray files."""
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"there is no folder {path}")
    folders = [path for path in paths if path.is_dir()]
    if not folders:
        raise NotADirectoryError(f"{paths[0]} is a file: name a folder for each student")
    for path in paths:
        if not path.is_dir():
            print(f"Skipped {path.name!r}, which is not a folder.", file=sys.stderr)
    return folders
