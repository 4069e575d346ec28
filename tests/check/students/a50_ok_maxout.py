import numpy as np


class Maxout:
    def __init__(self, n_in, n_out, pieces):
        self.W = np.random.randn(pieces, n_in, n_out)
        self.b = np.random.randn(pieces, n_out)
        self.dW = np.zeros_like(self.W)
        self.db = np.zeros_like(self.b)

    def forward(self, x):
        self.x = x
        z = np.stack([x.dot(W) + b for W, b in zip(self.W, self.b)])
        self.winner = z.argmax(axis=0)
        return z.max(axis=0)

    def backward(self, dout):
        dx = np.zeros(self.x.shape)
        for k in range(len(self.W)):
            dz = dout * (self.winner == k)
            self.dW[k] = self.x.T.dot(dz)
            self.db[k] = dz.sum(axis=0)
            dx += dz.dot(self.W[k].T)
        return dx


np.random.seed(50)
layer = Maxout(3, 2, pieces=3)
x = np.random.randn(5, 3)


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(layer, x)
