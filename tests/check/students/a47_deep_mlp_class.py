import numpy as np


class MLP:
    def __init__(self, width, depth):
        self.L = depth
        self.params = {}
        self.grads = {}
        for l in range(1, depth + 1):
            self.params[f"W{l}"] = np.random.randn(width, width) / np.sqrt(width)
            self.params[f"b{l}"] = np.zeros((width, 1))

    def forward(self, X):
        self.A = [X]
        for l in range(1, self.L + 1):
            Z = self.params[f"W{l}"] @ self.A[-1] + self.params[f"b{l}"]
            self.A.append(np.tanh(Z))
        return self.A[-1]

    def backward(self, dA):
        for l in range(self.L, 0, -1):
            dZ = dA * (1 - self.A[l] ** 2)
            self.grads[f"W{l}"] = dZ @ self.A[l].T
            self.grads[f"b{l}"] = dZ.sum(axis=1, keepdims=True)
            dA = self.params[f"W{l}"].T @ dZ
        return dA


np.random.seed(47)
mlp = MLP(width=3, depth=3)
X = np.random.randn(3, 5)


# ---- trial
FAULTY = 'self.grads[f"W{l}"] = dZ @ self.A[l].T'
RIGHT = 'self.grads[f"W{l}"] = dZ @ self.A[l - 1].T'
def check(mg):
    return mg.gradcheck(mlp, X)
