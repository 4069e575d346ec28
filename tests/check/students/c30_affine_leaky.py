import numpy as np

rng = np.random.RandomState(30)

def leaky(Z):
    return np.where(Z > 0, Z, 0.1 * Z)

def leaky_backward(dA, Z):
    dZ = np.array(dA, copy=True)
    dZ[Z <= 0] = 0.1
    return dZ

def linear_act_forward(A_prev, W, b):
    Z = W.dot(A_prev) + b
    return leaky(Z), ((A_prev, W, b), Z)

def linear_act_backward(dA, cache):
    (A_prev, W, b), Z = cache
    dZ = leaky_backward(dA, Z)
    dW = np.dot(dZ, A_prev.T)
    db = np.sum(dZ, axis=1, keepdims=True)
    dA_prev = np.dot(W.T, dZ)
    return dA_prev, dW, db

A_prev, W, b = rng.randn(4, 5), rng.randn(3, 4), rng.randn(3, 1)

# ---- trial
FAULTY = 'dZ[Z <= 0] = 0.1'
RIGHT = 'dZ[Z <= 0] *= 0.1'
def check(mg):
    return mg.gradcheck(linear_act_forward, A_prev, W, b, backward=linear_act_backward)
