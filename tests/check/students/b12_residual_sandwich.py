import numpy as np


def linear_forward(x, w):
    return x.dot(w), (x, w)


def linear_backward(d, cache):
    x, w = cache
    return d.dot(w.T), x.T.dot(d)


def relu_forward(x):
    return np.maximum(0, x), x


def relu_backward(d, cache):
    return d * (cache > 0)


def block_forward(x, w1, w2):
    # linear - relu - linear - add - relu
    a, c1 = linear_forward(x, w1)
    r, c2 = relu_forward(a)
    f, c3 = linear_forward(r, w2)
    out, c4 = relu_forward(f + x)
    return out, (c1, c2, c3, c4)


def block_backward(dout, cache):
    c1, c2, c3, c4 = cache
    dsum = relu_backward(dout, c4)
    dr, dw2 = linear_backward(dsum, c3)
    da = relu_backward(dr, c2)
    dx, dw1 = linear_backward(da, c1)
    dx += dout
    return dx, dw1, dw2

np.random.seed(35)
x, w1, w2 = np.random.randn(4, 3), np.random.randn(3, 5), np.random.randn(5, 3)


# ---- trial
FAULTY = "dx += dout"
RIGHT = "dx += dsum"
def check(mg):
    return mg.gradcheck(block_forward, x, w1, w2, backward=block_backward)
