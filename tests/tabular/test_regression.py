"""A measurement as the target."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as oracle
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from minigrad import tabular
from minigrad.data import PENGUINS, stratified_split
from tests.helpers import close


@pytest.fixture(scope="module")
def progression():
    """The table, then its standardised training and held-out rows for the seed 0."""
    table = load_diabetes(as_frame=True, scaled=False).frame
    X, y = table.drop(columns="target").to_numpy(), table["target"].to_numpy()
    kept, held_out = stratified_split(np.zeros(len(y)), 0.2, 0)
    X = StandardScaler().fit(X[kept]).transform(X)
    return table, (X[kept], y[kept]), (X[held_out], y[held_out])


@pytest.mark.parametrize("l2", [0, 1, 50])
def test_linear_regression_is_the_ridge_optimum(progression, l2):
    table, training, (X, y) = progression
    best, run = Ridge(l2).fit(*training), tabular.train(table, "target", l2=l2)
    close(run.test.predicted, best.predict(X), 1e-8)
    summary = run.summary()
    close(summary["test"]["r2"], best.score(X, y), 1e-8)
    close(summary["test"]["rmse"], oracle.root_mean_squared_error(y, best.predict(X)), 1e-8)
    close(summary["baseline"]["mae"], np.abs(y - training[1].mean()).mean())
    squares = np.sum((best.predict(training[0]) - training[1]) ** 2) + l2 * best.coef_ @ best.coef_
    close(summary["train"]["cost"], squares / len(training[1]), 1e-8)


def test_descent_minimises_the_same_cost_in_the_same_units(progression):
    exact, adam = (
        tabular.train(progression[0], "target", l2=50, optimizer=name) for name in (None, "adam")
    )
    close(adam.history.loss[-1], exact.history.loss[-1], 1e-4)
    close(adam.test.predicted, exact.test.predicted, 0.01)


def test_with_no_penalty_collinear_categories_get_their_means():
    table = pd.DataFrame({"c": list("aabbcc"), "y": [1.0, 2, 4, 6, 10, 11]})
    run = tabular.train(table, "y", l2=0, test_size=0)
    close(run.train.predicted, [1.5, 1.5, 5, 5, 10.5, 10.5], 1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_mlp_does_as_well_as_scikit_learns(progression):
    table, (X_train, y_train), (X, y) = progression
    mean, scale = y_train.mean(), y_train.std()
    peer = MLPRegressor(random_state=0).fit(X_train, (y_train - mean) / scale)
    ours = tabular.train(table, "target", model="mlp").test.scores["r2"]
    assert ours > peer.score(X, (y - mean) / scale) - 0.02


@pytest.mark.parametrize("model", [None, "mlp"])
def test_a_saved_regression_predicts_in_the_targets_units(tmp_path, model):
    table = pd.read_csv(PENGUINS).dropna(subset="body_mass_g")
    run = tabular.train(table, "body_mass_g", model=model, epochs=model and 20, test_size=0)
    run.model.save(tmp_path / "model")
    found = tabular.predict(tmp_path / "model", table)
    assert list(found) == ["prediction"]
    close(found["prediction"], run.train.predicted)
    assert oracle.r2_score(table["body_mass_g"], found["prediction"]) > 0.85
    with pytest.raises(ValueError, match="for two classes"):
        run.model.predict(table, threshold=0.5)


ROW = np.arange(300)


@pytest.mark.parametrize(
    ("y", "options", "task"),
    [
        (40 + ROW % 42, {}, "regress"),  # exam scores
        (ROW % 100, {}, "regress"),
        (np.minimum(ROW % 15, ROW // 20), {}, "regress"),  # a count, with a thin tail
        ([f"${i},500" for i in ROW + 1], {}, "regress"),
        (ROW[:8] * 1.5, {}, "regress"),
        (ROW % 10, {}, "classify"),
        (ROW % 26 + 1, {}, "classify"),  # the letters' codes
        (ROW % 10, {"task": "regress"}, "regress"),
        (ROW % 10, {"model": "linear"}, "regress"),
        (40 + ROW % 42, {"task": "classify"}, "classify"),
        (40 + ROW % 42, {"categorical": "y"}, "classify"),
    ],
)
def test_the_task_suits_the_target(rng, y, options, task):
    run = tabular.train(pd.DataFrame({"x": rng.random(len(y)), "y": y}), "y", epochs=1, **options)
    assert run.summary()["task"] == task
    assert f"The task is to {task}." in str(run)


@pytest.mark.parametrize("rows", [50, 900], ids=["read as text", "read as numbers"])
def test_the_target_is_read_with_the_files_decimal_mark(tmp_path, rows):
    table = pd.DataFrame({"x": np.arange(rows) + 0.5}).eval("y = x / 4 + 1")
    table.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    close(tabular.train(tmp_path / "t.csv", "y", test_size=0).train.y, table["y"])
