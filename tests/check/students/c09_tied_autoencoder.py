import numpy as np

rng = np.random.RandomState(9)

def recon_loss(W, X):
    code = np.tanh(X @ W)
    X_hat = code @ W.T
    return np.sum((X_hat - X) ** 2) / X.shape[0]

def recon_grad(W, X):
    code = np.tanh(X @ W)
    X_hat = code @ W.T
    d_hat = 2 * (X_hat - X) / X.shape[0]
    # decoder
    dW = d_hat.T @ code
    # encoder
    d_code = d_hat @ W
    d_pre = d_code * (1 - code ** 2)
    dW = X.T @ d_pre
    return dW

X = rng.randn(6, 4)
W = 0.5 * rng.randn(4, 2)

# ---- trial
FAULTY = 'dW = X.T @ d_pre'
RIGHT = 'dW += X.T @ d_pre'
def check(mg):
    return mg.gradcheck(recon_loss, W, X, grad=recon_grad)
