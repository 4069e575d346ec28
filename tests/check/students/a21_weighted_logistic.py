import numpy as np


def propagate(w, b, X, Y, pos_weight):
    m = X.shape[1]
    A = 1 / (1 + np.exp(-(np.dot(w.T, X) + b)))
    cost = -1 / m * np.sum(pos_weight * Y * np.log(A) + (1 - Y) * np.log(1 - A))

    dZ = pos_weight * (A - Y)
    dw = np.dot(X, dZ.T) / m
    db = np.sum(dZ) / m
    cost = float(np.squeeze(cost))
    return cost, (dw, db)


np.random.seed(21)
X = np.random.randn(3, 10)
Y = np.array([[0, 0, 1, 0, 0, 0, 1, 0, 0, 1]])
w = np.random.randn(3, 1) * 0.5
b = -0.2


# ---- trial
FAULTY = "dZ = pos_weight * (A - Y)"
RIGHT = "dZ = (1 - Y) * A - pos_weight * Y * (1 - A)"
def check(mg):
    return mg.gradcheck(propagate, w, b, X, Y, 4.0, argnums=(0, 1))
