import numpy as np


class GeluDense:
    c = np.sqrt(2 / np.pi)

    def __init__(self, n_in, n_out):
        self.W = np.random.randn(n_out, n_in) * 0.5
        self.b = np.zeros((n_out, 1))

    def forward(self, x):
        self.x = x
        self.z = self.W.dot(x) + self.b
        self.t = np.tanh(self.c * (self.z + 0.044715 * self.z ** 3))
        return 0.5 * self.z * (1 + self.t)

    def backward(self, dy, lr):
        inner = self.c * (1 + 3 * 0.044715 * self.z ** 2)
        dz = dy * (0.5 * (1 + self.t) + 0.5 * self.z * (1 - self.t ** 2) * inner)
        dx = self.W.T.dot(dz)
        self.W = self.W - lr * dz.dot(self.x.T)
        self.b = self.b - lr * dz.sum(axis=1, keepdims=True)
        return dx


np.random.seed(49)
layer = GeluDense(4, 3)
x = np.random.randn(4, 5)


# ---- trial
FAULTY = None
RIGHT = None
def check(mg):
    return mg.gradcheck(layer, x)
