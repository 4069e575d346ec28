import numpy as np

np.random.seed(29)

def block_forward(x, W1, W2):
    z = x @ W1
    r = np.maximum(z, 0)
    out = x + r @ W2
    return out, (x, W1, W2, z, r)

def block_backward(upstream, cache):
    x, W1, W2, z, r = cache
    dW2 = r.T @ upstream
    dr = upstream @ W2.T
    dz = dr * (z > 0)
    dW1 = x.T @ dz
    dx = dz @ W1.T
    return dx, dW1, dW2

x, W1, W2 = np.random.randn(4, 3), np.random.randn(3, 5), np.random.randn(5, 3)

# ---- trial
FAULTY = 'dx = dz @ W1.T'
RIGHT = 'dx = dz @ W1.T + upstream'
def check(mg):
    return mg.gradcheck(block_forward, x, W1, W2, backward=block_backward)
