import numpy as np

np.random.seed(5)

inputs = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1.]])
targets = np.array([[0], [1], [1], [0.]])

def sig(x):
    return 1 / (1 + np.exp(-x))

def sig_prime(x):
    return sig(x) * (1 - sig(x))

def loss(W1, W2):
    out = sig(sig(inputs.dot(W1)).dot(W2))
    return 0.5 * np.sum((out - targets) ** 2)

def backprop(W1, W2):
    net_h = inputs.dot(W1)
    hidden = sig(net_h)
    net_o = hidden.dot(W2)
    out = sig(net_o)
    delta_o = (out - targets) * sig_prime(net_o)
    delta_h = delta_o.dot(W2.T) * sig_prime(hidden)
    return inputs.T.dot(delta_h), hidden.T.dot(delta_o)

W1, W2 = np.random.randn(3, 4), np.random.randn(4, 1)

# ---- trial
FAULTY = 'delta_h = delta_o.dot(W2.T) * sig_prime(hidden)'
RIGHT = 'delta_h = delta_o.dot(W2.T) * sig_prime(net_h)'
def check(mg):
    return mg.gradcheck(loss, W1, W2, grad=backprop, argnums=(0, 1))
