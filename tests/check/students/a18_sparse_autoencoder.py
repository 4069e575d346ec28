import numpy as np

rho = 0.1   # target activation
beta = 3.0  # weight of the sparsity penalty


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sparse_ae_cost(W1, b1, W2, b2, data):
    m = data.shape[1]
    a2 = sigmoid(W1.dot(data) + b1)
    a3 = sigmoid(W2.dot(a2) + b2)
    rho_hat = a2.mean(axis=1, keepdims=True)
    kl = rho * np.log(rho / rho_hat) + (1 - rho) * np.log((1 - rho) / (1 - rho_hat))
    cost = np.sum((a3 - data) ** 2) / (2 * m) + beta * np.sum(kl)

    delta3 = (a3 - data) * a3 * (1 - a3)
    sparsity = beta * (-rho / rho_hat + (1 - rho) / (1 - rho_hat))
    delta2 = W2.T.dot(delta3) + sparsity * a2 * (1 - a2)
    W1grad = delta2.dot(data.T) / m
    W2grad = delta3.dot(a2.T) / m
    b1grad = delta2.mean(axis=1, keepdims=True)
    b2grad = delta3.mean(axis=1, keepdims=True)
    return cost, (W1grad, b1grad, W2grad, b2grad)


np.random.seed(18)
patches = np.random.rand(6, 9)
W1, W2 = np.random.uniform(-1, 1, (3, 6)), np.random.uniform(-1, 1, (6, 3))
b1, b2 = np.zeros((3, 1)), np.zeros((6, 1))


# ---- trial
FAULTY = "delta2 = W2.T.dot(delta3) + sparsity * a2 * (1 - a2)"
RIGHT = "delta2 = (W2.T.dot(delta3) + sparsity) * a2 * (1 - a2)"
def check(mg):
    return mg.gradcheck(sparse_ae_cost, W1, b1, W2, b2, patches, argnums=(0, 1, 2, 3))
