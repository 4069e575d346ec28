import re

from matplotlib.image import imread

from tests.helpers import run_python

FILES = {"graph.svg", "backprop.html", "mlp.svg", "curves.png"}


def test_the_demo_trains_checks_and_draws(tmp_path):
    done = run_python("-m", "minigrad", "demo", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    baseline, *models = map(float, re.findall(r"^\D.{18} +([\d.]+)%", done.stdout, re.MULTILINE))
    assert len(models) == 2 and min(models) > baseline + 30
    assert float(re.search(r"largest difference: (\S+)", done.stdout)[1]) < 1e-12
    assert "∂L/∂weight = Xᵀ ∂L/∂z = Xᵀ (p − y) / m" in done.stdout
    assert "finite differences: pass" in done.stdout

    folder = tmp_path / "minigrad-demo"
    assert {path.name for path in folder.iterdir()} == FILES
    assert set(re.findall(r"minigrad-demo[/\\](\S+)", done.stdout)) == FILES
    assert "σ′(z)" in (folder / "graph.svg").read_text(encoding="utf-8")
    assert "layers.0.weight" in (folder / "mlp.svg").read_text(encoding="utf-8")
    assert '"phase":"backward"' in (folder / "backprop.html").read_text(encoding="utf-8")
    assert imread(folder / "curves.png").std() > 0


def test_out_makes_its_folder(tmp_path):
    done = run_python("-m", "minigrad", "demo", "--out", "a b/c", cwd=tmp_path)
    assert done.returncode == 0
    assert {path.name for path in (tmp_path / "a b" / "c").iterdir()} == FILES


def test_a_file_in_the_way_is_left_alone(tmp_path):
    notes = tmp_path / "notes"
    notes.write_text("mine", encoding="utf-8")
    done = run_python("-m", "minigrad", "demo", "--out", notes)
    assert (done.returncode, done.stdout) == (2, "")
    assert len(done.stderr.splitlines()) == 1 and "is a file" in done.stderr
    assert notes.read_text(encoding="utf-8") == "mine"
