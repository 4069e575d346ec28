import numpy as np


def leaky(Z):
    return np.where(Z > 0, Z, 0.1 * Z)


def leaky_prime(Z):
    return np.where(Z > 0, 1.0, 0.01)


def fprop(params, X):
    Z1 = params["W1"].dot(X) + params["b1"]
    A1 = leaky(Z1)
    Z2 = params["W2"].dot(A1) + params["b2"]
    E = np.exp(Z2 - Z2.max(axis=0))
    return Z1, A1, E / E.sum(axis=0)


def compute_loss(params, X, Y):
    P = fprop(params, X)[2]
    return -np.sum(Y * np.log(P)) / X.shape[1]


def compute_grads(params, X, Y):
    m = X.shape[1]  # one example per column
    Z1, A1, P = fprop(params, X)
    dZ2 = (P - Y) / m
    dZ1 = params["W2"].T.dot(dZ2) * leaky_prime(Z1)
    return {
        "W1": dZ1.dot(X.T),
        "b1": dZ1.sum(axis=1, keepdims=True),
        "W2": dZ2.dot(A1.T),
        "b2": dZ2.sum(axis=1, keepdims=True),
    }

np.random.seed(8)
X = np.random.randn(3, 6)
Y = np.eye(3)[:, [0, 2, 1, 1, 0, 2]]
params = {"W1": np.random.randn(4, 3), "b1": np.zeros((4, 1)), "W2": np.random.randn(3, 4), "b2": np.zeros((3, 1))}


# ---- trial
FAULTY = "return np.where(Z > 0, 1.0, 0.01)"
RIGHT = "return np.where(Z > 0, 1.0, 0.1)"
def check(mg):
    return mg.gradcheck(compute_loss, params, X, Y, grad=compute_grads)
