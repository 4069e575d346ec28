import numpy as np

STRIDE = 2


def conv1d(signal, kernel):
    k = len(kernel)
    n_out = (len(signal) - k) // STRIDE + 1
    out = np.zeros(n_out)
    for i in range(n_out):
        out[i] = np.dot(signal[i * STRIDE:i * STRIDE + k], kernel)
    return out


def loss(kernel, signal, target):
    diff = conv1d(signal, kernel) - target
    return float(np.mean(diff ** 2))


def gradient(kernel, signal, target):
    diff = conv1d(signal, kernel) - target
    g = np.zeros(len(kernel))
    for i in range(len(diff)):
        for j in range(len(kernel)):
            g[j] += 2 * diff[i] * signal[i + j]
    return g / len(diff)

np.random.seed(1)
signal = np.random.randn(11)
target = np.random.randn(5)
kernel = np.random.randn(3)


# ---- trial
FAULTY = "g[j] += 2 * diff[i] * signal[i + j]"
RIGHT = "g[j] += 2 * diff[i] * signal[i * STRIDE + j]"
def check(mg):
    return mg.gradcheck(loss, kernel, signal, target, grad=gradient)
