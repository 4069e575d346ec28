"""The hand-derived gradients of logistic regression and the MLP, and the diabetes experiment."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, optim
from tests.helpers import close, leaf


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def two_branch_sigmoid(z):
    return np.where(z >= 0, 1 / (1 + np.exp(-z)), np.exp(z) / (1 + np.exp(z)))


def sample(rng, rows):
    return rng.normal(size=(rows, 3)), rng.integers(0, 2, (rows, 1))


def mlp_gradients(W1, b1, W2, b2, X, y):
    z1 = X @ W1 + b1
    a1 = np.maximum(0, z1)
    delta2 = (sigmoid(a1 @ W2 + b2) - y) / len(X)
    delta1 = delta2 @ W2.T * (z1 > 0)
    return [X.T @ delta1, delta1.sum(axis=0), a1.T @ delta2, delta2.sum(axis=0)]


@pytest.mark.parametrize("rows", [1, 7])
def test_the_logistic_gradient(rows, rng):
    (X, y), w = sample(rng, rows), leaf(rng.normal(size=(3, 1)))
    p = mg.sigmoid(X @ w)
    (-(y * mg.log(p) + (1 - y) * mg.log(1 - p)).mean()).backward()
    close(w.grad, X.T @ (sigmoid(X @ w.data) - y) / rows)


@pytest.mark.parametrize("squash", [sigmoid, two_branch_sigmoid])
@pytest.mark.parametrize("guard", [lambda p: p, lambda p: np.clip(p, 1e-15, 1 - 1e-15)])
def test_a_plain_numpy_loss_with_a_column_of_labels(squash, guard, rng):
    def loss(theta, X, y):
        p = guard(squash(X @ theta))
        assert (p >= 0.5).astype(int).shape == y.shape
        return -(y * np.log(p) + (1 - y) * np.log(1 - p)).mean()

    (X, y), theta = sample(rng, 7), rng.normal(size=(3, 1))
    value, gradient = mg.value_and_grad(loss)(theta, X, y)
    close(value, loss(theta, X, y))
    close(gradient, X.T @ (sigmoid(X @ theta) - y) / 7)


def test_a_plain_numpy_l2_cost_with_a_vector_of_labels(rng):
    def cost(w, b, X, y, lam):
        f, m = sigmoid(np.dot(X, w) + b), len(y)
        return -(y @ np.log(f) + (1 - y) @ np.log(1 - f)) / m + lam / (2 * m) * (w @ w)

    (X, y), w = sample(rng, 7), rng.normal(size=3)
    error = sigmoid(X @ w + 0.4) - y.ravel()
    dw, db = mg.grad(cost, (0, 1))(w, 0.4, X, y.ravel(), 10)
    close(dw, X.T @ error / 7 + 10 / 7 * w)
    close(db, error.mean())


def test_the_four_mlp_gradients(rng):
    def loss(W1, b1, W2, b2):
        p = sigmoid(np.maximum(0, X @ W1 + b1) @ W2 + b2)
        return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))

    (X, y), model = sample(rng, 7), nn.MLP([3, 5, 1], rng=0)
    weights = [rng.normal(size=p.shape) for p in model.parameters()]
    model.load_state_dict(dict(zip(model.state_dict(), weights, strict=True)))
    nn.binary_cross_entropy(model(X), y).backward()
    plain = mg.grad(loss, (0, 1, 2, 3))(*weights)
    for p, g, expected in zip(
        model.parameters(), plain, mlp_gradients(*weights, X, y), strict=True
    ):
        close(p.grad, expected)
        close(g, expected)


@pytest.mark.parametrize("optimizer", [optim.SGD, optim.Adam])
def test_a_whole_trajectory_matches_plain_numpy(optimizer, rng):
    (X, y), model = sample(rng, 50), nn.MLP([3, 5, 1], rng=0)
    weights = list(model.state_dict().values())
    history = mg.fit(
        model, X, y, optimizer(model.parameters(), lr=0.01), epochs=30, batch_size=16, l2=2, rng=1
    )

    shuffler, step = np.random.default_rng(1), 0
    means, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
    for loss, accuracy in zip(history.loss, history.accuracy, strict=True):
        for batch in np.split(shuffler.permutation(50), [16, 32, 48]):
            step += 1
            for i, g in enumerate(mlp_gradients(*weights, X[batch], y[batch])):
                g = g + 2 / 50 * weights[i] * (g.ndim == 2)
                if optimizer is optim.Adam:
                    means[i] = 0.9 * means[i] + 0.1 * g
                    squares[i] = 0.999 * squares[i] + 0.001 * g**2
                    g = (
                        means[i]
                        / (1 - 0.9**step)
                        / (np.sqrt(squares[i] / (1 - 0.999**step)) + 1e-8)
                    )
                weights[i] = weights[i] - 0.01 * g
        W1, b1, W2, b2 = weights
        p = sigmoid(np.maximum(0, X @ W1 + b1) @ W2 + b2)
        penalty = 2 / (2 * 50) * ((W1**2).sum() + (W2**2).sum())
        close(loss, -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)) + penalty)
        close(accuracy, np.mean((p >= 0.5) == y))
    for parameter, expected in zip(model.parameters(), weights, strict=True):
        close(parameter, expected)


def experiment(model, optimizer, diabetes, seed=0):
    history = mg.fit(model, *diabetes, optimizer(model.parameters(), lr=0.001), rng=seed)
    return round(100 * history.accuracy[-1], 2), round(history.loss[-1], 4)


def test_diabetes_logistic_regression(diabetes):
    assert experiment(nn.LogisticRegression(8), optim.SGD, diabetes) == (76.43, 0.5088)
    accuracy, loss = experiment(nn.LogisticRegression(8), optim.Adam, diabetes)
    assert 78.1 <= accuracy <= 78.6
    assert loss == 0.4710


def test_diabetes_mlp(diabetes):
    runs = [experiment(nn.MLP([8, 16, 1], rng=i), optim.SGD, diabetes, i) for i in range(7)]
    accuracy, loss = np.median(runs, axis=0)
    assert 71.7 <= accuracy <= 77.0
    assert 0.47 <= loss <= 0.54


# The bias, the weights and the cost that scikit-learn finds with C = 1 / λ.
OPTIMA = {
    0: "-0.871102 0.414802 1.123544 -0.257178 0.009867 "
    "-0.137247 0.706756 0.312961 0.174749 0.4709931",
    10: "-0.835224 0.365017 0.988442 -0.205971 0.005072 "
    "-0.086814 0.620167 0.278995 0.186769 0.4832282",
}


@pytest.mark.parametrize("l2", OPTIMA)
def test_diabetes_optimum(l2, diabetes):
    model = nn.LogisticRegression(8)
    descent = optim.SGD(model.parameters(), lr=1)
    history = mg.fit(model, *diabetes, descent, epochs=400, batch_size=None, l2=l2)
    found = [model.bias.item(), *model.weight.data.ravel(), history.loss[-1]]
    np.testing.assert_allclose(found, np.array(OPTIMA[l2].split(), float), rtol=0, atol=1e-5)
