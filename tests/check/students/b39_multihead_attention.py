import numpy as np


class MultiHeadAttention:
    def __init__(self, d, n_heads):
        self.n_heads, self.dh = n_heads, d // n_heads
        self.params = {n: np.random.randn(d, d) / np.sqrt(d) for n in ("Wq", "Wk", "Wv", "Wo")}
        self.grads = {}

    def split(self, m):
        return m.reshape(len(m), self.n_heads, self.dh).transpose(1, 0, 2)

    def merge(self, m):
        return m.transpose(1, 0, 2).reshape(m.shape[1], -1)

    def forward(self, x):
        self.x = x
        self.q = self.split(x @ self.params["Wq"])
        self.k = self.split(x @ self.params["Wk"])
        self.v = self.split(x @ self.params["Wv"])
        e = np.exp(self.q @ self.k.swapaxes(1, 2) / np.sqrt(self.dh))
        self.p = e / e.sum(axis=-1, keepdims=True)
        self.ctx = self.merge(self.p @ self.v)
        return self.ctx @ self.params["Wo"]

    def backward(self, dy):
        self.grads["Wo"] = self.ctx.T @ dy
        dctx = self.split(dy @ self.params["Wo"].T)
        dv = self.p @ dctx
        dp = dctx @ self.v.swapaxes(1, 2)
        ds = self.p * (dp - np.sum(dp * self.p, axis=-1, keepdims=True)) / np.sqrt(self.dh)
        dq = ds @ self.k
        dk = ds.swapaxes(1, 2) @ self.q
        dx = np.zeros_like(self.x)
        for name, d in (("Wq", dq), ("Wk", dk), ("Wv", dv)):
            self.grads[name] = self.x.T @ self.merge(d)
            dx += self.merge(d) @ self.params[name].T
        return dx

np.random.seed(38)
mha = MultiHeadAttention(4, 2)
x = np.random.randn(3, 4)


# ---- trial
FAULTY = "dv = self.p @ dctx"
RIGHT = "dv = self.p.swapaxes(1, 2) @ dctx"
def check(mg):
    return mg.gradcheck(mha, x)
