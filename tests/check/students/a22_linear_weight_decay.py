import numpy as np


def evaluate(theta, X, y, decay):
    n = len(y)
    y_hat = X @ theta
    data_term = np.sum((y_hat - y) ** 2) / (2 * n)
    penalty = decay / 2 * np.sum(theta) ** 2
    loss = data_term + penalty

    gradient = X.T @ (y_hat - y) / n
    gradient = gradient + decay * theta
    return loss, gradient


rng = np.random.default_rng(22)
t = rng.uniform(-1, 1, 10)
X = np.vander(t, 4, increasing=True)
y = np.sin(3 * t)
theta = rng.normal(size=4)


# ---- trial
FAULTY = "penalty = decay / 2 * np.sum(theta) ** 2"
RIGHT = "penalty = decay / 2 * np.sum(theta ** 2)"
def check(mg):
    return mg.gradcheck(evaluate, theta, X, y, 0.2)
