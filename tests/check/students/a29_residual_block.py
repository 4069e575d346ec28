import numpy as np


def res_forward(x, W1, W2):
    h = np.tanh(x @ W1)
    y = x + h @ W2
    return y, (x, h, W1, W2)


def res_backward(dy, cache):
    x, h, W1, W2 = cache
    dW2 = h.T @ dy
    dh = dy @ W2.T
    da = (1 - h * h) * dh
    dW1 = x.T @ da
    dx = da @ W1.T
    return dx, dW1, dW2


rng = np.random.default_rng(29)
x = rng.standard_normal((4, 3))
W1 = rng.standard_normal((3, 5)) / np.sqrt(3)
W2 = rng.standard_normal((5, 3)) / np.sqrt(5)


# ---- trial
FAULTY = "dx = da @ W1.T"
RIGHT = "dx = dy + da @ W1.T"
def check(mg):
    return mg.gradcheck(res_forward, x, W1, W2, backward=res_backward)
