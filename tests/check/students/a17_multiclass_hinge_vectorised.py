import numpy as np


def svm_loss(W, X, y, reg):
    num_train = X.shape[0]
    rows = np.arange(num_train)
    scores = X.dot(W)
    correct = scores[rows, y][:, np.newaxis]
    margins = np.maximum(0, scores - correct + 1)
    margins[rows, y] = 0
    loss = margins.sum() / num_train + reg * np.sum(W * W)

    coeff = np.zeros(margins.shape)
    coeff[margins > 0] = 1
    violations = coeff.sum(axis=1)
    coeff[rows, y] = -1
    dW = X.T.dot(coeff) / num_train
    dW += 2 * reg * W
    return loss, dW


np.random.seed(17)
X_dev = np.random.randn(8, 5)
y_dev = np.random.randint(0, 4, 8)
W = np.random.randn(5, 4) * 0.1


# ---- trial
FAULTY = "coeff[rows, y] = -1"
RIGHT = "coeff[rows, y] = -violations"
def check(mg):
    return mg.gradcheck(svm_loss, W, X_dev, y_dev, 0.05)
