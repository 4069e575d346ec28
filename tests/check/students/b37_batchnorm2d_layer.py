import numpy as np


class BatchNorm2D:
    def __init__(self, channels, momentum=0.9):
        self.gamma = np.random.uniform(0.5, 1.5, channels)
        self.beta = np.zeros(channels)
        self.running_mean = np.zeros(channels)
        self.running_var = np.ones(channels)
        self.momentum, self.eps = momentum, 1e-5

    def forward(self, x):
        # channels last, so every pixel is a sample
        rows = x.reshape(-1, x.shape[-1])
        self.mean, self.var = rows.mean(0), rows.var(0)
        self.running_mean = self.momentum * self.running_mean + (1 - self.momentum) * self.mean
        self.running_var = self.momentum * self.running_var + (1 - self.momentum) * self.var
        self.norm = (rows - self.mean) / np.sqrt(self.var + self.eps)
        return (self.gamma * self.norm + self.beta).reshape(x.shape)

    def backward(self, dout):
        d = dout.reshape(self.norm.shape)
        M = d.shape[0]
        self.dgamma = (d * self.norm).sum(0)
        self.dbeta = d.sum(0)
        k = self.gamma / np.sqrt(self.running_var + self.eps)
        dx = k / M * (M * d - self.dbeta - self.norm * self.dgamma)
        return dx.reshape(dout.shape)

np.random.seed(45)
bn = BatchNorm2D(3)
x = np.random.randn(2, 3, 2, 3) * 2 + 0.5


# ---- trial
FAULTY = "k = self.gamma / np.sqrt(self.running_var + self.eps)"
RIGHT = "k = self.gamma / np.sqrt(self.var + self.eps)"
def check(mg):
    return mg.gradcheck(bn, x)
