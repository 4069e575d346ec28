import nbformat
from nbclient import NotebookClient

from tests.helpers import ROOT

WITH_A_BAR = "mg.fit(model, features, male, epochs=3, progress=True);"


def test_the_tutorial_runs_and_shows_its_pictures(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(ROOT / "examples" / "tutorial.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(WITH_A_BAR))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [
        (kind, str(data)) for output in outputs for kind, data in output.get("data", {}).items()
    ]

    assert [output for output in outputs if output.get("name") == "stderr"] == []
    assert sum("image/svg+xml" in data for kind, data in shown if kind == "text/html") >= 2
    assert sum(kind == "image/png" for kind, _ in shown) == 5  # two plots, and three to print
    assert any("<iframe" in data for kind, data in shown if kind == "text/html")
    assert any("1/m" in data for kind, data in shown if kind == "text/html")
    assert any(r"\frac{p - y}{m}" in data for kind, data in shown if kind == "text/latex")
    assert "epoch 3/3" in "".join(output.text for output in notebook.cells[-1].outputs)
