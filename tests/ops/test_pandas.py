"""Code written for pandas gets pandas' value or is refused. It never gets NumPy's silently."""

import numpy as np
import pandas as pd
import pytest

import minigrad as mg
from tests.helpers import close, leaf

FRAME = pd.DataFrame([[1.0, 2.0], [3.0, 5.0]])
SERIES = pd.Series([1.0, 2.0, 4.0])
SHUFFLED = pd.Series([1.0, 2.0, 4.0], index=[2, 0, 1])
GAPPED = pd.Series([1.0, np.nan, 4.0])


def as_pandas_or_refused(compute, expected):
    try:
        result = compute()
    except Exception as error:
        assert ".to_numpy()" in str(error)
    else:
        close(result, np.asarray(expected))


@pytest.mark.parametrize(
    ("f", "data"),
    [
        pytest.param(lambda d: (d[0] ** 2).sum(), FRAME, id="a column by its label"),
        pytest.param(lambda d: d.mean().sum(), FRAME, id="the mean of each column"),
        pytest.param(lambda d: (d.sum() ** 2).sum(), FRAME, id="the sum of each column"),
        pytest.param(lambda s: s[0] ** 2, SHUFFLED, id="an element by its label"),
        pytest.param(lambda s: s.var(), SERIES, id="the sample variance"),
        pytest.param(lambda s: (s**2).sum(), GAPPED, id="a missing value"),
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_a_differentiated_pandas_argument_keeps_its_meaning(f, data, nested):
    g, argument = (lambda p: f(p["data"]), {"data": data}) if nested else (f, data)
    as_pandas_or_refused(lambda: mg.value_and_grad(g)(argument)[0], f(data))


MIXED = {
    "std": lambda w: (SERIES * w).std(),
    "var, with the tensor first": lambda w: (w * SERIES).var(),
    "std after a ufunc": lambda w: np.multiply(SERIES, w).std(),
    "std several steps later": lambda w: np.exp((w - SERIES) / 2).std(),
    "column means": lambda w: (FRAME * w).mean(),
    "column maxima": lambda w: (w + FRAME).max(),
    "a column": lambda w: (FRAME / w)[0],
    "a label": lambda w: (SHUFFLED * w)[0],
    "aligned labels": lambda w: (SERIES * w * SHUFFLED).sum(),
    "a sum with a gap": lambda w: (GAPPED * w).sum(),
    "a mean with a gap": lambda w: np.mean((w - GAPPED) ** 2),
}


@pytest.mark.parametrize("name", MIXED)
@pytest.mark.parametrize("make", [leaf, mg.Tensor])
def test_arithmetic_between_pandas_and_a_tensor_keeps_pandas_meaning(name, make):
    as_pandas_or_refused(lambda: MIXED[name](make(2.0)), MIXED[name](2.0))


def test_the_gradient_is_that_of_pandas_value():
    as_pandas_or_refused(lambda: mg.grad(lambda w: (SERIES * w).std())(2.0), SERIES.std())
    as_pandas_or_refused(lambda: mg.grad(lambda w: (GAPPED * w).sum())(2.0), 5.0)
    as_pandas_or_refused(lambda: mg.grad(lambda d: (d[0] ** 2).sum())(FRAME), [[2, 0], [6, 0]])


def test_the_advice_works():
    close(mg.grad(lambda w: (SERIES.to_numpy() * w).std())(2.0), SERIES.std(ddof=0))
    close(mg.grad(lambda w: (FRAME.to_numpy() @ w).sum())(np.ones(2)), [4, 7])


def test_an_argument_that_is_not_differentiated_arrives_as_it_was():
    close(mg.grad(lambda w, d: w * d[0].std())(2.0, FRAME), FRAME[0].std())


def test_fit_and_predict_still_take_tables(rng):
    X = pd.DataFrame(rng.normal(size=(20, 2)), columns=["a", "b"])
    y = (X["a"] > 0).astype(int)
    model, twin = mg.nn.LogisticRegression(2), mg.nn.LogisticRegression(2)
    mg.fit(model, X, y, epochs=2, rng=0)
    mg.fit(twin, X.to_numpy(), y.to_numpy(), epochs=2, rng=0)
    close(model.predict_output(X), twin.predict_output(X.to_numpy()))
