import numpy as np


class NeuralNet:
    def __init__(self, lr=0.5):
        self.lr = lr
        self.W1 = np.random.randn(2, 3)
        self.b1 = np.random.randn(1, 3)
        self.W2 = np.random.randn(3, 1)
        self.b2 = np.random.randn(1, 1)

    def act(self, z):
        return 1 / (1 + np.exp(-z))

    def act_deriv(self, z):
        return self.act(z) * (1 - self.act(z))

    def forward(self, X):
        self.X = X
        self.z1 = X @ self.W1 + self.b1
        self.a1 = self.act(self.z1)
        self.z2 = self.a1 @ self.W2 + self.b2
        return self.act(self.z2)

    def backward(self, err):
        d2 = err * self.act_deriv(self.z2)
        d1 = (d2 @ self.W2.T) * self.act_deriv(self.z1)
        dX = d1 @ self.W1.T
        self.W2 -= self.lr * self.a1.T @ d2
        self.b2 -= self.lr * np.sum(d2, axis=0)
        self.W1 -= self.lr * self.X.T @ d1
        self.b1 -= self.lr * np.sum(d1)
        return dX


np.random.seed(44)
X = np.array([[0., 0.], [0., 1.], [1., 0.], [1., 1.]])
nn = NeuralNet()


# ---- trial
FAULTY = "self.b1 -= self.lr * np.sum(d1)"
RIGHT = "self.b1 -= self.lr * np.sum(d1, axis=0)"
def check(mg):
    return mg.gradcheck(nn, X)
