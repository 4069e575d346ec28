import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from minigrad.data import polynomial
from minigrad.data.columns import tidy
from minigrad.tabular import encoding
from minigrad.tabular.encoding import Encoder
from tests.helpers import close


def table_of(**columns):
    return tidy(pd.DataFrame(columns), list(columns))


@pytest.mark.parametrize("degree", [1, 2, 4])
def test_polynomial_agrees_with_scikit_learn(rng, degree):
    X = rng.normal(size=(7, 3))
    close(polynomial(X, degree), PolynomialFeatures(degree, include_bias=False).fit_transform(X))


@pytest.mark.parametrize(("columns", "degree"), [(100, 3), (2, 10**9)])
def test_too_many_terms_are_refused_before_any_is_made(columns, degree):
    with pytest.raises(ValueError, match="past the limit"):
        polynomial(np.ones((2, columns)), degree)


def test_all_is_fitted_on_the_training_rows(rng, monkeypatch):
    monkeypatch.setattr(encoding, "_BLOCK", 30)
    X, training = rng.normal(5, 3, (40, 2)), np.arange(25)
    X[25:] += 100
    table = table_of(a=X[:, 0], b=X[:, 1])
    encoder, _ = Encoder.fit(table, training, (), degree=2)
    first = StandardScaler().fit(X[training]).transform(X)
    terms = PolynomialFeatures(2, include_bias=False).fit_transform(first)
    expected = StandardScaler().fit(terms[training]).transform(terms)
    close(encoder.encode(table, np.arange(40)), expected, 1e-10)
    assert encoder.inputs == ["a", "b", "a^2", "a × b", "b^2"]


def test_gaps_spellings_and_unseen_categories():
    table = table_of(x=[1, 3, None, 2, None], c=["a", " A", "b", None, "new"], same=[0.1] * 5)
    encoder, notes = Encoder.fit(table, np.arange(4), {"c"})
    unit = np.sqrt(1.5)
    assert encoder.inputs == ["x", "c = (empty)", "c = a", "c = b"]
    expected = [
        [-unit, -0.25, 0.5, -0.25],
        [unit, -0.25, 0.5, -0.25],
        [0, -0.25, -0.5, 0.75],
        [0, 0.75, -0.5, -0.25],
        [0, 0, 0, 0],
    ]
    close(encoder.encode(table, np.arange(5)), expected)
    assert "'a', 'A' count as one" in notes[0]
    assert "'same'" in notes[1]
    count, (_, unseen) = encoder.gaps(table, np.arange(5))
    assert count == 3
    assert "'new'" in unseen


def test_a_category_spelled_inf_is_not_the_empty_cell():
    table, rows = table_of(unit=[None, "INF", "CAV"]), np.arange(3)
    inputs = Encoder.fit(table, rows, {"unit"})[0].encode(table, rows)
    assert sorted(inputs.argmax(1)) == [0, 1, 2]
