import numpy as np


class BatchNorm:
    def __init__(self, dim, momentum=0.9):
        self.gamma = np.random.uniform(0.5, 1.5, dim)
        self.beta = np.zeros(dim)
        self.momentum = momentum
        self.running_mean = np.zeros(dim)
        self.running_var = np.ones(dim)
        self.eps = 1e-5

    def forward(self, x):
        self.mean = x.mean(axis=0)
        self.var = x.var(axis=0)
        self.running_mean = self.momentum * self.running_mean + (1 - self.momentum) * self.mean
        self.running_var = self.momentum * self.running_var + (1 - self.momentum) * self.var
        self.x_norm = (x - self.mean) / np.sqrt(self.var + self.eps)
        return self.gamma * self.x_norm + self.beta

    def backward(self, dout):
        self.dgamma = np.sum(dout * self.x_norm, axis=0)
        self.dbeta = np.sum(dout, axis=0)
        g = dout * self.gamma
        inv_std = 1 / np.sqrt(self.running_var + self.eps)
        return inv_std * (g - g.mean(axis=0) - self.x_norm * np.mean(g * self.x_norm, axis=0))


np.random.seed(38)
bn = BatchNorm(3)
x = np.random.randn(6, 3) * 2 + 1


# ---- trial
FAULTY = "inv_std = 1 / np.sqrt(self.running_var + self.eps)"
RIGHT = "inv_std = 1 / np.sqrt(self.var + self.eps)"
def check(mg):
    return mg.gradcheck(bn, x)
