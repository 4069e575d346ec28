import numpy as np

np.random.seed(2)

features = np.random.randn(10, 4)
prices = features.dot([2, -1, 0.5, 3]) + 0.1 * np.random.randn(10)
alpha = 0.3

def J(beta):
    resid = prices - features.dot(beta)
    return np.mean(resid ** 2) + alpha * beta.dot(beta)

def dJ(beta):
    n = len(prices)
    resid = prices - features.dot(beta)
    data_part = -features.T.dot(resid) / n
    penalty_part = 2 * alpha * beta
    return data_part + penalty_part

beta = np.random.randn(4)

# ---- trial
FAULTY = 'data_part = -features.T.dot(resid) / n'
RIGHT = 'data_part = -2 * features.T.dot(resid) / n'
def check(mg):
    return mg.gradcheck(J, beta, grad=dJ)
