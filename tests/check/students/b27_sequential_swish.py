import numpy as np


class Linear:
    def __init__(self, n_in, n_out):
        self.W = np.random.randn(n_in, n_out) * np.sqrt(2 / n_in)
        self.b = np.zeros(n_out)

    def forward(self, x):
        self.x = x
        return x @ self.W + self.b

    def backward(self, g):
        self.W_grad = self.x.T @ g
        self.b_grad = g.sum(axis=0)
        return g @ self.W.T


class Swish:
    def forward(self, x):
        self.s = 1 / (1 + np.exp(-x))
        self.y = x * self.s
        return self.y

    def backward(self, g):
        return g * self.y * (1 - self.y)


class Sequential:
    def __init__(self, *layers):
        self.layers = list(layers)

    def forward(self, x):
        for layer in self.layers:
            x = layer.forward(x)
        return x

    def backward(self, g):
        for layer in reversed(self.layers):
            g = layer.backward(g)
        return g

np.random.seed(42)
net = Sequential(Linear(3, 5), Swish(), Linear(5, 4), Swish(), Linear(4, 2))
X = np.random.randn(4, 3)


# ---- trial
FAULTY = "return g * self.y * (1 - self.y)"
RIGHT = "return g * (self.y + self.s * (1 - self.y))"
def check(mg):
    return mg.gradcheck(net, X)
