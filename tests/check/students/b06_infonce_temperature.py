import numpy as np


def info_nce(a, b, tau=0.5):
    """Row i of a matches row i of b."""
    n = a.shape[0]
    logits = a.dot(b.T) / tau
    logits -= logits.max(axis=1, keepdims=True)
    prob = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    loss = -np.mean(np.log(np.diag(prob)))

    dlogits = (prob - np.eye(n)) / n
    da = dlogits.dot(b) / tau
    db = dlogits.dot(a) / tau
    return loss, (da, db)

np.random.seed(14)
img_emb = np.random.randn(4, 3) * 0.6
txt_emb = np.random.randn(4, 3) * 0.6


# ---- trial
FAULTY = "db = dlogits.dot(a) / tau"
RIGHT = "db = dlogits.T.dot(a) / tau"
def check(mg):
    return mg.gradcheck(info_nce, img_emb, txt_emb, argnums=(0, 1))
