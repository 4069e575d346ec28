import numpy as np

np.random.seed(20)

def cost_and_grads(weights, X, Y):
    m = X.shape[1]
    acts = [X]
    for W in weights[:-1]:
        acts.append(np.tanh(W.dot(acts[-1])))
    pred = weights[-1].dot(acts[-1])
    cost = np.sum((pred - Y) ** 2) / (2 * m)

    grads = [None] * len(weights)
    delta = (pred - Y) / m
    for l in range(len(weights) - 1, -1, -1):
        grads[l] = delta.dot(acts[l].T)
        if l > 0:
            back = weights[l].T.dot(delta)
            delta = back * (1 - acts[l]) ** 2
    return cost, grads

sizes = [3, 5, 4, 2]
weights = [0.5 * np.random.randn(b, a) for a, b in zip(sizes, sizes[1:])]
X, Y = np.random.randn(3, 6), np.random.randn(2, 6)

# ---- trial
FAULTY = 'delta = back * (1 - acts[l]) ** 2'
RIGHT = 'delta = back * (1 - acts[l] ** 2)'
def check(mg):
    return mg.gradcheck(cost_and_grads, weights, X, Y)
