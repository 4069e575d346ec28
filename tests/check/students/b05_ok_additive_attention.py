import numpy as np

keep = np.array([1, 1, 1, 0, 0])  # the last two positions are padding


def bahdanau(s, enc, Wa, Ua, va):
    hid = np.tanh(s @ Wa + enc @ Ua)
    e = hid @ va
    e[keep == 0] = -np.inf
    a = np.exp(e - e.max())
    a = a / a.sum()
    return a @ enc, (s, enc, Wa, Ua, va, hid, a)


def bahdanau_back(dctx, cache):
    s, enc, Wa, Ua, va, hid, a = cache
    da = enc @ dctx
    de = a * da - a * np.sum(a * da)
    dpre = np.outer(de, va) * (1 + hid) * (1 - hid)
    denc = np.outer(a, dctx) + dpre @ Ua.T
    return Wa @ dpre.sum(0), denc, np.outer(s, dpre.sum(0)), enc.T @ dpre, hid.T @ de

np.random.seed(37)
s, enc = np.random.randn(3), np.random.randn(5, 4)
Wa, Ua, va = np.random.randn(3, 2), np.random.randn(4, 2), np.random.randn(2)


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(bahdanau, s, enc, Wa, Ua, va, backward=bahdanau_back)
