import numpy as np


def prelu_forward(x, slopes):
    out = np.zeros(x.shape)
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            out[i, j] = x[i, j] if x[i, j] > 0 else slopes[j] * x[i, j]
    return out, (x, slopes)


def prelu_backward(dout, cache):
    x, slopes = cache
    rows, cols = x.shape
    dx = np.zeros((rows, cols))
    dslopes = np.zeros(cols)
    for r in range(rows):
        for c in range(cols):
            if x[r, c] > 0:
                dx[r, c] = dout[r, c]
            else:
                dx[r, c] = slopes[c] * dout[r, c]
                dslopes[c] += x[r, c]
    return dx, dslopes


np.random.seed(36)
x = np.random.randn(5, 3)
slopes = np.array([0.25, 0.1, 0.4])


# ---- trial
FAULTY = "dslopes[c] += x[r, c]"
RIGHT = "dslopes[c] += x[r, c] * dout[r, c]"
def check(mg):
    return mg.gradcheck(prelu_forward, x, slopes, backward=prelu_backward)
