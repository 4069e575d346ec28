"""The engine stands by itself, and the layers above keep to its public names."""

import ast
import graphlib
import re
import shutil
import sys

from tests.helpers import ROOT, run_python

PACKAGE = ROOT / "minigrad"
ENGINE = sorted((PACKAGE / "engine").glob("*.py"))

LESSON = """
import sys
sys.modules["minigrad"] = None
import numpy as np
from engine import Tensor, log, relu, sigmoid

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2))

def train(model, shapes, y):
    weights = [Tensor(rng.normal(size=shape), requires_grad=True) for shape in shapes]
    for _ in range(300):
        p = sigmoid(model(*weights))
        loss = (y.T @ log(p) + (1 - y).T @ log(1 - p)) * (-1 / len(y))
        loss.backward()
        if len(weights) == 1:
            assert np.allclose(weights[0].grad, X.T @ (p.node.value - y) / len(y))
        for w in weights:
            w.rebind(w.node.value - 0.5 * w.grad)
            w.grad = None
    print(np.mean((p.node.value > 0.5) == y))

train(lambda w: X @ w, [(2, 1)], 1.0 * (X[:, :1] > X[:, 1:]))
exclusive_or = 1.0 * (X[:, :1] * X[:, 1:] > 0)
train(lambda W, b, v, c: relu(X @ W + b) @ v + c, [(2, 16), 16, (16, 1), 1], exclusive_or)
"""


def test_a_copy_of_the_folder_trains_logistic_regression_and_the_mlp(tmp_path):
    shutil.copytree(PACKAGE / "engine", tmp_path / "engine")
    done = run_python("-c", LESSON, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [float(accuracy) > 0.95 for accuracy in done.stdout.split()] == [True, True]


def test_it_imports_only_numpy_and_has_no_cycle():
    inside, outside = {path.stem: set() for path in ENGINE}, set()
    for path in ENGINE:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                outside |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                (inside[path.stem] if node.level else outside).add(node.module)
    assert {name.partition(".")[0] for name in outside} - sys.stdlib_module_names == {"numpy"}
    graphlib.TopologicalSorter(inside).prepare()


def test_the_walkthrough_names_every_file_class_and_function():
    page = (ROOT / "docs" / "engine.md").read_text(encoding="utf-8")
    names = [path.name for path in ENGINE if path.stem != "__init__"]
    for path in ENGINE:
        names += re.findall(r"^(?:def|class) ([a-zA-Z]\w+)", path.read_text("utf-8"), re.MULTILINE)
    assert [name for name in names if name not in page] == []


def test_only_the_lowest_layers_touch_a_tensors_private_fields():
    assert [
        path.name
        for path in PACKAGE.rglob("*.py")
        if path.relative_to(PACKAGE).parts[0] not in ("engine", "ops", "autodiff")
        and re.search(r"(?<!self)\._(node|view)\b", path.read_text(encoding="utf-8"))
    ] == []
