import numpy as np


class RMSNorm:
    def __init__(self, dim):
        self.g = np.random.uniform(0.5, 1.5, dim)

    def forward(self, x):
        self.inv = (np.mean(x * x, axis=1, keepdims=True) + 1e-6) ** -0.5
        self.xn = x * self.inv
        return self.g * self.xn

    def backward(self, dy):
        self.dg = np.sum(dy * self.xn, axis=0)
        t = dy * self.g
        return self.inv * (t - self.xn * np.mean(t * self.xn, axis=1, keepdims=True))


class FeedForward:
    def __init__(self, dim, hidden):
        self.W1 = np.random.randn(dim, hidden) * 0.5
        self.W2 = np.random.randn(hidden, dim) * 0.5

    def forward(self, x):
        self.x, self.a = x, np.maximum(x.dot(self.W1), 0)
        return self.a.dot(self.W2)

    def backward(self, dy):
        self.dW2 = self.a.T.dot(dy)
        da = dy.dot(self.W2.T)
        da[self.a <= 0] = 0
        self.dW1 = self.x.T.dot(da)
        return da.dot(self.W1.T)


class Block:
    def __init__(self, dim):
        self.norm = RMSNorm(dim)
        self.ff = FeedForward(dim, 2 * dim)

    def forward(self, x):
        return x + self.ff.forward(self.norm.forward(x))

    def backward(self, dy):
        branch = self.ff.backward(dy)
        return self.norm.backward(branch + dy)

np.random.seed(44)
block = Block(3)
x = np.random.randn(4, 3)


# ---- trial
FAULTY = "return self.norm.backward(branch + dy)"
RIGHT = "return self.norm.backward(branch) + dy"
def check(mg):
    return mg.gradcheck(block, x)
