import numpy as np

AXES = (0, 2, 3)


def bn2d_forward(x, gamma, beta, eps=1e-5):
    mean = x.mean(axis=AXES, keepdims=True)
    var = x.var(axis=AXES, keepdims=True)
    x_hat = (x - mean) / np.sqrt(var + eps)
    out = gamma.reshape(1, -1, 1, 1) * x_hat + beta.reshape(1, -1, 1, 1)
    return out, (x, x_hat, mean, var, gamma, eps)


def bn2d_backward(dout, cache):
    x, x_hat, mean, var, gamma, eps = cache
    N, C, H, W = x.shape
    m = N
    dbeta = dout.sum(axis=AXES)
    dgamma = (dout * x_hat).sum(axis=AXES)
    dx_hat = dout * gamma.reshape(1, C, 1, 1)
    dvar = np.sum(dx_hat * (x - mean), axis=AXES, keepdims=True) * -0.5 * (var + eps) ** -1.5
    dmean = -np.sum(dx_hat, axis=AXES, keepdims=True) / np.sqrt(var + eps)
    dx = dx_hat / np.sqrt(var + eps) + dvar * 2 * (x - mean) / m + dmean / m
    return dx, dgamma, dbeta

np.random.seed(28)
x = 2 * np.random.randn(2, 3, 3, 2) + 1
gamma, beta = np.random.rand(3) + 0.5, np.random.randn(3)


# ---- trial
FAULTY = "m = N"
RIGHT = "m = N * H * W"
def check(mg):
    return mg.gradcheck(bn2d_forward, x, gamma, beta, backward=bn2d_backward)
