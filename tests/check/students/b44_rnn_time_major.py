import numpy as np


def rnn_forward(x, h0, Wx, Wh, b):
    T, N, D = x.shape
    h = np.zeros((T + 1, N, h0.shape[1]))
    h[0] = h0
    for t in range(1, T + 1):
        h[t] = np.tanh(x[t - 1].dot(Wx) + h[t - 1].dot(Wh) + b)
    return h[1:], (x, h, Wx, Wh)


def rnn_backward(dh, cache):
    x, h, Wx, Wh = cache
    dx = np.zeros(x.shape)
    dWx, dWh, db = np.zeros(Wx.shape), np.zeros(Wh.shape), np.zeros(Wh.shape[0])
    dprev = np.zeros(h[0].shape)
    t = len(x)
    while t > 0:
        dz = (dh[t - 1] + dprev) * (1 - np.square(h[t]))
        dx[t - 1] = dz.dot(Wx.T)
        dWx += x[t - 1].T.dot(dz)
        dWh += h[t].T.dot(dz)
        db += np.sum(dz, axis=0)
        dprev = dz.dot(Wh.T)
        t -= 1
    return dx, dprev, dWx, dWh, db

np.random.seed(32)
x, h0 = np.random.randn(4, 2, 2), np.random.randn(2, 3)
Wx, Wh, b = np.random.randn(2, 3) * .6, np.random.randn(3, 3) * .6, np.random.randn(3) * .1


# ---- trial
FAULTY = "dWh += h[t].T.dot(dz)"
RIGHT = "dWh += h[t - 1].T.dot(dz)"
def check(mg):
    return mg.gradcheck(rnn_forward, x, h0, Wx, Wh, b, backward=rnn_backward)
