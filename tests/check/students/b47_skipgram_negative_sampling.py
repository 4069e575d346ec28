import numpy as np


def sigmoid(t):
    return 1.0 / (1.0 + np.exp(-t))


def sgns_cost(W_in, W_out, pairs):
    J = 0.0
    for center, ctx, negatives in pairs:
        v = W_in[center]
        J -= np.log(sigmoid(W_out[ctx].dot(v)))
        for k in negatives:
            J -= np.log(sigmoid(-W_out[k].dot(v)))
    return J


def sgns_grads(W_in, W_out, pairs):
    g_in = np.zeros(W_in.shape)
    g_out = np.zeros(W_out.shape)
    for center, ctx, negatives in pairs:
        v = W_in[center]
        e = sigmoid(W_out[ctx].dot(v)) - 1
        g_in[center] += e * W_out[ctx]
        g_out[ctx] += e * v
        for k in negatives:
            s = sigmoid(W_out[k].dot(v))
            g_in[center] += s * W_out[k]
            g_out[ctx] += s * v
    return g_in, g_out

np.random.seed(3)
W_in = np.random.randn(6, 3) * 0.5
W_out = np.random.randn(6, 3) * 0.5
pairs = [(0, 1, [3, 4]), (1, 2, [5, 0]), (0, 2, [4, 4])]


# ---- trial
FAULTY = "g_out[ctx] += s * v"
RIGHT = "g_out[k] += s * v"
def check(mg):
    return mg.gradcheck(sgns_cost, W_in, W_out, pairs, grad=sgns_grads, argnums=(0, 1))
