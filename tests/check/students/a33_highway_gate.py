import numpy as np


def highway_forward(x, Wh, Wt):
    H = np.tanh(x.dot(Wh))
    T = 1 / (1 + np.exp(-x.dot(Wt)))
    y = T * H + (1 - T) * x
    return y, (x, Wh, Wt, H, T)


def highway_backward(dy, cache):
    x, Wh, Wt, H, T = cache
    dH = dy * T * (1 - H ** 2)
    dT = dy * (H - x) * T * (1 - T)
    dWh = x.T.dot(dH)
    dWt = x.T.dot(dT)
    dx = dy * (1 - T)
    dx += dH.dot(Wh.T)
    dx += dT.dot(Wt)
    return dx, dWh, dWt


np.random.seed(33)
x = np.random.randn(5, 3)
Wh = np.random.randn(3, 3)
Wt = np.random.randn(3, 3)


# ---- trial
FAULTY = "dx += dT.dot(Wt)"
RIGHT = "dx += dT.dot(Wt.T)"
def check(mg):
    return mg.gradcheck(highway_forward, x, Wh, Wt, backward=highway_backward)
