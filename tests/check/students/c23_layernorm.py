import numpy as np

np.random.seed(23)

def layernorm_forward(x, gain, shift):
    inv = 1 / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
    norm = (x - x.mean(axis=1, keepdims=True)) * inv
    cache = {'norm': norm, 'inv': inv, 'gain': gain}
    return norm * gain + shift, cache

def layernorm_backward(dy, cache):
    norm = cache['norm']
    dnorm = dy * cache['gain']
    t1 = dnorm.mean(axis=0, keepdims=True)
    t2 = (dnorm * norm).mean(axis=1, keepdims=True)
    dx = cache['inv'] * (dnorm - t1 - norm * t2)
    return dx, (dy * norm).sum(axis=0), dy.sum(axis=0)

x, gain, shift = np.random.randn(3, 5), np.random.randn(5), np.random.randn(5)

# ---- trial
FAULTY = 't1 = dnorm.mean(axis=0, keepdims=True)'
RIGHT = 't1 = dnorm.mean(axis=1, keepdims=True)'
def check(mg):
    return mg.gradcheck(layernorm_forward, x, gain, shift, backward=layernorm_backward)
