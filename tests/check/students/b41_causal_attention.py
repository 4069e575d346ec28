import numpy as np


def attention(q, k, v):
    T, d = q.shape[1], q.shape[2]
    scores = np.einsum("btd,bsd->bts", q, k) / d ** 0.5
    future = np.triu(np.ones((T, T), dtype=bool), 1)
    scores = np.where(future, -1e9, scores)
    att = np.exp(scores - scores.max(-1, keepdims=True))
    att /= att.sum(-1, keepdims=True)
    return att @ v, (q, k, v, att, future)


def attention_backward(dy, cache):
    q, k, v, att, future = cache
    dv = np.einsum("bts,btd->bsd", att, dy)
    datt = np.einsum("btd,bsd->bts", dy, v)
    ds = att * (datt - (datt * att).sum(-1, keepdims=True))
    ds = np.where(future, 0, ds) / q.shape[2] ** 0.5
    dq = np.einsum("bts,bsd->btd", ds, k)
    dk = np.einsum("bts,btd->bsd", ds, k)
    return dq, dk, dv

rng = np.random.default_rng(31)
q, k, v = rng.normal(size=(3, 2, 4, 3))


# ---- trial
FAULTY = "dk = np.einsum(\"bts,btd->bsd\", ds, k)"
RIGHT = "dk = np.einsum(\"bts,btd->bsd\", ds, q)"
def check(mg):
    return mg.gradcheck(attention, q, k, v, backward=attention_backward)
