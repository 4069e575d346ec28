"""Finding each student's files: in folders, in zips, and in a Canvas or Moodle download."""

import re
import shutil
import unicodedata
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from minigrad.exercises.archives import FOR_A_CLASS, Allowance, is_clutter, names_in, unpack
from minigrad.exercises.results import printable

DEEPEST_FOLDER, DEEPEST_ZIP = 8, 3

# Canvas names a file in lib/content_zipper.rb, and Moodle a folder or a file in
# mod/assign/classes/downloader.php. Neither puts a time in, but Canvas's file ids only grow.
_CANVAS_END = r"_(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
_LAYOUTS = [
    re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]*_?(?P<file>.*)"),
    re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z\d]{5})" + _CANVAS_END),
    re.compile(r"(?P<name>.+?)(?P<late>_LATE|_late)?_(?P<id>[1-9]\d*)" + _CANVAS_END),
]
# Canvas adds -1 to a name that it has seen, Moodle and browsers (1), and Colab "Copy of".
_COPY = re.compile(r"(?:copy[ _]of[ _])*(.+?)(?:-(\d+)|[ _]?\((\d+)\))?", re.IGNORECASE)
_CODE = ".py", ".ipynb"


class File(NamedTuple):
    """A student's file. Of two for one exercise, that with the lower `rank` counts."""

    path: Path
    shown: str  # its place in what was handed in
    exercise: str | None  # the one that it is named for
    rank: tuple[int, ...]


@dataclass
class Submission:
    """What one student handed in. `late` is None where the download does not say."""

    name: str
    id: str = ""
    late: bool | None = None
    code: list[File] = field(default_factory=list)
    ungraded: dict[str, str] = field(default_factory=dict)  # the reason, by the file


class Finder:
    """Gathers submissions for the exercises `names`. It writes only in `scratch`."""

    def __init__(self, names: Collection[str], scratch: Path) -> None:
        self._names, self._scratch = {_plain(name): name for name in names}, scratch
        self.skipped: list[str] = []  # a sentence for each path that is no student's

    def submissions(self, paths: Sequence[Path]) -> list[Submission]:
        """One for each folder or zip among `paths`, and for each student of a download."""
        own: list[Path] = []
        uploads: dict[tuple[str, str], list[Path]] = {}
        for path in paths:
            if _is_zip(path) and path.with_suffix("") in paths:
                self.skipped.append(f"{path.name!r} is there unzipped too")
                continue
            entries = [path] if _labels(path) else self._download(path, min(len(paths), 2))
            if entries is None:
                own.append(path)
            for entry in entries or ():
                if labels := _labels(entry):
                    uploads.setdefault((labels["name"], labels["id"]), []).append(entry)
                else:
                    self.skipped.append(f"{entry.name!r} has no student's name and id")
        names = [path.stem if _is_zip(path) else path.name or path.resolve().name for path in own]
        if len(set(names)) < len(names):  # as in */homework
            names = [path.as_posix() for path in own]
        return [*map(self._own, names, own), *map(self._uploaded, uploads.values())]

    def _download(self, path: Path, fewest: int, wrappers: int = 2) -> list[Path] | None:
        """The entries of a download of `fewest` students or more, or None for a student's work."""
        if _is_zip(path) and any(_labels(Path(part), True) for part in names_in(path)):
            try:
                path = unpack(path, self._new_folder(), Allowance(*FOR_A_CLASS))
            except ValueError as error:
                raise ValueError(f"cannot read {path}: {error}") from None
        if not path.is_dir():
            if not _is_zip(path):
                self.skipped.append(f"{path.name!r} is not a folder or a zip")
            return None if _is_zip(path) else []
        entries = _entries(path)
        # A student's own plot_2024_11_final.py is named as Canvas would name it, so count.
        if students := {(x["name"], x["id"]) for entry in entries if (x := _labels(entry, True))}:
            others = sum(self._holds_an_answer(entry) for entry in entries if not _labels(entry))
            return entries if len(students) >= max(fewest, others + 1) else None
        is_wrapper = len(entries) == 1 and (entries[0].is_dir() or _is_zip(entries[0]))
        return self._download(entries[0], fewest, wrappers - 1) if is_wrapper and wrappers else None

    def _holds_an_answer(self, path: Path) -> bool:
        return any(self._exercise(x.name) for x in (path, *path.glob("*"), *path.glob("*/*")))

    def _own(self, name: str, path: Path) -> Submission:
        submission = Submission(_text(name))
        self._gather(
            submission, [(x, x.name, 0) for x in _entries(path) or [path][: path.is_file()]]
        )
        return submission

    def _uploaded(self, entries: list[Path]) -> Submission:
        labels = [_labels(entry) or {} for entry in entries]
        late = any(x["late"] for x in labels) if "late" in labels[0] else None
        submission = Submission(_text(labels[0]["name"]), labels[0]["id"], late)
        uploads = []
        for entry, label in zip(entries, labels, strict=True):
            for path in _entries(entry) if entry.is_dir() else [entry]:
                name = label["file"] or entry.name if path is entry else path.name
                uploads.append((int(label.get("upload") or _original(name)[1]), name, path))
        # Under their own names and in one folder, a student's files can import each other.
        folder, starts = self._new_folder(), []
        for upload, name, path in sorted(uploads):
            if name.lower().endswith(_CODE) and path.is_file():
                is_helper = path.suffix == ".py" and not self._exercise(name)
                copy = folder / (f"{_original(name)[0]}.py" if is_helper else name)
                path = Path(shutil.copyfile(path, copy))
            starts.append((path, name, upload))
        self._gather(submission, starts)
        return submission

    def _gather(self, submission: Submission, starts: list[tuple[Path, str, int]]) -> None:
        """Walk down from each (path, name, upload), level by level, opening zips on the way."""
        allowance, ungraded = Allowance(), submission.ungraded
        waiting = deque((path, name, -upload, 0, 0) for path, name, upload in starts)
        for _ in range(allowance.files):
            if not waiting:
                return
            path, shown, age, zips, depth = waiting.popleft()
            try:
                if _is_zip(path):
                    if zips == DEEPEST_ZIP:
                        raise ValueError(f"it is inside {DEEPEST_ZIP} zips already")
                    path, zips, depth = unpack(path, self._new_folder(), allowance), zips + 1, -1
                if path.is_dir():
                    if depth == DEEPEST_FOLDER:
                        raise ValueError(f"it is more than {DEEPEST_FOLDER} folders down")
                    for x in _entries(path):
                        waiting.append((x, f"{shown}/{x.name}", age, zips, depth + 1))
                elif path.suffix.lower() in _CODE:
                    exercise = self._exercise(path.name)
                    copy = (path.stem != exercise), -_original(path.name)[1], path.suffix != ".py"
                    submission.code.append(File(path, shown, exercise, (age, zips, depth, *copy)))
                else:
                    raise ValueError("it is not a .py, .ipynb or .zip file")
            except (OSError, ValueError) as error:
                ungraded[shown] = str(error)
        if waiting:
            ungraded[f"{waiting[0][1]} and the rest"] = f"there are over {allowance.files:,} files"

    def _exercise(self, file: str) -> str | None:
        """The exercise that a file is named for, perhaps as a copy."""
        stems = (Path(file).stem, _original(file)[0]) if file.lower().endswith(_CODE) else ()
        return next(filter(None, (self._names.get(_plain(stem)) for stem in stems)), None)

    def _new_folder(self) -> Path:
        return Path(mkdtemp(dir=self._scratch))


def _labels(path: Path, is_work: bool = False) -> dict[str, str] | None:
    """What the name of an entry in a download says. With `is_work`, Canvas's must hold code."""
    is_code = path.suffix.lower() in (*_CODE, ".zip")
    is_canvas = not path.is_dir() and (is_code or not is_work)
    matches = (layout.fullmatch(path.name) for layout in _LAYOUTS[: 3 if is_canvas else 1])
    return next((match.groupdict("") for match in matches if match), None)


def _original(file: str) -> tuple[str, int]:
    """The stem of a file before it was copied, and the number of the copy."""
    match = _COPY.fullmatch(Path(file).stem)
    return (match[1], int(match[2] or match[3] or 0)) if match else (file, 0)


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if not is_clutter(path.name))


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _text(name: str) -> str:
    """A name on one line, with its accents joined to their letters, which macOS keeps apart."""
    return printable(unicodedata.normalize("NFC", name)).replace("\n", " ")
