import numpy as np


def affine_forward(x, w, b):
    return x @ w + b, (x, w)


def affine_backward(dout, cache):
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(0)


def elu_forward(z):
    return np.where(z > 0, z, np.exp(z) - 1), z


def elu_backward(dout, z):
    return dout * np.where(z > 0, 1.0, np.exp(z))


def net_forward(x, w1, b1, w2, b2):
    z, fc1_cache = affine_forward(x, w1, b1)
    a, elu_cache = elu_forward(z)
    out, fc2_cache = affine_forward(a, w2, b2)
    return out, (fc1_cache, elu_cache, fc2_cache)


def net_backward(dout, cache):
    fc1_cache, elu_cache, fc2_cache = cache
    da, dw2, db2 = affine_backward(dout, fc2_cache)
    dz = elu_backward(da, elu_cache)
    dx, dw1, db1 = affine_backward(da, fc1_cache)
    return dx, dw1, db1, dw2, db2


np.random.seed(31)
x = np.random.randn(5, 3)
w1, b1 = np.random.randn(3, 4), np.random.randn(4)
w2, b2 = np.random.randn(4, 2), np.random.randn(2)


# ---- trial
FAULTY = "dx, dw1, db1 = affine_backward(da, fc1_cache)"
RIGHT = "dx, dw1, db1 = affine_backward(dz, fc1_cache)"
def check(mg):
    return mg.gradcheck(net_forward, x, w1, b1, w2, b2, backward=net_backward)
