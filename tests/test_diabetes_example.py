import re
import runpy
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from tests.helpers import ROOT, close, run_python

EXAMPLE = ROOT / "examples" / "diabetes.py"


def test_it_reproduces_the_lesson_and_plots_it(diabetes_file, tmp_path):
    done = run_python(EXAMPLE, diabetes_file, "--out", tmp_path / "plots")
    assert (done.returncode, done.stderr) == (0, "")
    sgd, adam, *_ = map(float, re.findall(r"trained on all rows +([\d.]+)%", done.stdout))
    assert sgd == 76.43 and 78.12 <= adam <= 78.52
    assert "Always answering 0 scores 65.10%" in done.stdout
    image = tmp_path / "plots" / "diabetes.png"
    assert str(image) in done.stdout and imread(image).std() > 0


def test_it_reads_a_spreadsheets_export(tmp_path):
    rows = [f"{i % 2};{i},5;{2 * i}" for i in range(8)]
    path = tmp_path / "export.csv"
    path.write_text("\n".join(["Outcome;BMI;Âge", *rows]), encoding="utf-16", newline="\r\n")
    X, y = runpy.run_path(EXAMPLE)["read"](path)
    close(X, np.column_stack([np.arange(8) + 0.5, 2 * np.arange(8)]))
    close(y, np.arange(8) % 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "there is no file"),
        ("", "table.csv"),
        ("Age,Outcome\n30,0\n,1\n", "'Age' has no number in row 3"),
        ("Age,Outcome\nold,0\nyoung,1\n", "'Age' must hold numbers"),
        ("Age,Outcome\n30,0\n40,2\n", "0 and 1"),
        ("Outcome\n0\n1\n", "expected measurements"),
        ("Age,Outcome\n30,0\n40,1\n", "at least 3 rows"),
    ],
)
def test_bad_input_is_one_line(content, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["diabetes.py", "table.csv"])
    if content is not None:
        (tmp_path / "table.csv").write_text(content, encoding="utf-8")
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(EXAMPLE, run_name="__main__")
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
