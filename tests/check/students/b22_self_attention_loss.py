import numpy as np

rng = np.random.default_rng(23)
tokens = rng.normal(size=(4, 5))
wanted = rng.normal(size=(4, 3))


def attn_loss(Wq, Wk, Wv):
    Q, K, V = tokens @ Wq, tokens @ Wk, tokens @ Wv
    d_model, d_k = Wq.shape
    S = Q @ K.T / np.sqrt(d_k)
    A = np.exp(S)
    A = A / A.sum(-1, keepdims=True)
    R = A @ V - wanted
    L = 0.5 * (R ** 2).sum()

    dV = A.T @ R
    dA = R @ V.T
    dS = np.zeros_like(S)
    for i in range(len(A)):
        jac = np.diag(A[i]) - np.outer(A[i], A[i])
        dS[i] = jac @ dA[i]
    dS = dS / np.sqrt(d_model)
    dQ = dS @ K
    dK = dS.T @ Q
    return L, (tokens.T @ dQ, tokens.T @ dK, tokens.T @ dV)

Wq, Wk, Wv = (0.5 * rng.normal(size=(5, 3)) for _ in range(3))


# ---- trial
FAULTY = "dS = dS / np.sqrt(d_model)"
RIGHT = "dS = dS / np.sqrt(d_k)"
def check(mg):
    return mg.gradcheck(attn_loss, Wq, Wk, Wv, argnums=(0, 1, 2))
