import numpy as np


def masked_rnn(theta, X, Y, lengths):
    B, T, _ = X.shape
    mask = np.arange(T)[None, :] < lengths[:, None]
    hs = {-1: np.zeros((B, theta["Whh"].shape[0]))}
    preds = np.zeros((B, T))
    for t in range(T):
        hs[t] = np.tanh(X[:, t] @ theta["Wxh"] + hs[t - 1] @ theta["Whh"])
        preds[:, t] = hs[t] @ theta["why"]
    loss = np.sum(mask * (preds - Y) ** 2) / mask.sum()

    grads = {k: np.zeros_like(v) for k, v in theta.items()}
    dpreds = 2 * (preds - Y) / mask.sum()
    carry = 0
    for t in reversed(range(T)):
        grads["why"] += hs[t].T @ dpreds[:, t]
        dh = np.outer(dpreds[:, t], theta["why"]) + carry
        draw = (1 - hs[t] * hs[t]) * dh
        grads["Wxh"] += X[:, t].T @ draw
        grads["Whh"] += hs[t - 1].T @ draw
        carry = draw @ theta["Whh"].T
    return loss, grads

np.random.seed(20)
X, Y = np.random.randn(3, 4, 2), np.random.randn(3, 4)
lengths = np.array([4, 2, 3])
theta = dict(Wxh=np.random.randn(2, 3), Whh=0.5 * np.random.randn(3, 3), why=np.random.randn(3))


# ---- trial
FAULTY = "dpreds = 2 * (preds - Y) / mask.sum()"
RIGHT = "dpreds = 2 * mask * (preds - Y) / mask.sum()"
def check(mg):
    return mg.gradcheck(masked_rnn, theta, X, Y, lengths)
