import numpy as np

np.random.seed(28)

def attend(Q, K, V):
    scale = np.sqrt(Q.shape[-1])
    S = Q @ K.T / scale
    P = np.exp(S - S.max(-1, keepdims=True))
    P = P / P.sum(-1, keepdims=True)
    return P @ V, (Q, K, V, P, scale)

def attend_back(dO, saved):
    Q, K, V, P, scale = saved
    dV = P.T @ dO
    dP = dO @ V.T
    dS = P * (dP - np.sum(dP * P, axis=-1, keepdims=True))
    dQ = dS @ K / scale
    dK = dS @ Q / scale
    return dQ, dK, dV

Q, K, V = np.random.randn(4, 3), np.random.randn(4, 3), np.random.randn(4, 2)

# ---- trial
FAULTY = 'dK = dS @ Q / scale'
RIGHT = 'dK = dS.T @ Q / scale'
def check(mg):
    return mg.gradcheck(attend, Q, K, V, backward=attend_back)
