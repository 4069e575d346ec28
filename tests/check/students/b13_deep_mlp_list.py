import numpy as np


def softplus(z):
    return np.log1p(np.exp(z))


def loss_and_grads(Ws, data, labels):
    acts, pre = [data], []
    for W in Ws[:-1]:
        pre.append(acts[-1].dot(W))
        acts.append(softplus(pre[-1]))
    out = acts[-1].dot(Ws[-1])
    loss = np.square(out - labels).sum() / (2 * len(data))

    delta = (out - labels) / len(data)
    grads = []
    for k in range(len(Ws) - 1, -1, -1):
        grads.append(acts[k].T.dot(delta))
        if k > 0:
            delta = delta.dot(Ws[k].T) / (1 + np.exp(-pre[k - 1]))
    return loss, grads

np.random.seed(22)
sizes = [3, 3, 3, 3]
Ws = [np.random.randn(i, o) / np.sqrt(i) for i, o in zip(sizes, sizes[1:])]
data, labels = np.random.randn(5, 3), np.random.randn(5, 3)


# ---- trial
FAULTY = "grads.append(acts[k].T.dot(delta))"
RIGHT = "grads.insert(0, acts[k].T.dot(delta))"
def check(mg):
    return mg.gradcheck(loss_and_grads, Ws, data, labels)
