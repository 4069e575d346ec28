import numpy as np


def run(U, W, xs):
    states = [np.zeros(W.shape[0])]
    for x in xs:
        states.append(np.tanh(U.dot(x) + W.dot(states[-1])))
    return states


def seq_loss(U, W, v, xs, y):
    pred = v.dot(run(U, W, xs)[-1])
    return 0.5 * (pred - y) ** 2


def bptt(U, W, v, xs, y):
    s = run(U, W, xs)
    err = v.dot(s[-1]) - y
    dv = err * s[-1]
    dU, dW = np.zeros_like(U), np.zeros_like(W)
    ds = err * v
    for t in range(len(xs) - 1, 0, -1):
        delta = ds * (1 - s[t + 1] ** 2)
        dU += np.outer(delta, xs[t])
        dW += np.outer(delta, s[t])
        ds = W.T.dot(delta)
    return dU, dW, dv

rs = np.random.RandomState(4)
U, W, v = rs.randn(3, 2) * 0.6, rs.randn(3, 3) * 0.6, rs.randn(3)
xs = rs.randn(4, 2)


# ---- trial
FAULTY = "for t in range(len(xs) - 1, 0, -1):"
RIGHT = "for t in range(len(xs) - 1, -1, -1):"
def check(mg):
    return mg.gradcheck(seq_loss, U, W, v, xs, 0.7, grad=bptt, argnums=(0, 1, 2))
