import numpy as np


def make_problem(left, right, same, margin=2.0):
    def loss_fn(W):
        total = 0
        for a, b, s in zip(left, right, same):
            d = np.linalg.norm(W @ a - W @ b)
            if s == 1:
                total += 0.5 * d ** 2
            else:
                total += 0.5 * max(0, margin - d) ** 2
        return total / len(same)

    def grad_fn(W):
        G = np.zeros(W.shape)
        for a, b, s in zip(left, right, same):
            diff = W @ a - W @ b
            d = np.linalg.norm(diff)
            if s == 1:
                G += np.outer(diff, a - b)
            elif d < margin:
                G -= (margin - d) * np.outer(diff, a - b)
        return G / len(same)

    return loss_fn, grad_fn

np.random.seed(10)
loss_fn, grad_fn = make_problem(np.random.randn(6, 3), np.random.randn(6, 3), [1, 0, 0, 1, 0, 0])
W = 0.4 * np.random.randn(2, 3)


# ---- trial
FAULTY = "G -= (margin - d) * np.outer(diff, a - b)"
RIGHT = "G -= (margin - d) / d * np.outer(diff, a - b)"
def check(mg):
    return mg.gradcheck(loss_fn, W, grad=grad_fn)
