import numpy as np


class NormalisedProjection:
    """linear map followed by scaling every row to length one"""

    def __init__(self, d_in, d_out, rng):
        self.W = rng.normal(size=(d_out, d_in))
        self.dW = np.zeros_like(self.W)

    def forward(self, x):
        self.x = x
        h = x @ self.W.T
        self.length = np.linalg.norm(h, axis=1, keepdims=True)
        self.unit = h / self.length
        return self.unit

    def backward(self, g):
        dh = g * (1 - self.unit ** 2) / self.length
        self.dW = dh.T @ self.x
        return dh @ self.W


rng = np.random.default_rng(46)
head = NormalisedProjection(4, 3, rng)
x = rng.normal(size=(5, 4))


# ---- trial
FAULTY = "dh = g * (1 - self.unit ** 2) / self.length"
RIGHT = "dh = (g - self.unit * np.sum(g * self.unit, axis=1, keepdims=True)) / self.length"
def check(mg):
    return mg.gradcheck(head, x)
