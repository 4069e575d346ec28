import numpy as np

np.random.seed(37)

class Linear:
    def __init__(self, a, b):
        self.W = np.random.randn(a, b) / np.sqrt(a)

    def forward(self, x):
        self.x = x
        return x @ self.W

    def backward(self, g):
        self.dW = self.x.T @ g
        return g @ self.W.T

class Swish:
    def forward(self, x):
        self.x = x
        self.s = 1 / (1 + np.exp(-x))
        return x * self.s

    def backward(self, g):
        local = self.s + self.s * (1 - self.s)
        return g * local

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

model = Sequential(Linear(3, 5), Swish(), Linear(5, 2))
x = np.random.randn(4, 3)

# ---- trial
FAULTY = 'local = self.s + self.s * (1 - self.s)'
RIGHT = 'local = self.s + self.x * self.s * (1 - self.s)'
def check(mg):
    return mg.gradcheck(model, x)
