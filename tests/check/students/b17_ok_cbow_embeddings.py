import numpy as np


def log_softmax(s):
    s = s - s.max(axis=1, keepdims=True)
    return s - np.log(np.exp(s).sum(axis=1, keepdims=True))


def cbow_loss(E, O, contexts, words):
    hidden = E[contexts].mean(axis=1)
    return float(-log_softmax(hidden @ O)[range(len(words)), words].mean())


def cbow_grad(E, O, contexts, words):
    n, window = contexts.shape
    hidden = E[contexts].mean(axis=1)
    d = np.exp(log_softmax(hidden @ O))
    d[range(n), words] -= 1
    counts = np.zeros((n, len(E)))
    for i in range(n):
        counts[i] = np.bincount(contexts[i], minlength=len(E))
    return counts.T @ d @ O.T / (n * window), hidden.T @ d / n

np.random.seed(12)
E, O = np.random.randn(6, 3), np.random.randn(3, 6)
contexts = np.array([[0, 2, 2, 4], [1, 3, 0, 1], [4, 4, 2, 0]])
words = np.array([1, 5, 3])


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(cbow_loss, E, O, contexts, words, grad=cbow_grad, argnums=(0, 1))
