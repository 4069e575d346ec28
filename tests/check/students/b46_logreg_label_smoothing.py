import numpy as np


def propagate(w, b, X, Y, smooth=0.1):
    # X is (features, m), Y is (1, m)
    m = X.shape[1]
    soft = Y * (1 - smooth) + smooth / 2
    A = 1 / (1 + np.exp(-(np.dot(w.T, X) + b)))
    cost = -np.sum(soft * np.log(A) + (1 - Y) * np.log(1 - A)) / m
    dZ = A - soft
    dw = np.dot(X, dZ.T) / m
    db = np.sum(dZ) / m
    return float(cost), (dw, db)

np.random.seed(18)
X = np.random.randn(3, 7)
Y = np.array([[1, 0, 1, 1, 0, 1, 1]])
w = np.random.randn(3, 1)
b = 0.3


# ---- trial
FAULTY = "cost = -np.sum(soft * np.log(A) + (1 - Y) * np.log(1 - A)) / m"
RIGHT = "cost = -np.sum(soft * np.log(A) + (1 - soft) * np.log(1 - A)) / m"
def check(mg):
    return mg.gradcheck(propagate, w, b, X, Y, argnums=(0, 1))
