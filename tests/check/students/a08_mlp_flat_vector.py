import numpy as np

N_IN, N_HID, N_OUT = 3, 4, 2


def unpack(theta):
    i = N_IN * N_HID
    W1 = theta[:i].reshape(N_IN, N_HID)
    b1 = theta[i:i + N_HID]
    j = i + N_HID
    W2 = theta[j:j + N_HID * N_OUT].reshape(N_HID, N_OUT)
    b2 = theta[-N_OUT:]
    return W1, b1, W2, b2


def cost(theta, X, T):
    W1, b1, W2, b2 = unpack(theta)
    out = np.tanh(X @ W1 + b1) @ W2 + b2
    return 0.5 * np.sum((out - T) ** 2)


def cost_prime(theta, X, T):
    W1, b1, W2, b2 = unpack(theta)
    H = np.tanh(X @ W1 + b1)
    delta2 = H @ W2 + b2 - T
    delta1 = delta2 @ W2.T * (1 - H ** 2)
    gW2 = delta2.T @ H
    gb2 = delta2.sum(0)
    gW1 = X.T @ delta1
    gb1 = delta1.sum(0)
    return np.concatenate([gW1.ravel(), gb1, gW2.ravel(), gb2])


np.random.seed(8)
X = np.random.randn(6, N_IN)
T = np.random.randn(6, N_OUT)
theta = 0.5 * np.random.randn(N_IN * N_HID + N_HID + N_HID * N_OUT + N_OUT)


# ---- trial
FAULTY = "gW2 = delta2.T @ H"
RIGHT = "gW2 = H.T @ delta2"
def check(mg):
    return mg.gradcheck(cost, theta, X, T, grad=cost_prime)
