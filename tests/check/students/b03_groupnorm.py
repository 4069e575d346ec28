import numpy as np


def groupnorm_forward(x, scale, shift, G):
    N = x.shape[0]
    groups = x.reshape(N, G, -1)
    centred = groups - np.mean(groups, axis=2, keepdims=True)
    inv_std = 1.0 / np.sqrt(np.mean(centred ** 2, axis=2, keepdims=True) + 1e-5)
    normed = (centred * inv_std).reshape(x.shape)
    return normed * scale + shift, (normed, inv_std, scale, G)


def groupnorm_backward(dout, cache):
    normed, inv_std, scale, G = cache
    N = dout.shape[0]
    dscale = np.sum(dout * normed, axis=(0, 2, 3), keepdims=True)
    dshift = np.sum(dout, axis=(0, 2, 3), keepdims=True)
    g = (dout * scale).reshape(N, G, -1)
    z = normed.reshape(N, G, -1)
    term1 = np.mean(g, axis=1, keepdims=True)
    term2 = z * np.mean(g * z, axis=2, keepdims=True)
    dx = inv_std * (g - term1 - term2)
    return dx.reshape(dout.shape), dscale, dshift

np.random.seed(29)
x = np.random.randn(2, 4, 2, 3)
scale, shift = np.random.randn(1, 4, 1, 1), np.random.randn(1, 4, 1, 1)


# ---- trial
FAULTY = "term1 = np.mean(g, axis=1, keepdims=True)"
RIGHT = "term1 = np.mean(g, axis=2, keepdims=True)"
def check(mg):
    return mg.gradcheck(groupnorm_forward, x, scale, shift, 2, backward=groupnorm_backward)
