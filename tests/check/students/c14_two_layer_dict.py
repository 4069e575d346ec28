import numpy as np

np.random.seed(14)

def net_loss(params, X, y):
    W1, b1, W2, b2 = params['W1'], params['b1'], params['W2'], params['b2']
    N = len(X)
    h = np.maximum(0, X.dot(W1) + b1)
    scores = h.dot(W2) + b2
    ex = np.exp(scores)
    probs = ex / np.sum(ex, axis=1, keepdims=True)
    loss = np.mean(-np.log(probs[range(N), y]))

    grads = {}
    dscores = probs.copy()
    dscores[range(N), y] -= 1
    dscores /= N
    grads['W2'] = h.T.dot(dscores)
    grads['b2'] = dscores.sum(axis=0)
    dh = dscores.dot(W2.T)
    dh[h < 0] = 0
    grads['W1'] = X.T.dot(dh)
    grads['b1'] = dh.sum(axis=0)
    return loss, grads

params = {'W1': np.random.randn(4, 6) * .5, 'b1': np.random.randn(6) * .1, 'W2': np.random.randn(6, 3) * .5, 'b2': np.zeros(3)}
X = np.random.randn(5, 4)
y = np.array([0, 1, 2, 2, 1])

# ---- trial
FAULTY = 'dh[h < 0] = 0'
RIGHT = 'dh[h <= 0] = 0'
def check(mg):
    return mg.gradcheck(net_loss, params, X, y)
