import numpy as np

rng = np.random.RandomState(21)

def seq_loss(logits, words, mask):
    N, T, V = logits.shape
    flat = logits.reshape(N * T, V)
    idx, keep = words.reshape(-1), mask.reshape(-1)
    p = np.exp(flat - flat.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)
    loss = -np.sum(keep * np.log(p[np.arange(N * T), idx])) / N
    d = p.copy()
    d[np.arange(N * T), idx] -= 1
    d *= keep[:, None] / N
    return loss, d.reshape(N, T, V)

logits = rng.randn(2, 3, 4)
words = np.array([[1, 3, 2], [2, 0, 0]])
mask = words != 0

# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(seq_loss, logits, words, mask)
