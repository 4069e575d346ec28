import numpy as np


class Linear:
    def __init__(self, n_in, n_out):
        self.W = np.random.randn(n_in, n_out) * np.sqrt(2 / n_in)
        self.b = np.zeros(n_out)

    def forward(self, x):
        self.x = x
        return x @ self.W + self.b

    def backward(self, g):
        self.grad_W = self.x.T @ g
        self.grad_b = g.sum(axis=0)
        return g @ self.W.T


class Softplus:
    def forward(self, x):
        self.x = x
        self.y = np.log(1 + np.exp(x))
        return self.y

    def backward(self, g):
        return g / (1 + np.exp(self.x))


class Sequential:
    def __init__(self, *layers):
        self.layers = list(layers)

    def forward(self, x):
        for layer in self.layers:
            x = layer.forward(x)
        return x

    def backward(self, g):
        for layer in self.layers[::-1]:
            g = layer.backward(g)
        return g


np.random.seed(41)
net = Sequential(Linear(3, 5), Softplus(), Linear(5, 4), Softplus(), Linear(4, 2))
x = np.random.randn(6, 3)


# ---- trial
FAULTY = "return g / (1 + np.exp(self.x))"
RIGHT = "return g / (1 + np.exp(-self.x))"
def check(mg):
    return mg.gradcheck(net, x)
