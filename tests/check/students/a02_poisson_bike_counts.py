import numpy as np

rng = np.random.default_rng(2)
n = 15
X = np.column_stack([np.ones(n), rng.normal(size=n), rng.uniform(size=n)])
hours = rng.uniform(0.5, 3, size=n)  # how long each counter was on
counts = rng.poisson(2 * hours)


def neg_log_lik(beta):
    eta = X @ beta + np.log(hours)
    return np.sum(np.exp(eta) - counts * eta)


def score(beta):
    eta = X @ beta
    mu = np.exp(eta)
    diff = mu - counts
    return X.T @ diff


beta0 = np.array([0.2, -0.1, 0.4])


# ---- trial
FAULTY = "mu = np.exp(eta)"
RIGHT = "mu = hours * np.exp(eta)"
def check(mg):
    return mg.gradcheck(neg_log_lik, beta0, grad=score)
