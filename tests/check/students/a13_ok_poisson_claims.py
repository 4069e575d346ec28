import numpy as np
from math import lgamma

np.random.seed(13)
X = np.c_[np.ones(11), np.random.randn(11, 2)]
claims = np.random.poisson(3, 11)


def loss(w, X, y):
    rate = np.exp(np.clip(X.dot(w), -30, 30))
    const = sum(lgamma(k + 1) for k in y)
    return (np.sum(rate - y * np.log(rate + 1e-12)) + const) / len(y)


def gradient(w, X, y):
    rate = np.exp(X.dot(w))
    return np.mean((rate - y)[:, None] * X, axis=0)


w = np.zeros(3)


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(loss, w, X, claims, grad=gradient)
