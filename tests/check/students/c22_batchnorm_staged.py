import numpy as np

np.random.seed(22)

def bn_forward(x, gamma, beta, eps=1e-5):
    mu = x.mean(axis=0)
    xmu = x - mu
    var = np.mean(xmu ** 2, axis=0)
    std = np.sqrt(var + eps)
    xhat = xmu / std
    return gamma * xhat + beta, (xhat, xmu, std, gamma)

def bn_backward(dout, cache):
    xhat, xmu, std, gamma = cache
    N = dout.shape[0]
    dbeta = dout.sum(axis=0)
    dgamma = np.sum(dout * xhat, axis=0)
    dxhat = dout * gamma
    dstd = -np.sum(dxhat * xmu, axis=0) / std ** 2
    dvar = dstd / std
    dxmu = dxhat / std + 2 * xmu * dvar / N
    dmu = -np.sum(dxmu, axis=0)
    dx = dxmu + dmu / N
    return dx, dgamma, dbeta

x, gamma, beta = 2 * np.random.randn(5, 3) + 1, np.random.randn(3), np.random.randn(3)

# ---- trial
FAULTY = 'dvar = dstd / std'
RIGHT = 'dvar = 0.5 * dstd / std'
def check(mg):
    return mg.gradcheck(bn_forward, x, gamma, beta, backward=bn_backward)
