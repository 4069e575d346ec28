import numpy as np


def pool_forward(A_prev, ph=2, pw=3):
    m, n_H, n_W, n_C = A_prev.shape
    A = np.zeros((m, n_H // ph, n_W // pw, n_C))
    winners = np.zeros(A.shape, dtype=int)
    for i, h, w, c in np.ndindex(*A.shape):
        patch = A_prev[i, h * ph:(h + 1) * ph, w * pw:(w + 1) * pw, c]
        A[i, h, w, c] = np.max(patch)
        winners[i, h, w, c] = np.argmax(patch)
    return A, {"shape": A_prev.shape, "winners": winners, "ph": ph, "pw": pw}


def pool_backward(dA, cache):
    ph, pw = cache["ph"], cache["pw"]
    dA_prev = np.zeros(cache["shape"])
    for i, h, w, c in np.ndindex(*dA.shape):
        idx = cache["winners"][i, h, w, c]
        row = idx // pw
        col = idx % ph
        dA_prev[i, h * ph + row, w * pw + col, c] += dA[i, h, w, c]
    return dA_prev

np.random.seed(27)
A_prev = np.random.randn(2, 4, 6, 2)


# ---- trial
FAULTY = "col = idx % ph"
RIGHT = "col = idx % pw"
def check(mg):
    return mg.gradcheck(pool_forward, A_prev, backward=pool_backward)
