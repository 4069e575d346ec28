import numpy as np

rng = np.random.RandomState(39)

class Head:
    def __init__(self, d, dk):
        self.Wq, self.Wk, self.Wv = (0.5 * rng.randn(d, dk) for _ in range(3))
        self.dk = dk

    def forward(self, x):
        self.x = x
        self.q, self.k, self.v = x @ self.Wq, x @ self.Wk, x @ self.Wv
        att = self.q @ self.k.T / np.sqrt(self.dk)
        att = np.where(np.tril(np.ones(att.shape)) == 1, att, -1e9)
        e = np.exp(att - att.max(axis=1, keepdims=True))
        self.a = e / e.sum(axis=1, keepdims=True)
        return self.a @ self.v

    def backward(self, dy):
        gv = self.a.T @ dy
        ga = dy @ self.v.T
        gatt = self.a * (ga - (ga * self.a).sum(axis=1, keepdims=True))
        gatt = gatt / self.dk
        gq = gatt @ self.k
        gk = gatt.T @ self.q
        self.dWq = self.x.T @ gq
        self.dWk = self.x.T @ gk
        self.dWv = self.x.T @ gv
        return gq @ self.Wq.T + gk @ self.Wk.T + gv @ self.Wv.T

attn = Head(5, 3)
tokens = rng.randn(4, 5)

# ---- trial
FAULTY = 'gatt = gatt / self.dk'
RIGHT = 'gatt = gatt / np.sqrt(self.dk)'
def check(mg):
    return mg.gradcheck(attn, tokens)
