import numpy as np

ratings = [(0, 0, 5), (0, 2, 3), (1, 1, 4), (1, 2, 1), (2, 0, 2), (2, 3, 5), (3, 1, 3), (3, 3, 4), (0, 3, 1)]
REG = 0.05


def total_error(P, Q, ratings):
    sse = 0
    for u, i, r in ratings:
        sse += (r - P[u] @ Q[i]) ** 2
    return sse + REG * ((P ** 2).sum() + (Q ** 2).sum())


def gradients(P, Q, ratings):
    dP = 2 * REG * P
    dQ = 2 * REG * Q
    for u, i, r in ratings:
        e = r - P[u] @ Q[i]
        dP[u] += -2 * e * Q[i]
        dQ[i] += -2 * e * P[i]
    return dP, dQ


np.random.seed(6)
P = np.random.rand(4, 2)
Q = np.random.rand(4, 2)


# ---- trial
FAULTY = "dQ[i] += -2 * e * P[i]"
RIGHT = "dQ[i] += -2 * e * P[u]"
def check(mg):
    return mg.gradcheck(total_error, P, Q, ratings, grad=gradients, argnums=(0, 1))
