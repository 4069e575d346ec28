import numpy as np

vocab = "the cat sat on a mat".split()
word2id = {w: i for i, w in enumerate(vocab)}


def softmax(u):
    e = np.exp(u - np.max(u))
    return e / e.sum()


def cbow_step(W_in, W_out, context, centre):
    ids = [word2id[w] for w in context]
    h = np.mean(W_in[ids], axis=0)
    y_pred = softmax(h @ W_out)
    loss = -np.log(y_pred[word2id[centre]])

    e = y_pred.copy()
    e[word2id[centre]] -= 1
    dW_out = np.outer(h, e)
    dh = W_out @ e
    dW_in = np.zeros_like(W_in)
    for i in ids:
        dW_in[i] += dh
    return loss, (dW_in, dW_out)


np.random.seed(20)
W_in = np.random.uniform(-1, 1, (len(vocab), 3))
W_out = np.random.uniform(-1, 1, (3, len(vocab)))


# ---- trial
FAULTY = "dW_in[i] += dh"
RIGHT = "dW_in[i] += dh / len(ids)"
def check(mg):
    return mg.gradcheck(cbow_step, W_in, W_out, ["the", "cat", "on", "a"], "sat", argnums=(0, 1))
