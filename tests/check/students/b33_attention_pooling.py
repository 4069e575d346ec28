import numpy as np


def softmax(s):
    e = np.exp(s - np.max(s))
    return e / np.sum(e)


def attend(query, H):
    # H has one encoder state per row
    alpha = softmax(H.dot(query))
    return alpha.dot(H), alpha


def cost(query, H, target):
    context, _ = attend(query, H)
    return np.sum((context - target) ** 2)


def dcost(query, H, target):
    context, alpha = attend(query, H)
    dcontext = 2 * (context - target)
    dalpha = H.dot(dcontext)
    dscore = dalpha * alpha * (1 - alpha)
    return H.T.dot(dscore)

np.random.seed(7)
H = np.random.randn(5, 3)
query = np.random.randn(3) * 0.6
target = np.random.randn(3)


# ---- trial
FAULTY = "dscore = dalpha * alpha * (1 - alpha)"
RIGHT = "dscore = alpha * (dalpha - np.dot(alpha, dalpha))"
def check(mg):
    return mg.gradcheck(cost, query, H, target, grad=dcost)
