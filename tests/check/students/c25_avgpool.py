import numpy as np

np.random.seed(25)

def pool_forward(A_prev, f=2):
    m, H, W, C = A_prev.shape
    A = np.zeros((m, H // f, W // f, C))
    for h in range(H // f):
        for w in range(W // f):
            A[:, h, w, :] = np.mean(A_prev[:, h*f:(h+1)*f, w*f:(w+1)*f, :], axis=(1, 2))
    return A, (A_prev.shape, f)

def distribute_value(dz, f):
    average = dz / f
    return np.ones((f, f)) * average

def pool_backward(dA, cache):
    shape, f = cache
    dA_prev = np.zeros(shape)
    for i, h, w, c in np.ndindex(*dA.shape):
        dA_prev[i, h*f:(h+1)*f, w*f:(w+1)*f, c] += distribute_value(dA[i, h, w, c], f)
    return dA_prev

A_prev = np.random.randn(2, 4, 4, 2)

# ---- trial
FAULTY = 'average = dz / f'
RIGHT = 'average = dz / (f * f)'
def check(mg):
    return mg.gradcheck(pool_forward, A_prev, backward=pool_backward)
