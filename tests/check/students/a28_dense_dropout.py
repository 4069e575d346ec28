import numpy as np

p_drop = 0.3
np.random.seed(28)
MASK = (np.random.rand(6, 4) >= p_drop).astype(float)


def forward(x, w, b):
    z = x.dot(w) + b
    a = np.maximum(z, 0)
    out = a * MASK / (1 - p_drop)
    return out, (x, w, z)


def backward(dout, cache):
    x, w, z = cache
    da = dout * MASK / p_drop
    dz = da * (z > 0)
    return dz.dot(w.T), x.T.dot(dz), dz.sum(axis=0)


x = np.random.randn(6, 3)
w = np.random.randn(3, 4)
b = np.random.randn(4)


# ---- trial
FAULTY = "da = dout * MASK / p_drop"
RIGHT = "da = dout * MASK / (1 - p_drop)"
def check(mg):
    return mg.gradcheck(forward, x, w, b, backward=backward)
