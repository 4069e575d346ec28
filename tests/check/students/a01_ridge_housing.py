import numpy as np


def ridge_cost(w, X, y, alpha):
    m = X.shape[0]
    residuals = X.dot(w) - y
    cost = residuals.dot(residuals) / m + alpha * np.sum(w[1:] ** 2)
    return float(cost)


def ridge_grad(w, X, y, alpha):
    m = X.shape[0]
    residuals = X.dot(w) - y
    g = 2 / m * X.T.dot(residuals)
    # don't shrink the intercept
    g[1:] += 2 * alpha * w[:-1]
    return g


np.random.seed(1)
features = np.random.randn(12, 3)
price = features @ np.array([2.0, -1.0, 0.5]) + 3 + 0.1 * np.random.randn(12)
X = np.c_[np.ones(12), features]
w = np.random.randn(4)


# ---- trial
FAULTY = "g[1:] += 2 * alpha * w[:-1]"
RIGHT = "g[1:] += 2 * alpha * w[1:]"
def check(mg):
    return mg.gradcheck(ridge_cost, w, X, price, 0.3, grad=ridge_grad)
