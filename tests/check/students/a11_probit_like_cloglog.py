import numpy as np


# binary regression with the complementary log-log link
def predict(w, X):
    return 1 - np.exp(-np.exp(X @ w))


def nll(w, X, y):
    p = predict(w, X)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


def nll_grad(w, X, y):
    z = X @ w
    p = predict(w, X)
    dz = p - y
    return X.T @ dz / X.shape[0]


rng = np.random.default_rng(11)
X = np.hstack([np.ones((10, 1)), rng.normal(size=(10, 2))])
y = rng.integers(0, 2, 10)
w = np.array([-0.3, 0.4, 0.2])


# ---- trial
FAULTY = "dz = p - y"
RIGHT = "dz = (p - y) * np.exp(z) / p"
def check(mg):
    return mg.gradcheck(nll, w, X, y, grad=nll_grad)
