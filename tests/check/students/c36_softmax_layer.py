import numpy as np

rng = np.random.RandomState(36)

class SoftmaxHead:
    def __init__(self, n_features, n_classes):
        self.W = rng.randn(n_classes, n_features) * 0.5
        self.b = np.zeros((n_classes, 1))

    def forward(self, x):
        # one sample per column
        self.x = x
        e = np.exp(self.W @ x + self.b)
        self.p = e / e.sum(axis=0)
        return self.p

    def backward(self, dp):
        dz = np.zeros_like(dp)
        for n in range(dp.shape[1]):
            s = self.p[:, n]
            jac = np.diag(s) + np.outer(s, s)
            dz[:, n] = jac @ dp[:, n]
        self.dW = dz @ self.x.T
        self.db = dz.sum(axis=1, keepdims=True)
        return self.W.T @ dz

head = SoftmaxHead(4, 3)
x = rng.randn(4, 5)

# ---- trial
FAULTY = 'jac = np.diag(s) + np.outer(s, s)'
RIGHT = 'jac = np.diag(s) - np.outer(s, s)'
def check(mg):
    return mg.gradcheck(head, x)
