import numpy as np


def forward(x, w, b):
    # x: (batch, length), one filter
    y = np.zeros((x.shape[0], x.shape[1] - len(w) + 1))
    for t in range(y.shape[1]):
        y[:, t] = x[:, t:t + len(w)] @ w + b
    return y, (x, w)


def backward(dy, cache):
    x, w = cache
    K = len(w)
    dw = np.array([np.sum(dy * x[:, k:k + dy.shape[1]]) for k in range(K)])
    db = np.array([dy.sum()])
    # the input gradient is a full convolution
    dy_pad = np.pad(dy, [(0, 0), (K - 1, K - 1)])
    dx = np.empty_like(x)
    for t in range(x.shape[1]):
        dx[:, t] = dy_pad[:, t:t + K] @ w
    return dx, dw, db

rng = np.random.default_rng(26)
x, w, b = rng.normal(size=(2, 7)), rng.normal(size=3), rng.normal(size=1)


# ---- trial
FAULTY = "dx[:, t] = dy_pad[:, t:t + K] @ w"
RIGHT = "dx[:, t] = dy_pad[:, t:t + K] @ w[::-1]"
def check(mg):
    return mg.gradcheck(forward, x, w, b, backward=backward)
