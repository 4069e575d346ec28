import numpy as np


class TwoLayerNet:
    """Examples are columns. backward also takes one SGD step."""

    def __init__(self, n_x, n_h, n_y, eta=0.05):
        rng = np.random.default_rng(48)
        self.W1, self.b1 = rng.normal(size=(n_h, n_x)), rng.normal(size=(n_h, 1))
        self.W2, self.b2 = rng.normal(size=(n_y, n_h)), rng.normal(size=(n_y, 1))
        self.eta = eta

    def forward(self, X):
        self.X = X
        self.A1 = np.maximum(0, np.dot(self.W1, X) + self.b1)
        return np.dot(self.W2, self.A1) + self.b2

    def backward(self, dY):
        dA1 = np.dot(self.W2.T, dY)
        dZ1 = dA1 * (self.A1 >= 0)
        dX = np.dot(self.W1.T, dZ1)
        self.W2 -= self.eta * np.dot(dY, self.A1.T)
        self.b2 -= self.eta * np.sum(dY, axis=1, keepdims=True)
        self.W1 -= self.eta * np.dot(dZ1, self.X.T)
        self.b1 -= self.eta * np.sum(dZ1, axis=1, keepdims=True)
        return dX

model = TwoLayerNet(3, 4, 2)
X = np.random.default_rng(0).normal(size=(3, 5))


# ---- trial
FAULTY = "dZ1 = dA1 * (self.A1 >= 0)"
RIGHT = "dZ1 = dA1 * (self.A1 > 0)"
def check(mg):
    return mg.gradcheck(model, X)
