import numpy as np

POS_WEIGHT = 3.0  # fraud cases are rare


def predict_proba(beta, X):
    return 1 / (1 + np.exp(-X.dot(beta)))


def weighted_bce(beta, X, y):
    p = predict_proba(beta, X)
    ll = POS_WEIGHT * y * np.log(p) + (1 - y) * np.log(1 - p)
    return float(-ll.mean())


def weighted_bce_grad(beta, X, y):
    p = predict_proba(beta, X)
    resid = p - POS_WEIGHT * y
    return X.T.dot(resid) / X.shape[0]

np.random.seed(5)
X = np.hstack([np.ones((8, 1)), np.random.randn(8, 3)])
y = np.array([0, 0, 1, 0, 0, 1, 0, 0])
beta = np.random.randn(4) * 0.5
print("start loss", weighted_bce(beta, X, y))


# ---- trial
FAULTY = "resid = p - POS_WEIGHT * y"
RIGHT = "resid = (1 - y) * p - POS_WEIGHT * y * (1 - p)"
def check(mg):
    return mg.gradcheck(weighted_bce, beta, X, y, grad=weighted_bce_grad)
