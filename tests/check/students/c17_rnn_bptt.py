import numpy as np

np.random.seed(17)

Wxh, Why = 0.6 * np.random.randn(3, 2), np.random.randn(1, 3)

def bptt(Whh, seq, goal):
    hs = {-1: np.zeros((3, 1))}
    ys = {}
    loss = 0
    for t in range(len(seq)):
        hs[t] = np.tanh(Wxh @ seq[t] + Whh @ hs[t - 1])
        ys[t] = Why @ hs[t]
        loss += 0.5 * np.sum((ys[t] - goal[t]) ** 2)
    dWhh = np.zeros_like(Whh)
    dhnext = np.zeros((3, 1))
    for t in reversed(range(len(seq))):
        dh = Why.T @ (ys[t] - goal[t]) + dhnext
        dhraw = (1 - hs[t] * hs[t]) * dh
        dWhh += dhraw @ hs[t].T
        dhnext = Whh.T @ dhraw
    return loss, dWhh

Whh, seq, goal = 0.5 * np.random.randn(3, 3), np.random.randn(4, 2, 1), np.random.randn(4)

# ---- trial
FAULTY = 'dWhh += dhraw @ hs[t].T'
RIGHT = 'dWhh += dhraw @ hs[t - 1].T'
def check(mg):
    return mg.gradcheck(bptt, Whh, seq, goal)
