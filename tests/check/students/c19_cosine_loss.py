import numpy as np

np.random.seed(19)

def length(v):
    return np.sqrt(np.sum(v * v, axis=1, keepdims=True))

def cosine_loss(emb, anchor):
    ne, na = length(emb), length(anchor)
    dots = np.sum(emb * anchor, axis=1, keepdims=True)
    loss = np.mean(1 - dots / (ne * na))
    # quotient rule
    first = anchor / (ne * na)
    second = dots * emb / (ne ** 2 * na)
    return loss, -(first - second) / len(emb)

emb, anchor = np.random.randn(4, 3), np.random.randn(4, 3)

# ---- trial
FAULTY = 'second = dots * emb / (ne ** 2 * na)'
RIGHT = 'second = dots * emb / (ne ** 3 * na)'
def check(mg):
    return mg.gradcheck(cosine_loss, emb, anchor)
