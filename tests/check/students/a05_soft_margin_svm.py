import numpy as np

C = 2.0


def objective(w, b, X, y):
    slack = np.maximum(0, 1 - y * (X.dot(w) + b))
    return 0.5 * w.dot(w) + C * slack.sum()


def subgradient(w, b, X, y):
    dw = w.copy()
    db = 0.0
    for i in range(len(y)):
        f = X[i].dot(w) + b
        if y[i] * f < 0:
            dw -= C * y[i] * X[i]
            db -= C * y[i]
    return dw, db


rs = np.random.RandomState(5)
X = np.vstack([rs.randn(6, 2) + 1, rs.randn(6, 2) - 1])
y = np.array([1] * 6 + [-1] * 6)
w = np.array([0.6, 0.3])
b = 0.1


# ---- trial
FAULTY = "if y[i] * f < 0:"
RIGHT = "if y[i] * f < 1:"
def check(mg):
    return mg.gradcheck(objective, w, b, X, y, grad=subgradient, argnums=(0, 1))
