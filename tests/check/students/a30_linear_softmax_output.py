import numpy as np


def output_forward(A_prev, W, b):
    Z = np.dot(W, A_prev) + b
    expZ = np.exp(Z - np.max(Z, axis=0))
    S = expZ / np.sum(expZ, axis=0)
    cache = (A_prev, W, S)
    return S, cache


def output_backward(dS, cache):
    A_prev, W, S = cache
    dZ = dS * S * (1 - S)
    dW = np.dot(dZ, A_prev.T)
    db = np.sum(dZ, axis=1, keepdims=True)
    dA_prev = np.dot(W.T, dZ)
    return dA_prev, dW, db


np.random.seed(30)
A_prev = np.random.randn(4, 5)
W = np.random.randn(3, 4)
b = np.random.randn(3, 1)


# ---- trial
FAULTY = "dZ = dS * S * (1 - S)"
RIGHT = "dZ = S * (dS - np.sum(dS * S, axis=0, keepdims=True))"
def check(mg):
    return mg.gradcheck(output_forward, A_prev, W, b, backward=output_backward)
