import numpy as np


def logistic(z):
    return 1 / (1 + np.exp(-z))


def swish_layer(inp, weights, bias):
    z = inp.dot(weights) + bias
    s = logistic(z)
    return z * s, [inp, weights, z, s]


def swish_layer_back(upstream, saved):
    inp, weights, z, s = saved
    # product rule
    local = s + z * (1 - s)
    dz = upstream * local
    d_inp = dz.dot(weights.T)
    d_weights = inp.T.dot(dz)
    d_bias = np.sum(dz, axis=0)
    return d_inp, d_weights, d_bias


rs = np.random.RandomState(32)
inp, weights, bias = rs.randn(4, 3), rs.randn(3, 2), rs.randn(2)


# ---- trial
FAULTY = "local = s + z * (1 - s)"
RIGHT = "local = s + z * s * (1 - s)"
def check(mg):
    return mg.gradcheck(swish_layer, inp, weights, bias, backward=swish_layer_back)
