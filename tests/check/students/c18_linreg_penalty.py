import numpy as np

rng = np.random.RandomState(18)

def linearRegCost(theta, X, y, lam):
    m = len(y)
    err = X.dot(theta) - y
    cost = err.dot(err) / (2 * m)
    cost += lam / (2 * m) * np.sum(theta[1:])
    grad = X.T.dot(err) / m
    grad[1:] += lam / m * theta[1:]  # skip the intercept
    return float(cost), grad

X = np.c_[np.ones(9), rng.randn(9, 3)]
y, theta = rng.randn(9), rng.randn(4)

# ---- trial
FAULTY = 'cost += lam / (2 * m) * np.sum(theta[1:])'
RIGHT = 'cost += lam / (2 * m) * np.sum(theta[1:] ** 2)'
def check(mg):
    return mg.gradcheck(linearRegCost, theta, X, y, 3.0)
