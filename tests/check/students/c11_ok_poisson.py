import numpy as np

np.random.seed(11)

design = np.c_[np.ones(8), np.random.randn(8, 2)]
counts = np.random.poisson(2, 8)

def nll(b):
    eta = design @ b
    return np.sum(np.exp(eta) - counts * eta)

def score(b):
    mu = np.exp(design @ b)
    return -(counts - mu) @ design

b = 0.3 * np.random.randn(3)

# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(nll, b, grad=score)
