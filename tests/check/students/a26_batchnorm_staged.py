import numpy as np


def batchnorm_forward(x, gamma, beta, eps=1e-5):
    mu = x.mean(axis=0)
    xmu = x - mu
    var = np.mean(xmu ** 2, axis=0)
    std = np.sqrt(var + eps)
    xhat = xmu / std
    out = gamma * xhat + beta
    return out, (xhat, xmu, var, gamma, eps)


def batchnorm_backward(dout, cache):
    xhat, xmu, var, gamma, eps = cache
    N, D = dout.shape
    dbeta = dout.sum(axis=0)
    dgamma = np.sum(dout * xhat, axis=0)
    dxhat = dout * gamma
    dvar = np.sum(dxhat * xmu, axis=0) * -0.5 * (var + eps) ** -0.5
    dmu = -np.sum(dxhat, axis=0) / np.sqrt(var + eps) + dvar * np.mean(-2 * xmu, axis=0)
    dx = dxhat / np.sqrt(var + eps) + dvar * 2 * xmu / N + dmu / N
    return dx, dgamma, dbeta


np.random.seed(231)
x = 3 * np.random.randn(5, 4) + 2
gamma = np.random.randn(4)
beta = np.random.randn(4)


# ---- trial
FAULTY = "dvar = np.sum(dxhat * xmu, axis=0) * -0.5 * (var + eps) ** -0.5"
RIGHT = "dvar = np.sum(dxhat * xmu, axis=0) * -0.5 * (var + eps) ** -1.5"
def check(mg):
    return mg.gradcheck(batchnorm_forward, x, gamma, beta, backward=batchnorm_backward)
