import numpy as np

rng = np.random.RandomState(6)

def hypothesis(theta, X):
    return 1.0 / (1.0 + np.exp(-X.dot(theta)))

def computeCost(theta, X, y):
    m = y.size
    h = hypothesis(theta, X)
    pos = y * np.log(h)
    neg = (1 - y) * np.log(1 - h)
    J = -np.sum(pos - neg) / m
    return float(J)

def computeGradient(theta, X, y):
    m = y.size
    h = hypothesis(theta, X)
    return X.T.dot(h - y) / m

X = np.hstack([np.ones((8, 1)), rng.randn(8, 2)])
y = np.array([0, 1, 1, 0, 1, 0, 0, 1])
theta = rng.randn(3)

# ---- trial
FAULTY = 'J = -np.sum(pos - neg) / m'
RIGHT = 'J = -np.sum(pos + neg) / m'
def check(mg):
    return mg.gradcheck(computeCost, theta, X, y, grad=computeGradient)
