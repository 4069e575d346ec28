import numpy as np

margin = 1.0


def sqdist(u, v):
    return ((u - v) ** 2).sum(axis=1)


def triplet_loss(M, anchor, pos, neg):
    a, p, n = anchor @ M, pos @ M, neg @ M
    return np.maximum(0, sqdist(a, p) - sqdist(a, n) + margin).mean()


def triplet_grad(M, anchor, pos, neg):
    a, p, n = anchor @ M, pos @ M, neg @ M
    # only triplets that violate the margin count
    active = (sqdist(a, p) - sqdist(a, n) > 0)[:, None]
    da = 2 * (n - p) * active
    dp = -2 * (a - p) * active
    dn = 2 * (a - n) * active
    return (anchor.T @ da + pos.T @ dp + neg.T @ dn) / len(anchor)

rng = np.random.default_rng(2)
A = rng.normal(size=(10, 4))
P = A + 0.6 * rng.normal(size=(10, 4))
N = rng.normal(size=(10, 4))
M = 0.4 * rng.normal(size=(4, 3))


# ---- trial
FAULTY = "active = (sqdist(a, p) - sqdist(a, n) > 0)[:, None]"
RIGHT = "active = (sqdist(a, p) - sqdist(a, n) + margin > 0)[:, None]"
def check(mg):
    return mg.gradcheck(triplet_loss, M, A, P, N, grad=triplet_grad)
