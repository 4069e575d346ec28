import numpy as np

rng = np.random.RandomState(27)

def sigm(v):
    return 1 / (1 + np.exp(-v))

def lstm_step(x, prev_h, prev_c, Wx, Wh, b):
    H = prev_h.shape[1]
    a = x.dot(Wx) + prev_h.dot(Wh) + b
    i, f, o = sigm(a[:, :H]), sigm(a[:, H:2*H]), sigm(a[:, 2*H:3*H])
    g = np.tanh(a[:, 3*H:])
    next_c = f * prev_c + i * g
    next_h = o * np.tanh(next_c)
    return next_h, (x, prev_h, prev_c, Wx, Wh, i, f, o, g, next_c)

def lstm_step_back(dnext_h, cache):
    x, prev_h, prev_c, Wx, Wh, i, f, o, g, next_c = cache
    dc = dnext_h * o * (1 - np.tanh(next_c) ** 2)
    di = dc * g * i * (1 - i)
    df = dc * next_c * f * (1 - f)
    do = dnext_h * np.tanh(next_c) * o * (1 - o)
    dg = dc * i * (1 - g ** 2)
    da = np.hstack((di, df, do, dg))
    return da.dot(Wx.T), da.dot(Wh.T), dc * f, x.T.dot(da), prev_h.T.dot(da), da.sum(axis=0)

x, h0, c0 = rng.randn(2, 4), rng.randn(2, 3), rng.randn(2, 3)
Wx, Wh, b = 0.5 * rng.randn(4, 12), 0.5 * rng.randn(3, 12), 0.1 * rng.randn(12)

# ---- trial
FAULTY = 'df = dc * next_c * f * (1 - f)'
RIGHT = 'df = dc * prev_c * f * (1 - f)'
def check(mg):
    return mg.gradcheck(lstm_step, x, h0, c0, Wx, Wh, b, backward=lstm_step_back)
