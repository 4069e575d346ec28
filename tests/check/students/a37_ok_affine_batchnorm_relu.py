import numpy as np


def block_forward(x, w, b, gamma, beta):
    z = x.reshape(len(x), -1).dot(w) + b
    inv = (z.var(0) + 1e-5) ** -0.5
    zn = (z - z.mean(0)) * inv
    out = np.maximum(gamma * zn + beta, 0)
    return out, (x, w, gamma, zn, inv, out)


def block_backward(dout, cache):
    x, w, gamma, zn, inv, out = cache
    N = len(x)
    d = np.where(out > 0, dout, 0)
    dbeta = d.sum(0)
    dgamma = (d * zn).sum(0)
    dz = gamma * inv / N * (N * d - dbeta - zn * dgamma)
    dw = x.reshape(N, -1).T.dot(dz)
    db = dz.sum(0)  # comes out as about 1e-16, is that ok?
    dx = dz.dot(w.T).reshape(x.shape)
    return dx, dw, db, dgamma, dbeta


np.random.seed(37)
x = np.random.randn(6, 2, 2)
w, b = np.random.randn(4, 3), np.random.randn(3)
gamma, beta = np.ones(3), np.zeros(3)


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(block_forward, x, w, b, gamma, beta, backward=block_backward)
