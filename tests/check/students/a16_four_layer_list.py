import numpy as np


def backprop(weights, x, target):
    """sigmoid net without biases, one example per column"""
    acts = [x]
    for W in weights:
        acts.append(1 / (1 + np.exp(-W @ acts[-1])))
    error = 0.5 * np.sum((acts[-1] - target) ** 2)

    nabla = [np.zeros(W.shape) for W in weights]
    upstream = acts[-1] - target
    for l in range(len(weights) - 1, 0, -1):
        delta = upstream * acts[l + 1] * (1 - acts[l + 1])
        nabla[l] = delta @ acts[l].T
        upstream = weights[l].T @ delta
    return error, nabla


rng = np.random.default_rng(16)
layout = [3, 5, 4, 4, 2]
weights = [rng.normal(size=(b, a)) for a, b in zip(layout, layout[1:])]
x = rng.normal(size=(3, 6))
target = rng.integers(0, 2, (2, 6))


# ---- trial
FAULTY = "for l in range(len(weights) - 1, 0, -1):"
RIGHT = "for l in range(len(weights) - 1, -1, -1):"
def check(mg):
    return mg.gradcheck(backprop, weights, x, target)
