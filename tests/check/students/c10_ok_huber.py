import numpy as np

np.random.seed(10)

DELTA = 1.2

def huber(w, A, t):
    r = np.abs(A.dot(w) - t)
    return float(np.where(r <= DELTA, 0.5 * r ** 2, DELTA * (r - DELTA / 2)).mean())

def huber_grad(w, A, t):
    r = np.clip(A.dot(w) - t, -DELTA, DELTA)
    g = np.zeros_like(w)
    for j in range(w.size):
        g[j] = np.mean(r * A[:, j])
    return g

A, t, w = np.random.randn(9, 3), np.random.randn(9), np.random.randn(3)

# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(huber, w, A, t, grad=huber_grad)
