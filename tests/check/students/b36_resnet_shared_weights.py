import numpy as np

depth = 3
h = 0.5  # step size of each residual block


def trajectory(W, X):
    acts = [X]
    for _ in range(depth):
        acts.append(acts[-1] + h * np.tanh(acts[-1] @ W))
    return acts


def objective(W, X, T):
    return 0.5 * np.sum((trajectory(W, X)[-1] - T) ** 2) / len(X)


def objective_grad(W, X, T):
    acts = trajectory(W, X)
    G = (acts[-1] - T) / len(X)
    total = np.zeros_like(W)
    for l in reversed(range(depth)):
        inner = h * G / np.cosh(acts[l] @ W) ** 2
        total += acts[l].T @ inner
        G = G + inner @ W
    return total

rng = np.random.default_rng(9)
X, T = rng.standard_normal((5, 3)), rng.standard_normal((5, 3))
W = rng.standard_normal((3, 3)) * 0.7


# ---- trial
FAULTY = "G = G + inner @ W"
RIGHT = "G = G + inner @ W.T"
def check(mg):
    return mg.gradcheck(objective, W, X, T, grad=objective_grad)
