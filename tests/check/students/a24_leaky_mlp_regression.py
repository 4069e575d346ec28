import numpy as np


def leaky(z, a=0.1):
    return np.where(z > 0, z, a * z)


def d_leaky(z, a=0.1):
    d = np.ones_like(z)
    d[z <= 0] = -a
    return d


def run(Ws, bs, X, y):
    inputs, pre = [], []
    out = X
    for k in range(len(Ws)):
        inputs.append(out)
        z = out @ Ws[k] + bs[k]
        pre.append(z)
        out = leaky(z) if k < len(Ws) - 1 else z
    mse = np.mean((out - y) ** 2)

    gW, gb = [], []
    g = 2 * (out - y) / y.size
    for k in reversed(range(len(Ws))):
        gW.insert(0, inputs[k].T @ g)
        gb.insert(0, g.sum(axis=0))
        if k > 0:
            g = (g @ Ws[k].T) * d_leaky(pre[k - 1])
    return mse, (gW, gb)


rng = np.random.default_rng(24)
dims = [2, 5, 4, 1]
Ws = [rng.normal(size=(dims[k], dims[k + 1])) for k in range(3)]
bs = [np.zeros(d) for d in dims[1:]]
X = rng.normal(size=(6, 2))
y = X[:, :1] * X[:, 1:]


# ---- trial
FAULTY = "d[z <= 0] = -a"
RIGHT = "d[z <= 0] = a"
def check(mg):
    return mg.gradcheck(run, Ws, bs, X, y, argnums=(0, 1))
