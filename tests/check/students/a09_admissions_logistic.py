import numpy as np


def h(theta, X):
    return 1 / (1 + np.exp(-X.dot(theta)))


def J(theta, X, y):
    m = len(y)
    p = h(theta, X)
    pos = y * np.log(p)
    neg = (1 - y) * (1 - np.log(p))
    cost = -np.sum(pos + neg) / m
    return float(cost)


def dJ(theta, X, y):
    m = len(y)
    return X.T.dot(h(theta, X) - y) / m


np.random.seed(9)
exams = np.random.uniform(30, 100, (10, 2))
admitted = (exams.sum(axis=1) > 130).astype(int).reshape(-1, 1)
X = np.c_[np.ones(10), (exams - exams.mean(0)) / exams.std(0)]
theta = np.array([[0.1], [0.4], [-0.3]])
print("initial cost", J(theta, X, admitted))


# ---- trial
FAULTY = "neg = (1 - y) * (1 - np.log(p))"
RIGHT = "neg = (1 - y) * np.log(1 - p)"
def check(mg):
    return mg.gradcheck(J, theta, X, admitted, grad=dJ)
