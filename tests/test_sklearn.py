import numpy as np
import pytest
from sklearn.datasets import load_iris, make_circles
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import check_estimator

from minigrad.sklearn import Classifier, Regressor
from tests.helpers import close


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(("model", "epochs"), [("logistic", None), ("logistic", 12), ("mlp", 12)])
def test_check_estimator(model, epochs):
    results = check_estimator(Classifier(model, epochs=epochs), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert len(results) > 40


@pytest.mark.parametrize("first_row", [0, 50], ids=["three classes", "two classes"])
@pytest.mark.parametrize(("optimizer", "tolerance"), [(None, 1e-4), ("adam", 0.01)])
def test_it_finds_the_coefficients_that_scikit_learn_does(first_row, optimizer, tolerance):
    X, y = load_iris(return_X_y=True)
    X, y = scale(X[first_row:]), np.array(["c", "a", "b"])[y[first_row:]]
    ours = Classifier(l2=4, optimizer=optimizer, random_state=0).fit(X, y)
    theirs = LogisticRegression(tol=1e-10).fit(X, y, np.full(len(y), 1 / 4))  # as a penalty of 4
    close(ours.coef_, theirs.coef_, tolerance)
    close(ours.predict_proba(X), theirs.predict_proba(X), tolerance)
    close(ours.intercept_, theirs.intercept_, tolerance)
    assert list(ours.classes_) == list(theirs.classes_)


@pytest.mark.parametrize("l2", [0, 1])
def test_logistic_regression_reaches_its_optimum_on_features_of_any_scale(rng, l2):
    Z = rng.normal(size=(200, 4)) * [1, 1, 1, 0]
    y, scales = Z.sum(1) + rng.normal(size=200) > 0, np.array([1e6, 1, 1e-2, 1])
    X = (Z + 10.1) * scales
    fitted = Classifier(l2=l2).fit(X, y)
    errors = fitted.predict_proba(X)[:, 1] - y
    close(errors.mean(), 0, 1e-5)  # at the optimum, the hand-derived gradient vanishes
    close((X.T @ errors + l2 * fitted.coef_[0]) / 200 / scales, np.zeros(4), 1e-4)
    assert fitted.history_.accuracy[-1] == fitted.score(X, y)


def test_features_that_say_nothing_leave_the_start_as_it_is():
    close(Classifier().fit([[1], [1]], [0, 1]).history_.loss, [np.log(2)])


def test_a_grid_search_over_a_pipeline_finds_the_better_model():
    X, y = make_circles(120, noise=0.05, factor=0.4, random_state=0)
    classifier = Classifier(hidden=[64], random_state=np.random.RandomState(0))
    grid = {"classifier__model": ["logistic", "mlp"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), classifier), grid, cv=2).fit(X, y)
    assert search.best_params_ == {"classifier__model": "mlp"}
    assert search.best_score_ > 0.95
    assert not hasattr(search.best_estimator_[-1], "coef_")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(("model", "epochs"), [("linear", None), ("linear", 12), ("mlp", 12)])
def test_check_regressor(model, epochs):
    results = check_estimator(Regressor(model, epochs=epochs), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert len(results) > 40


@pytest.mark.parametrize("l2", [0, 3])
def test_ridge_regression_on_features_of_any_scale(rng, l2):
    Z = rng.normal(size=(5000, 3))
    X, y = (Z + 10.1) * [1e3, 1, 1e-2], 1e4 * (Z.sum(1) + rng.normal(size=5000))
    ours, theirs = (
        Regressor(l2=l2).fit(np.c_[X, np.full(5000, 0.1)], y),
        Ridge(l2, solver="svd").fit(X, y),
    )
    close(ours.coef_, [*theirs.coef_, 0], 1e-8)
    close(ours.intercept_, theirs.intercept_, 1e-8)


@pytest.mark.parametrize("l2", [0, 3])
def test_ridge_regression_with_far_more_features_than_rows(rng, l2):
    X, y = rng.normal(size=(20, 50_000)), rng.normal(size=20)
    close(Regressor(l2=l2).fit(X, y).coef_, Ridge(l2 + 1e-6, solver="svd").fit(X, y).coef_, 1e-9)


def test_an_even_chance_gives_the_label_that_the_network_does():
    fitted = Classifier().fit([[1], [1]], ["no", "yes"])
    assert (fitted.network_.predict([[1]])[0], fitted.predict([[1]])[0]) == (1, "yes")
