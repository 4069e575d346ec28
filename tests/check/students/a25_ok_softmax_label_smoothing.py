import numpy as np


def smoothed_xent(W, b, X, labels, eps=0.1):
    n, k = len(X), W.shape[1]
    T = np.full((n, k), eps / k)
    for i, c in enumerate(labels):
        T[i, c] += 1 - eps
    logits = X.dot(W) + b
    logits -= logits.max()
    P = np.exp(logits)
    P /= P.sum(1)[:, None]
    loss = float(-(T * np.log(P)).sum() / n)
    P -= T
    return loss, [X.T.dot(P) / n, P.mean(0)]


np.random.seed(25)
X = np.random.randn(4, 4)
labels = [2, 0, 3, 2]
W = 0.01 * np.random.randn(4, 4)
b = np.zeros(4)


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(smoothed_xent, W, b, X, labels, argnums=(0, 1))
