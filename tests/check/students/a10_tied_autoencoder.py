import numpy as np


def sig(a):
    return 1 / (1 + np.exp(-a))


def reconstruction_error(W, X):
    code = sig(X @ W)
    X_hat = code @ W.T
    return np.sum((X_hat - X) ** 2) / len(X)


def reconstruction_grad(W, X):
    code = sig(X @ W)
    X_hat = code @ W.T
    d_out = 2 * (X_hat - X) / len(X)
    # decoder
    dW = d_out.T @ code
    # encoder
    d_code = d_out @ W
    d_pre = d_code * code * (1 - code)
    dW = X.T @ d_pre
    return dW


rng = np.random.default_rng(10)
X = rng.random((7, 5))
W = rng.normal(0, 0.5, (5, 2))


# ---- trial
FAULTY = "dW = X.T @ d_pre"
RIGHT = "dW += X.T @ d_pre"
def check(mg):
    return mg.gradcheck(reconstruction_error, W, X, grad=reconstruction_grad)
