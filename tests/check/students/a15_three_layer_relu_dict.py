import numpy as np


def loss_and_grads(params, X, y, reg=0.01):
    W1, b1 = params["W1"], params["b1"]
    W2, b2 = params["W2"], params["b2"]
    W3, b3 = params["W3"], params["b3"]
    N = X.shape[0]

    h1 = np.maximum(0, X.dot(W1) + b1)
    h2 = np.maximum(0, h1.dot(W2) + b2)
    scores = h2.dot(W3) + b3
    scores -= scores.max(axis=1, keepdims=True)
    probs = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    loss = -np.log(probs[range(N), y]).mean()
    loss += 0.5 * reg * (np.sum(W1 * W1) + np.sum(W2 * W2) + np.sum(W3 * W3))

    grads = {}
    dscores = probs.copy()
    dscores[range(N), y] -= 1
    dscores /= N
    grads["W3"] = h2.T.dot(dscores) + reg * W3
    grads["b3"] = dscores.sum(axis=0)
    dh2 = dscores.dot(W3.T)
    dh2[h2 <= 0] = 0
    grads["W2"] = h1.T.dot(dh2) + reg * W2
    grads["b2"] = dh2.sum(axis=0)
    dh1 = dh2.dot(W2.T)
    dh1[h1 < 0] = 0
    grads["W1"] = X.T.dot(dh1) + reg * W1
    grads["b1"] = dh1.sum(axis=0)
    return loss, grads


np.random.seed(15)
sizes = [4, 6, 5, 3]
params = {}
for l in range(1, 4):
    params["W%d" % l] = np.random.randn(sizes[l - 1], sizes[l]) * 0.6
    params["b%d" % l] = np.full(sizes[l], 0.1)
X = np.random.randn(7, 4)
y = np.random.randint(3, size=7)


# ---- trial
FAULTY = "dh1[h1 < 0] = 0"
RIGHT = "dh1[h1 <= 0] = 0"
def check(mg):
    return mg.gradcheck(loss_and_grads, params, X, y)
