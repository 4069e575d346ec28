import numpy as np


def softmax(Z):
    E = np.exp(Z - Z.max(axis=0, keepdims=True))
    return E / E.sum(axis=0, keepdims=True)


def compute_cost(X, Y, W, b, lamda):
    # X is d x n, Y is K x n (one-hot)
    P = softmax(W @ X + b)
    n = X.shape[1]
    return -np.sum(Y * np.log(P)) / n + lamda * np.sum(W ** 2)


def compute_gradients(X, Y, W, b, lamda):
    n = X.shape[0]
    P = softmax(W @ X + b)
    G = -(Y - P)
    grad_W = G @ X.T / n + 2 * lamda * W
    grad_b = G @ np.ones((X.shape[1], 1)) / n
    return grad_W, grad_b


np.random.seed(400)
X = np.random.randn(5, 8)
Y = np.eye(3)[np.random.randint(3, size=8)].T
W = np.random.normal(0, 0.3, (3, 5))
b = np.zeros((3, 1))


# ---- trial
FAULTY = "n = X.shape[0]"
RIGHT = "n = X.shape[1]"
def check(mg):
    return mg.gradcheck(compute_cost, X, Y, W, b, 0.1, grad=compute_gradients, argnums=(2, 3))
