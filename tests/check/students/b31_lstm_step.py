import numpy as np


def logistic(z):
    return 0.5 * (1 + np.tanh(z / 2))


def cell_forward(x, h, c, Wx, Wh, b):
    """Returns the new hidden and cell states side by side."""
    ai, af, ag, ao = np.split(x @ Wx + h @ Wh + b, 4, axis=1)
    i, f, g, o = logistic(ai), logistic(af), np.tanh(ag), logistic(ao)
    c_new = f * c + i * g
    tc = np.tanh(c_new)
    return np.hstack((o * tc, c_new)), (x, h, c, Wx, Wh, i, f, g, o, tc)


def cell_backward(dstate, cache):
    x, h, c, Wx, Wh, i, f, g, o, tc = cache
    dh_new, dc_new = np.split(dstate, 2, axis=1)
    dcell = dc_new + dh_new * o * (1 - tc ** 2)
    dai = dcell * g * i * (1 - i)
    daf = dcell * c * f * (1 - f)
    dag = dcell * i * (1 - g ** 2)
    dao = dh_new * tc * o * (1 - o)
    da = np.hstack((dai, daf, dao, dag))
    return da @ Wx.T, da @ Wh.T, dcell * f, x.T @ da, h.T @ da, da.sum(0)

np.random.seed(30)
x, h, c = np.random.randn(2, 4), np.random.randn(2, 3), np.random.randn(2, 3)
Wx, Wh, b = np.random.randn(4, 12) / 2, np.random.randn(3, 12) / 2, np.random.randn(12) / 2


# ---- trial
FAULTY = "da = np.hstack((dai, daf, dao, dag))"
RIGHT = "da = np.hstack((dai, daf, dag, dao))"
def check(mg):
    return mg.gradcheck(cell_forward, x, h, c, Wx, Wh, b, backward=cell_backward)
