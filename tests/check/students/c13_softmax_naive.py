import numpy as np

np.random.seed(13)

def softmax_loss_naive(W, X, y, reg):
    loss = 0.0
    dW = np.zeros_like(W)
    num_train, num_classes = X.shape[0], W.shape[1]
    for i in range(num_train):
        f = X[i].dot(W)
        f -= np.max(f)  # numeric stability
        p = np.exp(f) / np.sum(np.exp(f))
        loss += -np.log(p[y[i]])
        for j in range(num_classes):
            dW[:, j] += (p[y[i]] - (j == y[i])) * X[i]
    loss = loss / num_train + reg * np.sum(W ** 2)
    dW = dW / num_train + 2 * reg * W
    return loss, dW

X, W = np.random.randn(5, 4), 0.5 * np.random.randn(4, 3)
y = np.array([2, 0, 1, 1, 0])

# ---- trial
FAULTY = 'dW[:, j] += (p[y[i]] - (j == y[i])) * X[i]'
RIGHT = 'dW[:, j] += (p[j] - (j == y[i])) * X[i]'
def check(mg):
    return mg.gradcheck(softmax_loss_naive, W, X, y, 0.05)
