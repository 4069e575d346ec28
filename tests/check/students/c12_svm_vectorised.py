import numpy as np

rng = np.random.RandomState(12)

def svm_loss(W, X, y, reg):
    N = X.shape[0]
    rows = np.arange(N)
    scores = X.dot(W)
    margins = np.maximum(0, scores - scores[rows, y][:, None] + 1)
    margins[rows, y] = 0
    loss = margins.sum() / N + reg * np.sum(W * W)

    coeff = np.zeros(margins.shape)
    coeff[margins > 0] = 1
    coeff[rows, y] = -1
    dW = X.T.dot(coeff) / N + 2 * reg * W
    return loss, dW

X, W = rng.randn(6, 5), 0.3 * rng.randn(5, 4)
y = np.array([0, 3, 1, 2, 2, 0])

# ---- trial
FAULTY = 'coeff[rows, y] = -1'
RIGHT = 'coeff[rows, y] = -coeff.sum(axis=1)'
def check(mg):
    return mg.gradcheck(svm_loss, W, X, y, 0.1)
